/* The generic events that are usually read as a ratio, and so are best counted together. */
#pragma once

/* The generic event that this one is divided by, or NULL. */
const char *pms_ratio_divisor(const char *generic);
