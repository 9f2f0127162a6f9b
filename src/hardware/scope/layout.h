/* The machine's CPUs with their dies settled, and their division into scopes of one kind. */
#pragma once

#include <pmuscope/result.h>

#include "hardware/context/context.h"
#include "hardware/machine/die_map.h"
#include "hardware/machine/topology.h"

struct pms_layout {
    struct pms_context *context;
    struct pms_arena *arena;
    struct pms_cpu_place *items; /* ascending by CPU; `socket`, `die` and `node` are never -1 */
    size_t count;
    struct pms_die_map user_map;
};

PMS_MUST_USE struct pms_error *pms_layout_open(struct pms_context *context, struct pms_arena *arena,
                                               struct pms_layout *layout);

/* The CPU's index in the layout, or PMS_NONE. */
size_t pms_layout_find(const struct pms_layout *layout, int cpu);

/* What a scope's label is made of. */
struct pms_scope_id {
    int socket, die, level, id;
};

struct pms_partition {
    struct pms_scope_id *items; /* in display order */
    size_t count;
    size_t *unit_of; /* for each CPU of the layout; PMS_NONE where sysfs does not say */
};

PMS_MUST_USE struct pms_error *pms_layout_divide(const struct pms_layout *layout,
                                                 enum pms_scope_kind kind, unsigned cache_level,
                                                 struct pms_partition *partition);
