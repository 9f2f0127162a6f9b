/* The named regions of one process. Everything here but a thread's own part needs the lock. */
#pragma once

#include "base/intern.h"
#include "counting/region/probe.h"
#include "counting/region/wishes.h"

#define PMS_MAX_REGIONS 100000

/* A region, over all threads. Its totals are those of the threads that have ended. */
struct pms_named_region {
    const char *name;
    size_t parent; /* PMS_NONE at the top */
    uint64_t calls, threads;
    struct pms_counter_reading *totals;
};

/* A region in one thread. Only that thread writes it; reports read `calls` and `totals`. */
struct pms_visit {
    size_t region;
    const char *name;
    struct pms_visit *parent, *next_in_thread;
    uint64_t calls;
    struct pms_counter_reading *totals, *start;
};

struct pms_region_thread {
    struct pms_regions *regions;
    struct pms_region_tree *tree;
    struct pms_region_thread *next;
    struct pms_probe probe;
    struct pms_visit *visits, *innermost;
    struct pms_map visit_of_key; /* to the visit's address */
    size_t depth, ignored_depth;
    struct pms_counter_reading *end;
    struct pms_arena arena;
};

struct pms_region_tree {
    struct pms_wishes wishes;
    struct pms_probe model; /* its session turns totals into results; its counters are closed */
    PMS_VECTOR(struct pms_named_region) regions;
    struct pms_intern keys; /* a parent's index and a name, numbered as the regions */
    struct pms_region_thread *threads;
    struct pms_error *mistake;         /* the first */
    struct pms_region_tree *inherited; /* the parent process's, which may have been in mid-change */
    struct pms_arena arena;
};

/* Appends the report. */
PMS_MUST_USE struct pms_error *
pms_region_tree_report(struct pms_region_tree *tree, enum pms_format format, struct pms_sink *sink);

/* Adds a thread's share of a region to `region`, even while that thread runs. */
void pms_visit_add(const struct pms_visit *visit, size_t slots, struct pms_named_region *region);
