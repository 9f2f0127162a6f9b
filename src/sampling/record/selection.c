/* Arranges events into the groups that are opened: one for each core type or PMU instance. */
#include "sampling/record/selection.h"

struct pms_error *pms_selection_note(struct pms_selection *selection, const char *sentence)
{
    PMS_FOR_EACH (note, &selection->notes)
        if (pms_equal(*note, PMS_NEED(sentence)))
            return NULL;
    return pms_vector_push(&selection->notes, PMS_NEED(sentence));
}

size_t pms_selection_group_size(const struct pms_selection *selection, size_t leader)
{
    size_t end = leader;
    while (end < selection->samplers.count && selection->samplers.items[end].leader == leader)
        end++;
    return end - leader;
}

/* With several PMUs, "cycles:u" becomes "cpu_core/cycles/u". */
static const char *sampler_name(struct pms_arena *arena, const struct pms_event *event,
                                const struct pms_encoding *encoding)
{
    const char *name = event->name, *slash = strchr(name, '/'), *pmu = encoding->pmu->name;
    if (event->encoding_count == 1)
        return name;
    if (slash)
        return pms_arena_printf(arena, "%s%s", pmu, slash);
    const char *colon = strchrnul(name, ':');
    return pms_arena_printf(arena, "%s/%.*s/%s", pmu, (int)(colon - name), name,
                            *colon ? colon + 1 : "");
}

static struct pms_error *add_sampler(struct pms_selection *selection, const struct pms_event *event,
                                     const struct pms_encoding *encoding, size_t leader)
{
    const char *name = PMS_NEED(sampler_name(&selection->arena, event, encoding));
    if (!encoding->unimplemented)
        return pms_vector_push(
            &selection->samplers,
            (struct pms_sampler){name, encoding, .leader = leader, .cgroup_fd = -1});
    for (size_t i = 0; i < event->encoding_count; i++)
        if (!event->encodings[i].unimplemented)
            return pms_selection_note(selection,
                                      pms_arena_printf(&selection->arena, "%s is not sampled: %s",
                                                       name, encoding->unimplemented));
    return pms_error_new(PMS_ERROR_UNSUPPORTED, "cannot sample %s: %s", event->name,
                         encoding->unimplemented);
}

/* Puts the named event of the PMU at the head of the last group, unless the group has it. */
static struct pms_error *lead_with(struct pms_selection *selection, size_t leader, size_t member,
                                   const char *companion)
{
    const struct pms_encoding *needy = selection->samplers.items[member].encoding;
    PMS_TRY(pms_events_parse(
        &selection->events,
        PMS_NEED(pms_arena_printf(&selection->arena, "%s/%s/", needy->pmu->name, companion))));
    const struct pms_event *event = pms_vector_last(&selection->events.events);
    for (size_t i = leader; i < member; i++) {
        struct pms_sampler *earlier = &selection->samplers.items[i];
        if (earlier->encoding->pmu == needy->pmu &&
            earlier->encoding->config[0] == event->encodings->config[0]) {
            earlier->counts_only = true;
            return NULL;
        }
    }
    event->encodings->modifiers = needy->modifiers;
    PMS_TRY(add_sampler(selection, event, event->encodings, leader));
    struct pms_sampler *first = &selection->samplers.items[leader];
    struct pms_sampler added = *pms_vector_last(&selection->samplers);
    memmove(first + 1, first, (selection->samplers.count - 1 - leader) * sizeof(*first));
    *first = added;
    first->counts_only = true;
    return NULL;
}

/* Some events report true data sources only while another event counts beside them. */
static struct pms_error *add_companion(struct pms_selection *selection, size_t leader)
{
    for (size_t i = leader; i < selection->samplers.count; i++) {
        const struct pms_encoding *encoding = selection->samplers.items[i].encoding;
        const struct pms_rule *rule;
        PMS_TRY(pms_encoding_rule(selection->events.context, encoding->pmu,
                                  PMS_RULE_DATA_SOURCE_LEADER, &rule));
        const char *companion = pms_rule_text(rule, "leader"), *terms = NULL;
        if (companion && pms_encoding_is_listed(encoding, rule, "event"))
            PMS_TRY(pms_pmu_value(
                encoding->pmu,
                PMS_NEED(pms_arena_printf(&selection->arena, "events/%s", companion)), &terms));
        if (terms)
            return lead_with(selection, leader, i, companion);
    }
    return NULL;
}

static struct pms_error *finish_group(struct pms_selection *selection, size_t leader)
{
    if (leader == selection->samplers.count)
        return NULL;
    if (selection->sampling.fields & PERF_SAMPLE_DATA_SRC)
        PMS_TRY(add_companion(selection, leader));
    struct pms_cpuset cpus = {0};
    for (size_t i = leader; i < selection->samplers.count && !cpus.count; i++)
        cpus = selection->samplers.items[i].encoding->pmu->cpus;
    for (size_t i = leader; i < selection->samplers.count; i++) {
        struct pms_cpuset chosen = selection->samplers.items[i].encoding->cpus;
        if (!chosen.count)
            continue;
        PMS_TRY(pms_cpuset_intersect(&selection->arena, chosen, cpus.count ? cpus : chosen, &cpus));
        if (!cpus.count)
            return pms_error_new(PMS_ERROR_INVALID,
                                 "the term cpu= leaves an event no CPU that its PMU and its group "
                                 "have; on mixed cores, name the PMU too");
    }
    for (size_t i = leader; i < selection->samplers.count; i++)
        selection->samplers.items[i].cpus = cpus;
    return pms_configure_group(selection, leader);
}

static struct pms_error *add_lone(struct pms_selection *selection, size_t index)
{
    const struct pms_event event = selection->events.events.items[index];
    for (size_t i = 0; i < event.encoding_count; i++) {
        size_t leader = selection->samplers.count;
        PMS_TRY(add_sampler(selection, &event, &event.encodings[i], leader));
        PMS_TRY(finish_group(selection, leader));
    }
    return NULL;
}

/* The members that can run beside one core PMU, or all of them if there is no core event. */
static struct pms_error *add_group_on(struct pms_selection *selection, struct pms_bundle bundle,
                                      const struct pms_pmu *core)
{
    size_t leader = selection->samplers.count;
    bool wanted = !core;
    for (size_t use = bundle.first_use; use < bundle.first_use + bundle.count; use++) {
        const struct pms_event *event =
            &selection->events.events.items[selection->events.uses.items[use]];
        for (size_t i = 0; i < event->encoding_count; i++) {
            const struct pms_pmu *pmu = event->encodings[i].pmu;
            if (pmu->kind != PMS_PMU_CORE && event->encoding_count > 1)
                return pms_error_new(PMS_ERROR_INVALID,
                                     "%s is on several PMUs, and a group can be on only one",
                                     event->name);
            if (pmu->kind != PMS_PMU_CORE || pmu == core)
                PMS_TRY(add_sampler(selection, event, &event->encodings[i], leader));
            wanted |= pmu == core;
        }
    }
    if (!wanted)
        selection->samplers.count = leader;
    for (size_t i = leader; i < selection->samplers.count; i++)
        selection->samplers.items[i].weak = bundle.strength == PMS_BUNDLE_PREFERRED;
    return finish_group(selection, leader);
}

static struct pms_error *add_group(struct pms_selection *selection, struct pms_bundle bundle)
{
    const struct pms_pmus *cores;
    PMS_TRY(pms_machine_core_pmus(selection->events.context->machine, &cores));
    size_t before = selection->samplers.count;
    PMS_FOR_EACH (core, cores)
        PMS_TRY(add_group_on(selection, bundle, *core));
    return selection->samplers.count == before ? add_group_on(selection, bundle, NULL) : NULL;
}

struct pms_error *pms_selection_build(struct pms_selection *selection)
{
    struct pms_event_list *list = &selection->events;
    size_t count = list->events.count, next_bundle = 0;
    PMS_FOR_EACH (event, &list->events)
        if (event->tool)
            return pms_error_new(PMS_ERROR_INVALID,
                                 "%s is measured by 'stat', and cannot be sampled", event->name);
    for (size_t i = 0; i < count;) {
        if (next_bundle < list->bundles.count &&
            list->uses.items[list->bundles.items[next_bundle].first_use] == i) {
            struct pms_bundle bundle = list->bundles.items[next_bundle++];
            PMS_TRY(add_group(selection, bundle));
            i += bundle.count;
        } else {
            PMS_TRY(add_lone(selection, i++));
        }
    }
    return NULL;
}

void pms_selection_release(struct pms_selection *selection)
{
    PMS_FOR_EACH (sampler, &selection->samplers)
        pms_vector_release(&sampler->ids);
    pms_vector_release(&selection->samplers);
    pms_vector_release(&selection->notes);
    pms_events_release(&selection->events);
    pms_arena_release(&selection->arena);
}
