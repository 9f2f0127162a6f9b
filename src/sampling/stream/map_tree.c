/* A binary trie without one-way branches: it needs no balancing, and is at most 64 deep. */
#include "sampling/stream/map_tree.h"

struct pms_map_node {
    /* A leaf's start. For a branch, the bits that all starts below it share, and then a 1. */
    uint64_t key;
    struct pms_map_node *sides[2]; /* the starts below the key, and the others; NULL in a leaf */
    size_t users;
    struct pms_mapped mapped[]; /* one, in a leaf */
};

static const struct pms_map_node *outermost(const struct pms_map_node *node, bool side)
{
    while (node && node->sides[side])
        node = node->sides[side];
    return node;
}

struct pms_map_neighbours pms_map_tree_search(const struct pms_map_node *tree, uint64_t address)
{
    const struct pms_map_node *below = NULL, *above = NULL;
    while (tree) {
        bool side = address >= tree->key;
        *(side ? &below : &above) = tree->sides[!side] ?: tree;
        tree = tree->sides[side];
    }
    below = outermost(below, true);
    above = outermost(above, false);
    return (struct pms_map_neighbours){below ? below->mapped : NULL,
                                       above ? above->key : UINT64_MAX};
}

static bool branches_towards(const struct pms_map_node *node, uint64_t start)
{
    return node->sides[0] && (start ^ node->key) >> __builtin_ctzll(node->key) <= 1;
}

/* Lets a branch be changed without another tree seeing it. */
static struct pms_error *unshare_branch(struct pms_map_node **link)
{
    struct pms_map_node *old = *link;
    if (old->users == 1)
        return NULL;
    struct pms_map_node *copy = PMS_NEED(malloc(sizeof(*copy)));
    *copy = (struct pms_map_node){
        old->key, {pms_map_tree_share(old->sides[0]), pms_map_tree_share(old->sides[1])}, 1};
    old->users--;
    *link = copy;
    return NULL;
}

struct pms_error *pms_map_tree_insert(struct pms_map_node **tree, struct pms_mapped mapped)
{
    uint64_t start = mapped.start;
    for (; *tree && branches_towards(*tree, start); tree = &(*tree)->sides[start >= (*tree)->key])
        PMS_TRY(unshare_branch(tree));
    PMS_FREED struct pms_map_node *leaf = PMS_NEED(malloc(sizeof(*leaf) + sizeof(mapped)));
    *leaf = (struct pms_map_node){.key = start, .users = 1};
    leaf->mapped[0] = mapped;
    if (!*tree) {
        *tree = PMS_TAKE(leaf);
        return NULL;
    }
    struct pms_map_node *branch = PMS_NEED(malloc(sizeof(*branch)));
    int bit = 63 - __builtin_clzll(start ^ (*tree)->key);
    bool side = start >> bit & 1;
    *branch = (struct pms_map_node){.key = (start >> bit | 1) << bit, .users = 1};
    branch->sides[side] = PMS_TAKE(leaf);
    branch->sides[!side] = *tree;
    *tree = branch;
    return NULL;
}

struct pms_error *pms_map_tree_remove(struct pms_map_node **tree, uint64_t start)
{
    struct pms_map_node *rest = NULL;
    while ((*tree)->sides[0]) {
        bool side = start >= (*tree)->key;
        if (!(*tree)->sides[side]->sides[0]) {
            rest = pms_map_tree_share((*tree)->sides[!side]);
            break;
        }
        PMS_TRY(unshare_branch(tree));
        tree = &(*tree)->sides[side];
    }
    pms_map_tree_drop(*tree);
    *tree = rest;
    return NULL;
}

struct pms_map_node *pms_map_tree_share(struct pms_map_node *tree)
{
    if (tree)
        tree->users++;
    return tree;
}

void pms_map_tree_drop(struct pms_map_node *tree)
{
    if (!tree || --tree->users)
        return;
    pms_map_tree_drop(tree->sides[0]);
    pms_map_tree_drop(tree->sides[1]);
    free(tree);
}
