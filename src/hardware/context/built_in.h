/* The tables under tables/, compiled during the build. */
#pragma once

#include "hardware/catalog/index.h"

PMS_MUST_USE struct pms_error *pms_built_in_index(struct pms_index *index);
