/* What the reader of each format is given. All of them yield the same rows. */
#pragma once

#include "tables/outline.h"

struct pms_standard_rows;

struct pms_reader {
    struct pms_draft *draft;
    const struct pms_source *file;
    size_t table;
    const char *core_pmu;               /* for rows without a Unit, where a mapfile names one */
    struct pms_standard_rows *standard; /* what ArchStdEvent refers to */
    struct json_tokener *tokener;
    /* A reader sets this if the file says which CPUs it is for. A mapfile's row overrides it. */
    const char *cpus;
    bool mapped;
};

typedef struct pms_error *pms_read_function(struct pms_reader *reader);

pms_read_function pms_read_perf_rows, pms_read_perf_groups;

/* The object that a member holds; NULL, after a report, if it holds something else. */
PMS_MUST_USE struct pms_error *pms_reader_object(struct pms_reader *reader,
                                                 const struct pms_member *member,
                                                 struct json_object **object);

/* Adds GeneralCounters or FixedCounters, unless the mask is 0. */
PMS_MUST_USE struct pms_error *pms_reader_counter_rule(struct pms_reader *reader, const char *name,
                                                       uint64_t mask, struct pms_selector selector,
                                                       struct pms_place place);

/* The lowest `count` bits. */
static inline uint64_t pms_low_bits(uint64_t count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}
