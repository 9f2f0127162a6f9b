#include "sampling/stream/lookahead.h"

/* The map in which the address would be found, if it lies in the mapping last resolved. */
static const struct pms_map *likely_map(const struct pms_locator *locator, uint64_t address)
{
    const struct pms_mapped *recent = &locator->recent;
    if (address < recent->start || address >= recent->end)
        return NULL;
    return &locator->dsos.items[recent->dso].location_by_offset;
}

static void fetch_slots(const struct pms_locator *locator, const struct pms_maps *maps,
                        uint64_t address)
{
    pms_prefetch(pms_locator_slot(locator, maps, address));
    const struct pms_map *map = likely_map(locator, address);
    if (map)
        pms_map_prefetch(map, address - locator->recent.shift);
}

static uint32_t likely_location(const struct pms_locator *locator, const struct pms_maps *maps,
                                uint64_t address)
{
    const struct pms_cached_location *slot = pms_locator_slot(locator, maps, address);
    if (slot->address == address)
        return slot->location;
    const struct pms_map *map = likely_map(locator, address);
    size_t found = map ? pms_map_get(map, address - locator->recent.shift) : PMS_NONE;
    return found == PMS_NONE ? 0 : (uint32_t)found;
}

uint32_t pms_look_ahead(struct pms_lookahead *ahead, const struct pms_order *order,
                        const struct perf_event_attr *attr, const struct pms_locator *locator,
                        const struct pms_process *process)
{
    const struct pms_record_run *run = order->current->items;
    size_t ip_place = (attr->sample_type & PERF_SAMPLE_IDENTIFIER ? 2 : 1) * sizeof(uint64_t);
    if (!ahead->lead || (uintptr_t)ahead->next < (uintptr_t)run->at ||
        (uintptr_t)ahead->next > (uintptr_t)run->end) {
        ahead->next = run->at;
        ahead->lead = 1;
    }
    ahead->lead--;
    /* Two steps a sample build the lead up again after each change of run. */
    for (int step = 0; step < 2 && ahead->lead < PMS_LOOKAHEAD_RECORDS; step++) {
        size_t left = (size_t)(run->end - ahead->next);
        if (left < ip_place + sizeof(uint64_t))
            break;
        struct perf_event_header header = pms_record_header(ahead->next);
        struct pms_coming_address coming = {pms_load_u64(ahead->next + ip_place),
                                            header.misc & PERF_RECORD_MISC_CPUMODE_MASK};
        fetch_slots(locator, pms_locator_maps(locator, process, coming.mode), coming.address);
        ahead->coming[ahead->seen++ % PMS_LOOKAHEAD_RECORDS] = coming;
        ahead->next += PMS_MIN(left, (size_t)header.size);
        ahead->lead++;
    }
    struct pms_coming_address halfway =
        ahead->coming[(ahead->seen + PMS_LOOKAHEAD_RECORDS / 2) % PMS_LOOKAHEAD_RECORDS];
    return likely_location(locator, pms_locator_maps(locator, process, halfway.mode),
                           halfway.address);
}
