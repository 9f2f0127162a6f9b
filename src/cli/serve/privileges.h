/* Gives up root, and every capability that counting again does not need. */
#pragma once

#include "base/error.h"

struct serve_needs {
    bool private_folders; /* that appear later, so that no trial can show it */
    bool other_processes; /* likewise */
    /* Whether counters still open as they did, with what the process can do now. */
    bool (*still_counts)(void *owner);
    void *owner;
};

/* Call it while the process has one thread. */
PMS_MUST_USE struct pms_error *serve_drop_privileges(const struct serve_needs *needs);
