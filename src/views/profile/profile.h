/*
 * A report's numbers: samples summed into rows by sort keys, with each row's callees and call
 * graph. Add the samples of a stream, refresh or finish, and print it with profile/print.h.
 */
#pragma once

#include "views/profile/graph_style.h"
#include "views/profile/keys.h"
#include "views/profile/pairs.h"
#include "views/profile/tree.h"

struct pms_profile_options {
    struct pms_sort sort;
    bool children; /* a row also counts the samples in what it called; needs call chains */
    bool graphs;   /* needs call chains */
    struct pms_graph_style graph;
    struct pms_frame_options frames;
    bool by_latency;      /* a sample's weight stands for its period, as in perf's --mem-mode */
    bool relative;        /* 100% is what passed the filter */
    bool hide_unresolved; /* leaves out samples without a symbol */
    double percent_limit; /* lighter rows are left out */
};

struct pms_profile_row {
    uint32_t context, place; /* the values of the samples' keys, and of the frames' */
    struct pms_sample_tally self;
    struct pms_sample_tally total; /* with children, where those are asked for */
    uint32_t last_stack;           /* that counted here, plus one: recursion counts once */
    uint32_t tail_count;
    size_t first_tail;
};

/* One event's part. */
struct pms_event_profile {
    struct pms_sample_tally counted; /* what passed the filter */
    struct pms_sample_tally whole;   /* 100% */
    const uint32_t *rows;            /* heaviest first, down to the limit */
    size_t row_count;
};

struct pms_profile {
    struct pms_profile_options options;
    struct pms_key_values values;
    PMS_VECTOR(struct pms_event_profile) events; /* as in the stream's header */
    PMS_VECTOR(struct pms_profile_row) rows;
    struct pms_intern labels; /* of the graphs' nodes */

    size_t sample_keys, frame_keys;
    struct pms_intern contexts, places;
    struct pms_pairs frame_of; /* by place and label */
    bool context_follows_task; /* its keys depend on nothing else */
    struct pms_task_state {
        uint32_t event, thread, comm;
        int32_t cpu;
    } last_task;
    uint32_t last_context;                    /* plus one */
    PMS_VECTOR(struct pms_gathered) gathered; /* by location */
    struct pms_pairs row_of;                  /* by place and context */
    struct pms_frames frames;
    PMS_VECTOR(uint32_t) frame_places, frame_labels, order;
    struct pms_stacks stacks;
    PMS_VECTOR(struct pms_tail_start) tails;
};

/* The stream must outlive the profile. Turns the stream's call chains on or off, as needed. */
PMS_MUST_USE struct pms_error *pms_profile_new(struct pms_stream *stream,
                                               const struct pms_profile_options *options,
                                               struct pms_profile **out);
void pms_profile_free(struct pms_profile *profile);
PMS_DEFINE_OWNED(struct pms_profile, pms_profile_free)

/* Takes the stream's current sample. */
PMS_MUST_USE struct pms_error *pms_profile_add(struct pms_profile *profile,
                                               const struct pms_sample *sample);

/*
 * Brings the rows, their order and their graphs up to the samples so far. They can be read until
 * the next sample is added. A row keeps its index in `rows`, and a stack its index in `stacks.all`.
 */
PMS_MUST_USE struct pms_error *pms_profile_refresh(struct pms_profile *profile);

/* The same in less memory, after the last sample. */
PMS_MUST_USE struct pms_error *pms_profile_finish(struct pms_profile *profile);

/* The event's row of that rank. Quickest when the ranks are asked for in turn. */
const struct pms_profile_row *pms_ranked_row(const struct pms_profile *profile,
                                             const struct pms_event_profile *event, size_t rank);

/* Fills in a value for each sort key. */
void pms_profile_row_values(const struct pms_profile *profile, const struct pms_profile_row *row,
                            uint64_t *values);

/* The least period that the event's graphs show. */
uint64_t pms_graph_least_period(const struct pms_profile *profile,
                                const struct pms_event_profile *event);

/* Builds the row's call graph, which has only a root if nothing reaches the threshold. */
PMS_MUST_USE struct pms_error *pms_profile_row_graph(const struct pms_profile *profile,
                                                     const struct pms_profile_row *row,
                                                     struct pms_call_tree *tree);

static inline double pms_percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}
