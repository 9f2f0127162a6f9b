/* One contended cache line in detail: what lies in it, who uses each part, and the verdict. */
#pragma once

#include "views/memory/sharing.h"

#define PMS_LONGEST_LINE 128

/* The accesses of one site to one offset. */
struct pms_touch {
    const struct pms_access_site *site;
    unsigned offset;
    size_t field, row;
    struct pms_accesses accesses;
};

/* What lies at an offset: a member where DWARF tells, and else just that offset. */
struct pms_line_field {
    unsigned offset, size; /* in the line; the size is 0 when it is not known */
    struct pms_data_region region;
    uint64_t line_address; /* in the region's process */
    const char *name;      /* "counters.slots[3]", "counters+0x18", "[heap]+0x1040" */
    struct pms_accesses accesses;
};

struct pms_line_users {
    struct pms_cpuset pids, tids, nodes;
};

/* Touches of one field that are the same by the options' `coalesce`. */
struct pms_line_row {
    size_t field;
    struct pms_code_name code; /* of its busiest touch */
    uint64_t busiest;
    bool other_code; /* it has touches from other functions or source lines too */
    struct pms_accesses accesses;
    struct pms_line_users users;
};

enum pms_sharing_kind {
    PMS_SHARING_UNKNOWN,
    PMS_SHARING_FALSE,
    PMS_SHARING_TRUE,
    PMS_SHARING_MIXED
};

/* Start zeroed. It can describe one line after another. */
struct pms_line {
    /* These two are those of the field with the most HITM, or else accesses. */
    uint64_t address;
    struct pms_data_region region;
    uint32_t score;
    struct pms_accesses accesses;
    struct pms_line_users users;
    enum pms_sharing_kind verdict;
    PMS_VECTOR(struct pms_line_field) fields; /* by offset */
    PMS_VECTOR(struct pms_line_row) rows;     /* by field */
    PMS_VECTOR(struct pms_touch) touches;     /* by thread */

    struct pms_arena arena;
};

PMS_MUST_USE struct pms_error *pms_line_describe(struct pms_line *line,
                                                 const struct pms_sharing *sharing, size_t rank,
                                                 const struct pms_memory_style *style);
void pms_line_release(struct pms_line *line);

struct pms_line_field_use {
    uint64_t loads, stores, locked;
};

/* One thread's use of each field. */
struct pms_thread_use {
    const struct pms_access_site *site;
    struct pms_line_field_use fields[PMS_LONGEST_LINE];
};

/* Gives each thread in turn, from `*next` = 0, and then false. */
bool pms_line_next_thread(const struct pms_line *line, size_t *next, struct pms_thread_use *use);

enum pms_sharing_kind pms_line_judge(const struct pms_line *line);

/* "false", "true", "mixed", or NULL. */
const char *pms_sharing_name(enum pms_sharing_kind verdict);

/* What it means, and the usual remedy. */
void pms_sharing_advice(enum pms_sharing_kind verdict, unsigned line_size, struct pms_text *out);
