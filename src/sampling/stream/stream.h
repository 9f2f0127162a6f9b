/*
 * The samples and task events of a source, in one pass, with their threads, dsos and symbols
 * resolved. Every view reads this stream, and <pmuscope/recording.h> is its public part. With a
 * live source, pms_stream_next() also gives NULL when there is nothing more for now.
 *
 *     for (const struct pms_sample *sample;;) {
 *         PMS_TRY(pms_stream_next(stream, &sample));
 *         if (!sample)
 *             break;
 *     }
 */
#pragma once

#include <pmuscope/recording.h>

#include "sampling/spe/trace.h"
#include "sampling/stream/sample.h"
#include "sampling/stream/task_event.h"

/* A longer call chain loses its outermost frames. */
#define PMS_MAX_FRAMES 8192

/* NULL lets everything through. Lists are separated by commas, as perf's are. */
struct pms_sample_filter {
    const char *comms, *dsos, *symbols, *pids, *tids;
    const char *cpus;    /* 0-3,8 */
    const char *times;   /* START,END in seconds, either optional; or 10%-20%, 10%/2; several */
    unsigned operations; /* PERF_MEM_OP_LOAD, PERF_MEM_OP_STORE or both; 0 for any sample */
};

/*
 * What a sample's `period` is. Any but the first replaces the events that the header shows with the
 * ones named below, so that every view can weigh by time.
 */
enum pms_weight {
    PMS_WEIGH_PERIOD,
    PMS_WEIGH_WALL,    /* nanoseconds of running or waiting */
    PMS_WEIGH_LATENCY, /* nanoseconds of running, each divided by the threads that ran in it */
};
#define PMS_WALL_EVENT "wall-time"
#define PMS_IDLE_EVENT "idle-threads"
#define PMS_LATENCY_EVENT "latency"

/* The one frame of time whose stack is not known. */
#define PMS_NO_STACK_NAME "[no stack]"

struct pms_stream_options {
    struct pms_sample_filter filter;
    const char *symfs, *vmlinux, *kallsyms;
    bool force;    /* reads a file that belongs to neither this user nor root */
    bool switches; /* reads a file's context switches, for pms_stream_next_item() */
    /* Also yields a sample for each wait or piece of one, perhaps after later samples. */
    bool waits;
    enum pms_weight weight; /* any but PMS_WEIGH_PERIOD implies `waits` */
    /* Without `waits`: where the clock missed brief threads, periods are running time instead. */
    bool brief_threads;
    bool all_events; /* without `waits`: also the samples that only serve to explain them */
    enum pms_spe_use spe;
    bool no_demangle;
    bool names_as_perf; /* overloads share a name, and stripped functions have none */
    bool no_symbols;    /* opens no binaries: every function is PMS_UNKNOWN_ID */
    bool call_chains;   /* resolves them, and unwinds where needed */
    uint32_t max_depth; /* of call chains; 0 for PMS_MAX_FRAMES */
    /* Faster: samples keep their order to changes of threads and maps, but not to each other. */
    bool any_order;
    /* Called a few times a second, once reading has taken a while, and then with 1. Or NULL. */
    void (*progress)(void *context, double fraction);
    void *context;
};

/* Of one event, within the filter's CPUs and times but whatever its other lists: perf's 100%. */
struct pms_event_totals {
    uint64_t samples, period;
    uint64_t branches; /* records in those samples */
};

/* What the numbers in samples stand for. The vectors grow, and so move, in pms_stream_*() calls. */
struct pms_stream_tables {
    PMS_VECTOR(struct pms_location) locations;
    PMS_VECTOR(struct pms_function) functions;
    PMS_VECTOR(struct pms_dso) dsos;
    struct pms_strings comms;
    PMS_VECTOR(struct pms_event_totals) totals; /* by event */
    uint64_t lost_samples;                      /* while recording, for any reason */
    uint64_t throttles;
    uint64_t trace_truncations, trace_collisions; /* each lost samples, of a number unknown */
    uint64_t aux_bytes;                           /* trace data, which is skipped */
};

struct pms_record_source;

/* Like pms_stream_open(), with every option. Their strings must outlive the stream. */
PMS_MUST_USE struct pms_error *pms_stream_open_with(const char *path,
                                                    const struct pms_stream_options *options,
                                                    struct pms_stream **out);

/* The same for any source whose events are described. Takes it over, even on failure. */
PMS_MUST_USE struct pms_error *pms_stream_open_source(struct pms_record_source *source,
                                                      const struct pms_stream_options *options,
                                                      struct pms_stream **out);

PMS_DEFINE_OWNED(struct pms_stream, pms_stream_free)

/* Both pointers last as long as the stream. The events do not change once it is open. */
const struct pms_perfdata_header *pms_stream_header(const struct pms_stream *stream);
const struct pms_stream_tables *pms_stream_tables(const struct pms_stream *stream);

/* Whether the recording can give any waits. */
bool pms_stream_has_waits(const struct pms_stream *stream);

/* Changes the option of the same name, once the header has shown what is there. */
void pms_stream_set_call_chains(struct pms_stream *stream, bool call_chains);

/* One of the two, or neither where pms_stream_next() would give NULL. */
struct pms_stream_item {
    const struct pms_sample *sample;
    const struct pms_task_event *task_event;
};

/* The next sample, with task events between the samples. They pass any filter by object or symbol.
 */
PMS_MUST_USE struct pms_error *pms_stream_next_item(struct pms_stream *stream,
                                                    struct pms_stream_item *item);

/* After a call that gave nothing: whether nothing will ever come. */
bool pms_stream_ended(const struct pms_stream *stream);

struct pms_call_stack {
    const uint32_t *frames; /* locations, innermost first; they last as long as the stream */
    uint32_t depth;
};

/* Of a number from pms_stream_stack_id(). */
struct pms_call_stack pms_stream_stack(const struct pms_stream *stream, uint32_t id);

/* With waits: the current sample's stack, even where the options cut it short or leave it out. */
struct pms_call_stack pms_stream_whole_stack(const struct pms_stream *stream);

/* The location of another code address, such as a branch's, in the current sample's process. */
PMS_MUST_USE struct pms_error *pms_stream_locate(struct pms_stream *stream, uint64_t ip,
                                                 uint32_t *location);

/* What holds the current sample's data address. Keeps nothing for each address. */
PMS_MUST_USE struct pms_error *pms_stream_locate_data(struct pms_stream *stream,
                                                      struct pms_datum *datum);

/* Once it has ended: appends all that pms_stream_note() gives. */
PMS_MUST_USE struct pms_error *pms_stream_notes(struct pms_stream *stream,
                                                struct pms_strings *notes);
