/* What to sample and how: from events and options to attributes. Nothing here opens an event. */
#pragma once

#include "kernel/syscall.h"

#define PMS_DEFAULT_FREQUENCY 4000
#define PMS_HIGHEST_FREQUENCY UINT64_MAX

enum pms_call_graph {
    PMS_CALL_GRAPH_NONE,
    PMS_CALL_GRAPH_FP,
    PMS_CALL_GRAPH_DWARF,
    PMS_CALL_GRAPH_LBR,
    PMS_CALL_GRAPH_UNWIND, /* the stack is copied as for DWARF, and unwound at once */
};

struct pms_sampling {
    uint64_t frequency, period; /* at most one is not 0 */
    uint64_t busy_frequency;    /* of the first event, while switches come fast; or 0 */
    bool strict_frequency;      /* refuse a frequency above the kernel's limit */
    enum pms_call_graph call_graph;
    uint64_t graph_size;    /* frames for PMS_CALL_GRAPH_FP, else stack bytes; or 0 */
    uint64_t fields;        /* PERF_SAMPLE_* to add */
    uint64_t branch_filter; /* PERF_SAMPLE_BRANCH_* */
    uint64_t user_registers, interrupt_registers; /* masks of those to record */
    bool only_user, only_kernel;
    bool only_user_chains, only_kernel_chains;
    bool thread_counts; /* each thread that was started leaves its counts when it ends */
    bool switches;      /* also record context switches */
    bool waits;         /* and the stacks of waits; needs `switches` and a clock */
    bool early_clock;   /* and those of brief threads; needs `waits` and both frequencies */
    bool has_clock;     /* in place of the kernel's own for samples */
    int clock;
};

/* Each event that is on adds to the cost of every switch, so fewer are on while those come fast. */
enum pms_sampler_duty {
    PMS_ALWAYS,
    PMS_WHILE_CALM,
    PMS_WHILE_BUSY,
    PMS_AT_TIMES_WHILE_BUSY,
    PMS_WHILE_THREADS_ARE_BRIEF,
};

/* One event on one PMU, as it will be opened and as the recording describes it. */
struct pms_sampler {
    const char *name;
    const struct pms_encoding *encoding;
    /* What the driver makes of it, where precise events are another PMU's; else NULL. */
    const struct pms_encoding *forwarded;
    union pms_attr attr;
    size_t leader;          /* the index of its group's first member */
    struct pms_cpuset cpus; /* where its group can run; empty means anywhere */
    enum pms_sampler_duty duty;
    bool serves_waits;       /* its stacks explain wall time, but weigh nothing */
    bool rides_along;        /* on a thread, it joins the group of the steady sampler of switches */
    uint64_t busy_frequency; /* if not 0, it is opened twice, and this one takes over under load */
    bool counts_only;        /* the kernel takes no samples of it */
    bool is_trace;           /* its samples come through an AUX area, as Arm SPE's do */
    bool weak;               /* its group is split if the kernel refuses it */
    bool most_precise;       /* the level may be lowered, down to `least_precise` */
    unsigned char least_precise;
    bool takes_distribution_counter;
    int cgroup_fd;
    PMS_VECTOR(uint64_t) ids; /* once opened */
};

/* Start with {.events = {.context = context}, .sampling = ...}. */
struct pms_selection {
    struct pms_event_list events;
    struct pms_sampling sampling;
    PMS_VECTOR(struct pms_sampler) samplers; /* a group's members are adjacent */
    struct pms_strings notes;                /* sentences for the user */
    struct pms_arena arena;
};

/* Fills `samplers` from the events that have been parsed into `events`. Call it once. */
PMS_MUST_USE struct pms_error *pms_selection_build(struct pms_selection *selection);

/* The number of members of the group that starts at `leader`. */
size_t pms_selection_group_size(const struct pms_selection *selection, size_t leader);

/* Adds a sentence unless it is there already. NULL stands for a failed allocation. */
PMS_MUST_USE struct pms_error *pms_selection_note(struct pms_selection *selection,
                                                  const char *sentence);

void pms_selection_release(struct pms_selection *selection);

/* attributes.c: sets the attributes of one group's members. */
PMS_MUST_USE struct pms_error *pms_configure_group(struct pms_selection *selection, size_t leader);

/* memory_events.c */
struct pms_memory_choice {
    bool loads, stores;
    uint64_t least_latency; /* in cycles; 0 for the table's default */
};

/* Parses into `events` what samples memory on this machine, or says what the machine lacks. */
PMS_MUST_USE struct pms_error *pms_select_memory_events(struct pms_selection *selection,
                                                        const struct pms_memory_choice *choice);
