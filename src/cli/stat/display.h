/* Sets up the display for a measurement. */
#pragma once

#include "cli/stat/settings.h"

/* Adds the top-down metrics to the request, if they are wanted. */
PMS_MUST_USE struct pms_error *stat_display_prepare(struct cli_display *display,
                                                    struct stat_settings *settings,
                                                    struct pms_request *request);
