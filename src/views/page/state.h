/* What a profile page has gathered. Nothing outside this folder includes this. */
#pragma once

#include "views/page/cells.h"
#include "views/page/page.h"
#include "views/page/paths.h"

struct pms_page_thread {
    int32_t pid, tid;
    uint32_t comm; /* its latest name */
    bool idle;     /* it never ran, and is left out */
};

/* One thread's samples of one event, or its waits in one state. */
struct pms_page_row {
    uint32_t thread, event;
    enum pms_thread_state state;
};

struct pms_profile_page {
    struct pms_stream *stream;
    struct pms_profile_page_options options;
    struct pms_paths paths;
    PMS_VECTOR(struct pms_page_thread) threads; /* numbered as in the stream */
    PMS_VECTOR(struct pms_page_row) rows;
    struct pms_pairs row_of;
    struct pms_cells stacks;        /* their keys are nodes of the paths */
    struct pms_cells addresses;     /* and theirs are locations; empty with `no_source` */
    uint64_t first_tick, last_tick; /* 0 until a sample has a time */
    uint64_t added, samples;        /* with the waits, and without */
    uint64_t unnamed;               /* samples whose own address has no symbol */
    uint64_t cut;                   /* and those whose stack is marked as cut short */
    size_t merge_at;                /* the count of cells at which they are next merged */
    uint32_t timed_event; /* if some of its running time came without a sample; or UINT32_MAX */
    bool has_waits, has_source, has_assembly, oversized;
};

static inline size_t pms_profile_page_cells(const struct pms_profile_page *page)
{
    return pms_cells_count(&page->stacks) + pms_cells_count(&page->addresses);
}

static inline uint64_t pms_profile_page_steps(const struct pms_profile_page *page)
{
    return (page->last_tick >> page->stacks.shift) - (page->first_tick >> page->stacks.shift) + 1;
}

/* Whether the steps are as few as a timeline can do with. */
bool pms_profile_page_is_coarsest(const struct pms_profile_page *page);

/* Merges the cells, and makes the steps longer until there are at most that many, if it can. */
PMS_MUST_USE struct pms_error *pms_profile_page_merge(struct pms_profile_page *page,
                                                      size_t most_cells);

/*
 * Adds the member "code", with the source and assembly of the hot functions. The keys of
 * `addresses` become numbers of the instructions there, counted through all the functions.
 */
PMS_MUST_USE struct pms_error *pms_profile_page_code_json(struct pms_profile_page *page,
                                                          struct pms_json *json);
