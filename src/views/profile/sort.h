/* Sort keys: what a report's rows are told apart by. */
#pragma once

#include "sampling/perfdata/header.h"

#define PMS_DEFAULT_SORT "comm,dso,sym"
#define PMS_MEMORY_SORT                                                                            \
    "local_weight,mem,sym,dso,symbol_daddr,dso_daddr,snoop,tlb,locked,blocked,local_ins_lat"

/* More than there are, since none can be chosen twice. */
#define PMS_MAX_KEYS 32

struct pms_sort_key {
    const struct pms_key_kind *kind;
    const char *name; /* as the user spelt it, where it has two names */
    const char *title;
    bool of_frames; /* rather than of samples: callers have values of their own */
    bool of_access; /* differs between samples of one thread on one CPU */
    bool numeric;
    bool needs_lines, needs_offsets;
};

struct pms_sort {
    struct pms_sort_key items[PMS_MAX_KEYS];
    size_t count;
};

/* Takes perf's list, in which a name may be cut short, and a leading + adds to `defaults`. */
PMS_MUST_USE struct pms_error *pms_sort_parse(const char *list, const char *defaults,
                                              struct pms_sort *sort);

/* How to record what the key needs, or NULL when some event of the recording has it. */
const char *pms_key_missing(const struct pms_sort_key *key,
                            const struct pms_perfdata_header *header);
