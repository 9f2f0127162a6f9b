/* Which samples the user asked for. A zeroed filter lets everything through. */
#pragma once

#include "base/intern.h"
#include "sampling/stream/stream.h"

struct pms_time_range {
    uint64_t first, last;
};

/* What was decided about each numbered thing: 0 for nothing yet. */
struct pms_verdicts PMS_VECTOR_OF(uint8_t);

struct pms_filter {
    bool by_span, by_name;
    unsigned operations;
    struct pms_cpuset cpus;
    PMS_VECTOR(struct pms_time_range) times;
    struct pms_intern comms, dsos, symbols;
    struct pms_map pids, tids;
    struct pms_verdicts by_comm, by_location;
    struct pms_arena arena;
};

/* Release the filter after a failure too. */
PMS_MUST_USE struct pms_error *pms_filter_parse(struct pms_filter *filter,
                                                const struct pms_sample_filter *wanted,
                                                const struct pms_perfdata_header *header);

/* By operation, CPU and time. */
bool pms_filter_spans(const struct pms_filter *filter, const struct pms_sample *sample);

/* By comm, pid, tid, dso and symbol. */
PMS_MUST_USE struct pms_error *pms_filter_names(struct pms_filter *filter,
                                                const struct pms_stream_tables *tables,
                                                const struct pms_sample *sample, bool *passes);

/* By CPU, time, comm, pid and tid. */
bool pms_filter_task_event(const struct pms_filter *filter, const struct pms_stream_tables *tables,
                           const struct pms_task_event *event);

void pms_filter_release(struct pms_filter *filter);
