#include "views/profile/stacks.h"

/* Two words at a time, and no step waits for the multiplication before it. */
static uint64_t hash_callers(const uint32_t *locations, size_t depth, uint64_t seed)
{
    uint64_t sum = seed + (depth % 2 ? 0 : pms_hash_mix(locations[depth - 1])), salt = 0;
    for (size_t i = 1; i + 1 < depth; i += 2) {
        uint64_t pair;
        memcpy(&pair, locations + i, sizeof(pair));
        salt += 0xc2b2ae3d27d4eb4fU;
        sum += pms_hash_mix(pair ^ salt);
    }
    return sum;
}

static struct pms_error *add_new(struct pms_stacks *stacks, const struct pms_queued_stack *queued,
                                 uint32_t depth, uint64_t hash)
{
    /* With a word to spare, the frames usually fit where the locations were. */
    size_t size = depth * sizeof(uint32_t);
    struct pms_stack *stack =
        PMS_NEED(pms_arena_alloc(&stacks->arena, 1, sizeof(*stack) + size + sizeof(uint32_t)));
    *stack = (struct pms_stack){
        {1, queued->period},   NULL, 0, depth, queued->owner, queued->root, queued->event,
        queued->innermost_site};
    memcpy(stack->locations, queued->locations.items, size);
    PMS_TRY(pms_vector_push(&stacks->all, stack));
    return pms_map_put(&stacks->by_hash, hash, (uintptr_t)stack);
}

/* Counts the stack that has waited longest, and returns its place. */
static inline struct pms_error *take_turn(struct pms_stacks *stacks,
                                          struct pms_queued_stack **freed)
{
    struct pms_queued_stack *queued = *freed = &stacks->queue[stacks->turn++ % PMS_QUEUED_STACKS];
    uint32_t depth = (uint32_t)queued->locations.count;
    queued->locations.count = 0;
    for (uint64_t hash = queued->hash; depth; hash++) {
        size_t found = pms_map_get(&stacks->by_hash, hash);
        if (found == PMS_NONE)
            return add_new(stacks, queued, depth, hash);
        struct pms_stack *stack = (struct pms_stack *)found;
        if (stack->location_count == depth && stack->owner == queued->owner &&
            stack->root == queued->root && stack->innermost_site == queued->innermost_site &&
            memcmp(stack->locations + 1, queued->locations.items + 1,
                   (depth - 1) * sizeof(uint32_t)) == 0) {
            pms_sample_tally_add(&stack->tally, (struct pms_sample_tally){1, queued->period});
            break;
        }
    }
    return NULL;
}

static void fetch_likely_match(const struct pms_stacks *stacks,
                               const struct pms_queued_stack *queued)
{
    enum { CACHE_LINE = 64 };
    size_t found = pms_map_get(&stacks->by_hash, queued->hash);
    if (found != PMS_NONE) {
        pms_prefetch((const char *)found);
        pms_prefetch((const char *)(found + CACHE_LINE));
    }
}

struct pms_error *pms_stacks_add(struct pms_stacks *stacks, struct pms_frames *frames,
                                 const struct pms_sample *sample, uint32_t owner, uint32_t root,
                                 uint64_t period)
{
    const uint32_t *locations = sample->depth ? sample->frames : &sample->location;
    uint32_t depth = PMS_MAX(sample->depth, 1), site;
    pms_frames_expect(frames, sample);
    /* Callers have few addresses, but samples fall all over the innermost function. */
    PMS_TRY(pms_frames_site(frames, locations[0], PMS_EXECUTING, &site));
    uint64_t seed = pms_hash_mix(((uint64_t)owner << 32 | site) + pms_hash_mix(root));
    uint64_t hash = hash_callers(locations, depth, seed);
    pms_map_prefetch(&stacks->by_hash, hash);
    fetch_likely_match(stacks,
                       &stacks->queue[(stacks->turn + PMS_QUEUED_STACKS / 2) % PMS_QUEUED_STACKS]);
    struct pms_queued_stack *queued;
    PMS_TRY(take_turn(stacks, &queued));
    PMS_TRY(pms_vector_reserve(&queued->locations, depth));
    *queued = (struct pms_queued_stack){hash, period,           owner, root, sample->event,
                                        site, queued->locations};
    memcpy(queued->locations.items, locations, depth * sizeof(*locations));
    queued->locations.count = depth;
    return NULL;
}

struct frame_list PMS_VECTOR_OF(uint32_t);

static struct pms_error *list_frames(struct pms_frames *frames, const struct pms_stack *stack,
                                     struct frame_list *list)
{
    PMS_TRY(pms_frames_chain(frames, stack->event, stack->locations, stack->location_count));
    const struct pms_location *locations = pms_stream_tables(frames->stream)->locations.items;
    const uint32_t *sites = frames->chain.items;
    list->count = 0;
    for (size_t i = 0; i < stack->location_count; i++) {
        if (i && sites[i] == sites[i - 1] && locations[stack->locations[i]].dso == PMS_UNKNOWN_ID)
            continue;
        struct pms_frame_run site = pms_site_frames(frames, &sites[i]);
        PMS_TRY(pms_vector_reserve(list, site.count));
        for (size_t level = 0; level < site.count; level++)
            list->items[list->count++] = site.items[level];
    }
    return stack->root == PMS_NO_ROOT ? NULL : pms_vector_push(list, stack->root);
}

struct pms_error *pms_stacks_expand(struct pms_stacks *stacks, struct pms_frames *frames,
                                    bool outermost_first, bool last)
{
    PMS_SCOPED(pms_vector_release) struct frame_list list = {0};
    struct pms_queued_stack *freed;
    for (size_t i = 0; i < PMS_QUEUED_STACKS; i++)
        PMS_TRY(take_turn(stacks, &freed));
    if (last)
        pms_map_release(&stacks->by_hash);
    for (; stacks->expanded < stacks->all.count; stacks->expanded++) {
        struct pms_stack *stack = stacks->all.items[stacks->expanded];
        PMS_TRY(list_frames(frames, stack, &list));
        uint32_t *kept = stack->locations;
        if (!last || list.count > stack->location_count + 1)
            kept = PMS_NEED(pms_arena_new(&stacks->arena, uint32_t, list.count));
        for (size_t i = 0; i < list.count; i++)
            kept[i] = list.items[outermost_first ? list.count - 1 - i : i];
        stack->frames = kept;
        stack->depth = (uint32_t)list.count;
    }
    return NULL;
}

void pms_stacks_release(struct pms_stacks *stacks)
{
    for (size_t i = 0; i < PMS_QUEUED_STACKS; i++)
        pms_vector_release(&stacks->queue[i].locations);
    pms_vector_release(&stacks->all);
    pms_map_release(&stacks->by_hash);
    pms_arena_release(&stacks->arena);
}
