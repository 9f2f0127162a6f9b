#include "sampling/stream/chain.h"

#include "sampling/perfdata/events.h"
#include "sampling/stream/runtimes.h"

struct walk {
    struct pms_chain *chain;
    struct pms_locator *locator;
    const struct pms_process *process;
    uint32_t depth;
    uint32_t user_start; /* the depth where user frames begin, or UINT32_MAX */
    bool deferred;
};

static unsigned mode_of_context(uint64_t marker)
{
    if (marker == PERF_CONTEXT_USER)
        return PERF_RECORD_MISC_USER;
    return marker == PERF_CONTEXT_KERNEL ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_HYPERVISOR;
}

static struct pms_error *add_recorded(struct walk *walk, const struct pms_sample_extras *extras)
{
    struct pms_chain *chain = walk->chain;
    struct pms_locator *locator = walk->locator;
    struct pms_maps *maps = pms_locator_maps(locator, walk->process, PERF_RECORD_MISC_USER);
    const struct pms_cached_location *cache = locator->cache;
    const size_t mask = locator->cache_mask;
    uint32_t version = maps->version;
    bool junk = false;
    const unsigned char *at = extras->chain;
    size_t depth = 0, max_depth = chain->max_depth;
    for (size_t left = extras->chain_length; left && depth < max_depth; left--) {
        uint64_t ip = pms_load_u64(at);
        at += sizeof(ip);
        if (!PMS_UNLIKELY(ip >= PERF_CONTEXT_MAX)) {
            chain->ips[depth] = ip;
            const struct pms_cached_location *slot = &cache[pms_location_hash(version, ip, mask)];
            /* After junk comes more, which the cache would only miss. */
            if (!PMS_UNLIKELY(junk || slot->address != ip || slot->version != version)) {
                chain->frames[depth] = slot->location;
            } else {
                PMS_TRY(pms_locator_resolve(locator, maps, ip, depth > 0, &chain->frames[depth]));
                junk = chain->frames[depth] + 1 == locator->nowhere;
            }
            depth++;
        } else if (ip == PMS_CONTEXT_USER_DEFERRED) {
            walk->deferred = true;
            break;
        } else {
            maps = pms_locator_maps(locator, walk->process, mode_of_context(ip));
            version = maps->version;
            if (ip == PERF_CONTEXT_USER)
                walk->user_start = (uint32_t)depth;
        }
    }
    walk->depth = (uint32_t)depth;
    return NULL;
}

static struct pms_error *add_user_frame(struct walk *walk, uint64_t ip)
{
    struct pms_chain *chain = walk->chain;
    if (walk->depth == chain->max_depth)
        return NULL;
    uint32_t depth = walk->depth++;
    chain->ips[depth] = ip;
    return pms_locate(walk->locator,
                      pms_locator_maps(walk->locator, walk->process, PERF_RECORD_MISC_USER), ip,
                      depth > 0, &chain->frames[depth]);
}

static struct pms_error *add_deferred(struct walk *walk, const struct pms_sample_extras *extras)
{
    if (!extras->deferred_length)
        return add_user_frame(walk, PMS_TRUNCATED_ADDRESS);
    walk->user_start = walk->depth;
    for (size_t i = 0; i < extras->deferred_length; i++) {
        uint64_t ip = pms_load_u64(extras->deferred_chain + i * sizeof(ip));
        if (ip < PERF_CONTEXT_MAX)
            PMS_TRY(add_user_frame(walk, ip));
    }
    return NULL;
}

/* Without a frame pointer, the first caller is missing or is not code. */
static void judge_frame_pointers(const struct walk *walk)
{
    struct pms_chain *chain = walk->chain;
    uint32_t caller = walk->user_start + 1;
    if (walk->user_start >= walk->depth || caller >= chain->max_depth)
        return;
    chain->walked++;
    chain->broken += caller == walk->depth || chain->frames[caller] + 1 == walk->locator->nowhere;
}

/* LBR holds the calls that have not returned. They replace the user frames but for the first. */
static struct pms_error *add_branch_calls(struct walk *walk, const struct pms_sample *sample)
{
    if (walk->user_start < walk->depth)
        walk->depth = walk->user_start + 1;
    else if ((sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
        PMS_TRY(add_user_frame(walk, sample->ip));
    else
        PMS_TRY(add_user_frame(walk, sample->branches[0].to));
    for (size_t i = 0; i < sample->branch_count; i++)
        PMS_TRY(add_user_frame(walk, sample->branches[i].from));
    return NULL;
}

static struct pms_object *find_object(void *context, uint64_t address, uint64_t *shift)
{
    const struct walk *walk = context;
    const struct pms_mapped *mapped = pms_maps_find(walk->process->maps, address);
    if (!mapped)
        return NULL;
    *shift = mapped->shift;
    return walk->locator->tables->dsos.items[mapped->dso].object;
}

static struct pms_error *find_rule(void *context, uint64_t address, bool in_call,
                                   const struct pms_frame_rule **rule)
{
    uint64_t shift;
    struct pms_object *object = find_object(context, address, &shift);
    *rule = NULL;
    return object ? pms_object_frame_rule(object, address - shift, in_call, rule) : NULL;
}

static bool is_python(void *context, uint64_t address)
{
    const struct walk *walk = context;
    const struct pms_mapped *mapped = pms_maps_find(walk->process->maps, address);
    return mapped && pms_is_python_file(walk->locator->tables->dsos.items[mapped->dso].name);
}

static __attribute__((noinline)) struct pms_error *
add_unwound(struct walk *walk, const struct perf_event_attr *attr,
            const struct pms_sample_extras *extras, const struct pms_sample *sample)
{
    struct pms_chain *chain = walk->chain;
    if (chain->architecture == PMS_ARCH_OTHER) {
        chain->could_not_unwind = true;
        return NULL;
    }
    const struct pms_unwind_input input = {
        .architecture = chain->architecture,
        .register_mask = attr->sample_regs_user,
        .registers = sample->user_registers,
        .stack = extras->stack,
        .stack_size = extras->stack_size,
        .find_rule = find_rule,
        .is_python = is_python,
        .context = walk,
    };
    uint64_t addresses[PMS_UNWIND_DEPTH];
    struct pms_unwound unwound = {addresses, PMS_MIN(chain->max_depth, PMS_UNWIND_DEPTH)};
    PMS_TRY(pms_unwind(&input, &unwound));
    if (unwound.count)
        walk->depth = PMS_MIN(walk->depth, walk->user_start);
    for (size_t i = 0; i < unwound.count; i++)
        PMS_TRY(add_user_frame(walk, addresses[i]));
    return NULL;
}

struct pms_error *pms_chain_build(struct pms_chain *chain, struct pms_locator *locator,
                                  const struct perf_event_attr *attr,
                                  const struct pms_process *process,
                                  const struct pms_sample_extras *extras, struct pms_sample *sample)
{
    struct walk walk = {chain, locator, process, 0, UINT32_MAX};
    PMS_TRY(add_recorded(&walk, extras));
    if (walk.deferred)
        PMS_TRY(add_deferred(&walk, extras));
    if (sample->branch_count && attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
        PMS_TRY(add_branch_calls(&walk, sample));
    else if (extras->stack_size && sample->user_registers)
        PMS_TRY(add_unwound(&walk, attr, extras, sample));
    else if (!pms_event_was_unwound(attr) && !chain->is_incidental)
        judge_frame_pointers(&walk);
    sample->depth = walk.depth;
    sample->frames = chain->frames;
    sample->frame_ips = chain->ips;
    return NULL;
}
