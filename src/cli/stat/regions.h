#pragma once

#include "cli/stat/settings.h"

/* `stat --regions`: tells the command's library what to count, and prints its report. */
int stat_regions(struct stat_settings *settings);
