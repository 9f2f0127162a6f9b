#pragma once

/* What one run of a command took. PMS_NO_VALUE where there was no command. */
struct pms_usage {
    double elapsed, user, system; /* seconds */
    double peak_memory;           /* bytes */
    double exit_status;
};
