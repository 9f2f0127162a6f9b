#pragma once

#include "cli/stat/settings.h"

/* Runs the whole measurement, prints it, and returns the exit status. */
int stat_measure(struct stat_settings *settings);
