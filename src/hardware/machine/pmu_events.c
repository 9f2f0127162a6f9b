/* A PMU's events/ folder. One listing tells which files exist, so none is opened in vain. */
#include <ctype.h>

#include "base/parse.h"
#include "hardware/machine/state.h"

/* A file's name in lower case. One too long for a file is empty. */
struct key {
    size_t length;
    char bytes[NAME_MAX + 1];
};

static void make_key(struct key *key, const char *name, const char *suffix)
{
    key->length = strlen(name) + strlen(suffix);
    if (key->length > NAME_MAX)
        key->length = 0;
    else
        stpcpy(stpcpy(key->bytes, name), suffix);
    for (size_t i = 0; i < key->length; i++)
        key->bytes[i] = (char)tolower((unsigned char)key->bytes[i]);
}

static bool qualifies_another(const char *file)
{
    return pms_ends_with(file, ".scale") || pms_ends_with(file, ".unit") ||
           pms_ends_with(file, ".per-pkg") || pms_ends_with(file, ".snapshot");
}

static struct pms_error *list_events(struct pms_pmu_state *state)
{
    if (state->events_listed)
        return NULL;
    struct pms_machine *machine = state->machine;
    PMS_SCOPED(pms_vector_release) struct pms_strings files = {0};
    if (!state->pmu.absent)
        PMS_TRY(pms_machine_list(machine, &files, PMS_PMU_FOLDER "/%s/events", state->pmu.name));
    state->by_file = PMS_NEED(pms_arena_new(&machine->arena, struct pms_driver_event, files.count));
    state->event_names.count = 0;
    pms_intern_release(&state->event_files);
    PMS_FOR_EACH (file, &files) {
        struct key key;
        size_t id;
        make_key(&key, *file, "");
        PMS_TRY(pms_intern_add(&state->event_files, key.bytes, key.length, &id));
        state->by_file[id].name = *file;
        if (!qualifies_another(*file))
            PMS_TRY(pms_vector_push(&state->event_names, *file));
    }
    state->events_listed = true;
    return NULL;
}

struct pms_error *pms_pmu_event_names(const struct pms_pmu *pmu, const struct pms_strings **names)
{
    *names = &pms_pmu_state(pmu)->event_names;
    return list_events(pms_pmu_state(pmu));
}

static struct pms_driver_event *find_file(const struct pms_pmu_state *state, const char *name,
                                          const char *suffix)
{
    if (!state->event_names.count)
        return NULL;
    struct key key;
    make_key(&key, name, suffix);
    size_t id = pms_intern_find(&state->event_files, key.bytes, key.length);
    return id == PMS_NONE ? NULL : &state->by_file[id];
}

/* "" when absent. */
static struct pms_error *read_file(const struct pms_pmu_state *state, const char *name,
                                   const char *suffix, const char **text)
{
    const struct pms_driver_event *file = find_file(state, name, suffix);
    *text = NULL;
    if (file)
        PMS_TRY(pms_machine_read(state->machine, text, PMS_PMU_FOLDER "/%s/events/%s",
                                 state->pmu.name, file->name));
    *text = *text ? *text : "";
    return NULL;
}

static struct pms_error *read_event(const struct pms_pmu_state *state,
                                    struct pms_driver_event *event)
{
    const char *scale;
    PMS_TRY(read_file(state, event->name, ".unit", &event->unit));
    PMS_TRY(read_file(state, event->name, ".scale", &scale));
    event->scale = 1;
    if (*scale && !pms_parse_real(scale, &event->scale))
        return pms_error_new(PMS_ERROR_INVALID, "the scale of %s/%s/ is not a number: '%.40s'",
                             state->pmu.name, event->name, scale);
    event->per_package = find_file(state, event->name, ".per-pkg");
    event->snapshot = find_file(state, event->name, ".snapshot");
    return read_file(state, event->name, "", &event->terms);
}

struct pms_error *pms_pmu_event(const struct pms_pmu *pmu, const char *name,
                                const struct pms_driver_event **event)
{
    struct pms_pmu_state *state = pms_pmu_state(pmu);
    *event = NULL;
    PMS_TRY(list_events(state));
    struct pms_driver_event *found = find_file(state, name, "");
    if (!found || qualifies_another(found->name))
        return NULL;
    if (!found->terms)
        PMS_TRY(read_event(state, found));
    if (*found->terms)
        *event = found;
    return NULL;
}
