/*
 * Mappings that do not overlap, by address. Trees share their nodes, and a change copies only its
 * own path, so that a fork costs nothing however much the parent has mapped. NULL is an empty tree.
 */
#pragma once

#include "sampling/stream/maps.h"

struct pms_map_neighbours {
    const struct pms_mapped *at_or_below; /* the last to start at or below the address, or NULL */
    uint64_t next_start;                  /* UINT64_MAX after the last */
};

struct pms_map_neighbours pms_map_tree_search(const struct pms_map_node *tree, uint64_t address);

/* No mapping of the tree may have the same start. */
PMS_MUST_USE struct pms_error *pms_map_tree_insert(struct pms_map_node **tree,
                                                   struct pms_mapped mapped);

/* One must have this start. */
PMS_MUST_USE struct pms_error *pms_map_tree_remove(struct pms_map_node **tree, uint64_t start);

struct pms_map_node *pms_map_tree_share(struct pms_map_node *tree);
void pms_map_tree_drop(struct pms_map_node *tree);
