/*
 * Where a stream's records come from: a file, a running recorder or a decoder. A source describes
 * its events in `header`, adds records in the kernel's layout whenever it is asked to read, and
 * marks rounds. The records then leave in time order.
 */
#pragma once

#include "sampling/perfdata/order.h"

enum { PMS_COUNTED_TYPES = 128 };

struct pms_record_counts {
    uint64_t lost_records, lost_samples, throttles;
    uint64_t aux_bytes; /* of trace data that is not decoded */
    uint64_t trace_truncations, trace_collisions;
    uint64_t unfinished_operations, loads_of_unknown_core; /* of Arm SPE */
    uint64_t unknown;
    uint64_t by_type[PMS_COUNTED_TYPES]; /* of a file's records; the last is for all beyond it */
};

struct pms_record_source;

struct pms_record_source_methods {
    /* Adds records, ends a round or ends the source. `*more` is false if nothing has come yet. */
    struct pms_error *(*read)(struct pms_record_source *source, bool *more);
    /* Calls pms_record_source_release(), and frees the rest. */
    void (*free)(struct pms_record_source *source);
    /* How much has been read, from 0 to just below 1; negative if that is unknown. Or NULL. */
    double (*fraction)(const struct pms_record_source *source);
};

/* The first member of each kind of source. It must not move. */
struct pms_record_source {
    const struct pms_record_source_methods *methods;
    const char *name; /* for messages */
    struct pms_perfdata_header header;
    struct pms_event_index index;
    struct pms_arena arena; /* holds the header's strings */
    struct pms_record_counts counts;
    bool ended, out_of_turn;
    bool unfinished;    /* the recorder never completed the header */
    const char *damage; /* the first, or NULL */
    uint64_t damage_offset, damage_count;
    uint64_t promised_end; /* what lies past it may be torn without being damage */

    uint32_t ordered_types; /* a bit for each kind of record that is handed on */
    struct pms_order order;
    struct pms_block_pool pool;
    struct pms_block_lane added;
    uint64_t round_end; /* the newest time before the last round */
};

/*
 * Context switches are many, so they are dropped unless they are wanted. With them come losses,
 * which the taker must then count, and threads' last counts. The name is borrowed.
 */
void pms_record_source_init(struct pms_record_source *source,
                            const struct pms_record_source_methods *methods, const char *name,
                            bool switches);
/* For a taker that only learns from a file's header that it wants them. */
void pms_record_source_order_switches(struct pms_record_source *source);
void pms_record_source_release(struct pms_record_source *source);

static inline bool pms_record_source_orders(const struct pms_record_source *source, uint32_t type)
{
    return type < 32 && source->ordered_types >> type & 1;
}

/* Counts a record that is not handed on, such as a loss. False if it is too short. */
bool pms_record_source_count(struct pms_record_source *source, const unsigned char *record);

/* These three are for the `read` method. The record is copied. */
PMS_MUST_USE struct pms_error *pms_record_source_add(struct pms_record_source *source,
                                                     const void *record);
/* Promises that no later record is older than the round before this one. */
PMS_MUST_USE struct pms_error *pms_record_source_end_round(struct pms_record_source *source);
PMS_MUST_USE struct pms_error *pms_record_source_end(struct pms_record_source *source);

/* `what` must be a constant. */
void pms_record_source_note_damage(struct pms_record_source *source, uint64_t offset,
                                   const char *what);

/* The next record, possibly unaligned and valid until the next call; NULL if there is none now. */
PMS_MUST_USE static inline struct pms_error *
pms_record_source_next(struct pms_record_source *source, const unsigned char **record)
{
    for (bool more = true; !(*record = pms_order_next(&source->order)) && more && !source->ended;)
        PMS_TRY(source->methods->read(source, &more));
    return NULL;
}

static inline void pms_record_source_free(struct pms_record_source *source)
{
    if (source)
        source->methods->free(source);
}
PMS_DEFINE_OWNED(struct pms_record_source, pms_record_source_free)
