/*
 * The calling thread's counters, left running, and read as snapshots: from the registers where the
 * kernel allows, and otherwise with one read() for each group.
 */
#pragma once

#include <pthread.h>

#include "counting/session/state.h"

struct pms_probed {
    size_t slot; /* in a snapshot */
    const volatile struct perf_event_mmap_page *page;
    unsigned metrics_byte;
    uint64_t at_reset; /* the count when read() last reset the top-down registers */
};

struct pms_probed_group {
    int fd;
    const struct pms_strand *strand; /* its leader's */
    struct pms_probed *members;
    size_t count;
    bool mapped, has_topdown;
    uint32_t sequence_at_reset;
    uint64_t *restart_slot; /* of the probe's thread: see registers.h */
};

/* A snapshot has a reading for each counter of the session, open or not, and then the time. */
struct pms_probe {
    struct pms_session *session;
    pthread_t thread;
    PMS_VECTOR(struct pms_probed_group) groups;
    size_t slots;       /* the length of a snapshot */
    size_t *first_slot; /* of each strand */
    size_t core_types;  /* 0 unless core events are counted on mixed cores */
    struct pms_arena arena;
};

/* Lets the request's events be read from user space, where the PMU has to be asked. */
PMS_MUST_USE struct pms_error *pms_probe_prepare(struct pms_request *request);

/* On failure the probe must still be released. */
PMS_MUST_USE struct pms_error *pms_probe_open(struct pms_request *request, struct pms_probe *probe);

/* Leaves what turns totals into results. */
void pms_probe_close_counters(struct pms_probe *probe);

/* After fork() the pages are not mapped, and their addresses may have been reused. */
void pms_probe_release(struct pms_probe *probe, bool forked);
