#include "sampling/stream/generated.h"

/* A chain of forks that is longer is not followed further. */
enum { MOST_ANCESTORS = 16 };

static struct pms_error *ask(struct pms_locator *locator, struct pms_object *object,
                             uint64_t address, uint64_t time, struct pms_refinement *refined)
{
    uint64_t offset;
    struct pms_jit_period period;
    PMS_TRY(pms_jit_offset(object, address, time, &offset, &period));
    if (!offset)
        return NULL;
    refined->period = period;
    return pms_locator_place(locator, object, offset, &refined->location);
}

/* The process's own files come first, then its parent's, up to the one that mapped the memory. */
static struct pms_error *find(struct pms_locator *locator, const struct pms_tasks *tasks,
                              const struct pms_sample *sample, struct pms_refinement *refined)
{
    uint32_t plain = refined->location;
    struct pms_location location = locator->tables->locations.items[plain];
    struct pms_object *mapper = locator->tables->dsos.items[location.dso].object, *object;
    const struct pms_process *process = pms_tasks_process(tasks, sample->thread);
    for (int i = 0;
         i < MOST_ANCESTORS && process->parent && process->pid != pms_object_jit_process(mapper);
         i++) {
        PMS_TRY(pms_symbols_jit_object(locator->symbols, process->pid, &object));
        PMS_TRY(ask(locator, object, location.offset, sample->time, refined));
        if (refined->location != plain)
            return NULL;
        process = &tasks->processes.items[process->parent - 1];
    }
    return ask(locator, mapper, location.offset, sample->time, refined);
}

struct pms_error *pms_locator_refine(struct pms_locator *locator, const struct pms_tasks *tasks,
                                     const struct pms_sample *sample, uint32_t *locations,
                                     size_t count)
{
    for (uint32_t *location = locations; location < locations + count; location++) {
        if (!locator->dsos.items[locator->tables->locations.items[*location].dso].generated)
            continue;
        uint64_t key = (uint64_t)(uint32_t)sample->pid << 32 | *location;
        size_t index = pms_map_get(&locator->refinement_by_key, key);
        if (index == PMS_NONE) {
            index = locator->refinements.count;
            PMS_TRY(pms_vector_push(&locator->refinements, (struct pms_refinement){{1, 0}}));
            PMS_TRY(pms_map_put(&locator->refinement_by_key, key, index));
        }
        struct pms_refinement *refined = &locator->refinements.items[index];
        if (sample->time < refined->period.first || sample->time > refined->period.last) {
            *refined = (struct pms_refinement){{0, UINT64_MAX}, *location};
            PMS_TRY(find(locator, tasks, sample, refined));
        }
        *location = refined->location;
    }
    return NULL;
}
