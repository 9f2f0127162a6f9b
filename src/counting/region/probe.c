/* Opens and maps the calling thread's counters. */
#include "counting/region/probe.h"

#include <sys/mman.h>

#include "base/map.h"
#include "counting/region/registers.h"

enum { FIRST_METRICS_UMASK = 0x80 };

struct pms_error *pms_probe_prepare(struct pms_request *request)
{
    PMS_TRY(pms_request_settle(request, false));
    PMS_FOR_EACH (event, &request->events.events) {
        for (size_t i = 0; i < event->encoding_count; i++) {
            struct pms_encoding *encoding = &event->encodings[i];
            const struct pms_format_field *field = NULL;
            if (encoding->pmu->kind == PMS_PMU_CORE && !encoding->pmu->absent)
                PMS_TRY(pms_pmu_field(encoding->pmu, "rdpmc", &field));
            if (field)
                encoding->config[field->word] |= field->mask;
        }
    }
    return NULL;
}

static void map_member(struct pms_probed_group *group, struct pms_probed *member, int fd,
                       const struct pms_encoding *encoding)
{
    void *page = encoding->pmu->kind == PMS_PMU_CORE
                     ? mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0)
                     : MAP_FAILED;
    member->page = page == MAP_FAILED ? NULL : page;
    member->metrics_byte = (encoding->config[0] >> 8 & 0xff) - FIRST_METRICS_UMASK;
    group->mapped &= member->page && member->page->cap_user_rdpmc;
}

struct place {
    const struct pms_strand *strand;
    size_t slot;
};

static struct pms_error *number_slots(struct pms_probe *probe, struct place *place_of_opened)
{
    const struct pms_session *session = probe->session;
    PMS_SCOPED(pms_map_release) struct pms_map opened = {0};
    for (size_t i = 0; i < session->opened.count; i++)
        PMS_TRY(pms_map_put(&opened, (uintptr_t)session->opened.items[i], i));
    probe->first_slot = PMS_NEED(pms_arena_new(&probe->arena, size_t, session->strands.count));
    PMS_FOR_EACH (strand, &session->strands) {
        probe->first_slot[strand - session->strands.items] = probe->slots;
        if (strand->timed_by_core_type) {
            const struct pms_pmus *cores;
            PMS_TRY(pms_machine_core_pmus(session->opener.context->machine, &cores));
            probe->core_types = cores->count;
        }
        PMS_FOR_EACH (counter, strand) {
            size_t index = pms_map_get(&opened, (uintptr_t)counter);
            if (index != PMS_NONE)
                place_of_opened[index] = (struct place){strand, probe->slots};
            probe->slots++;
        }
    }
    probe->slots++;
    return NULL;
}

static struct pms_error *add_group(struct pms_probe *probe, const struct pms_open_group *opened,
                                   const struct place *places)
{
    struct pms_counter **counters = &probe->session->opened.items[opened->first];
    PMS_TRY(pms_vector_push(
        &probe->groups,
        (struct pms_probed_group){
            .fd = counters[0]->fd,
            .strand = places[0].strand,
            .members = PMS_NEED(pms_arena_new(&probe->arena, struct pms_probed, opened->count)),
            .count = opened->count,
            .restart_slot = pms_restart_slot(),
        }));
    struct pms_probed_group *group = pms_vector_last(&probe->groups);
    /* Where all cores are alike, a read that comes too late is harmless, and is found out. */
    group->mapped = group->restart_slot || !probe->core_types;
    if (!group->restart_slot)
        group->restart_slot = PMS_NEED(pms_arena_new(&probe->arena, uint64_t, 1));
    const struct pms_plan *plan = &probe->session->request->plan;
    for (size_t i = 0; i < group->count; i++) {
        group->members[i].slot = places[i].slot;
        group->has_topdown |=
            plan->members.items[places[i].strand - probe->session->strands.items].needs_leader;
        if (group->mapped)
            map_member(group, &group->members[i], counters[i]->fd, places[i].strand->encoding);
    }
    return NULL;
}

struct pms_error *pms_probe_open(struct pms_request *request, struct pms_probe *probe)
{
    struct pms_target target = {.size = sizeof(target), .no_inherit = true};
    struct pms_session_options options = {.keep_failed = true, .read_by_caller = true};
    probe->thread = pthread_self();
    PMS_TRY(pms_session_open_with(request, &target, &options, &probe->session));
    PMS_FREED struct place *places =
        PMS_NEED(calloc(probe->session->opened.count + 1, sizeof(*places)));
    PMS_TRY(number_slots(probe, places));
    PMS_FOR_EACH (group, &probe->session->groups)
        PMS_TRY(add_group(probe, group, &places[group->first]));
    return pms_session_start(probe->session);
}

static void unmap_pages(struct pms_probe *probe)
{
    PMS_FOR_EACH (group, &probe->groups)
        for (size_t i = 0; i < group->count; i++)
            if (group->members[i].page)
                munmap((void *)PMS_TAKE(group->members[i].page), (size_t)getpagesize());
}

void pms_probe_close_counters(struct pms_probe *probe)
{
    unmap_pages(probe);
    pms_session_close_counters(probe->session);
}

void pms_probe_release(struct pms_probe *probe, bool forked)
{
    if (!forked)
        unmap_pages(probe);
    pms_session_free(probe->session);
    pms_vector_release(&probe->groups);
    pms_arena_release(&probe->arena);
    *probe = (struct pms_probe){0};
}
