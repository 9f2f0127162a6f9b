/* What is mapped where in one address space. */
#pragma once

#include "base/error.h"

struct pms_mapped {
    uint64_t start, end;
    uint64_t shift; /* an address less this is an offset in the dso's object */
    uint32_t dso;
    /* The code whose variables may lie here or just above, and its shift; or PMS_UNKNOWN_ID. */
    uint32_t code_dso : 31;
    uint32_t is_file_code : 1;
    uint64_t code_shift;
    uint64_t shared_domain; /* 0 for private memory */
    uint64_t shared_shift;  /* an address less this is a position in what is shared */
};

/* A forked process shares its parent's until one of them maps something. */
struct pms_maps {
    struct pms_map_node *tree;
    size_t users;
    /* Names the present contents for caches. It changes when a mapping is replaced. */
    uint32_t version;
    uint64_t program_start, program_end; /* the first code of a file that was mapped; or 0 */
    /* Samples in the rest of an exec call still return into what was mapped before it. Or NULL. */
    struct pms_maps *before_exec;
    /* The last ranges found empty, below everything and elsewhere: junk in call chains clusters. */
    struct pms_gap {
        uint64_t start, end;
    } gaps[2];
};

/* `*versions` is the last version given to any maps. */
PMS_MUST_USE struct pms_error *pms_maps_new(struct pms_maps **maps, uint32_t *versions);

/* Maps over whatever was there. `*maps` may be NULL or shared, and is then replaced. */
PMS_MUST_USE struct pms_error *pms_maps_add(struct pms_maps **maps, struct pms_mapped mapped,
                                            uint32_t *versions);

/*
 * Whether anonymous memory at this place is a copy of the code that was there, which large programs
 * make to get huge pages. A library may instead have been unloaded, which no record tells, so for
 * those only whole huge pages count. Accepts NULL.
 */
bool pms_maps_hold_moved_code(const struct pms_maps *maps, const struct pms_mapped *anonymous);

/* Starts empty maps in place of `*maps`, which may be NULL. */
PMS_MUST_USE struct pms_error *pms_maps_exec(struct pms_maps **maps, uint32_t *versions);

/* The mapping that holds the address, or else the nearest below it, or NULL. Accepts NULL. */
const struct pms_mapped *pms_maps_at_or_below(const struct pms_maps *maps, uint64_t address);

/* The mapping that holds the address, or NULL. Accepts NULL. */
const struct pms_mapped *pms_maps_find(struct pms_maps *maps, uint64_t address);

/* Both accept NULL. */
struct pms_maps *pms_maps_share(struct pms_maps *maps);
void pms_maps_drop(struct pms_maps *maps);
