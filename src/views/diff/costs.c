#include "views/diff/costs.h"

#include "base/clock.h"
#include "sampling/stream/wait_events.h"

/*
 * A wait is measured and not sampled, but two runs never wait for exactly as long. So it varies as
 * if it had been sampled with this period. Waiting for a CPU varies by whole time slices.
 */
#define WAIT_GRAIN PMS_MILLISECOND
#define QUEUE_GRAIN (10 * PMS_MILLISECOND)

struct pms_error *pms_costs_name(struct pms_costs *costs, const char *text, size_t length,
                                 uint32_t *name)
{
    PMS_TRY(pms_intern_number(&costs->names, text, length, name));
    return pms_vector_resize(&costs->uses, costs->names.entries.count);
}

static struct pms_error *use_name(struct pms_costs *costs, const char *text,
                                  enum pms_name_role role, uint32_t *name)
{
    PMS_TRY(pms_costs_name(costs, text, strlen(text), name));
    costs->uses.items[*name].as[role][costs->side] = true;
    return NULL;
}

/* Generic events count the same under any name, such as "cycles" and "cpu-cycles:P". */
static bool counts_the_same(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
    return a->type <= PERF_TYPE_SOFTWARE && a->type == b->type && a->config == b->config &&
           a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel;
}

static struct pms_paired_event *find_partner(struct pms_costs *costs,
                                             const struct pms_recorded_event *recorded)
{
    struct pms_paired_event *alike = NULL;
    for (size_t i = 0; costs->recording > 1 && i < costs->events.count; i++) {
        struct pms_paired_event *event = &costs->events.items[i];
        if (event->last_recording == costs->recording)
            continue;
        if (pms_equal(event->name, recorded->name))
            return event;
        if (!alike && counts_the_same(&event->attr, &recorded->attr))
            alike = event;
    }
    return alike;
}

static struct pms_error *pair_event(struct pms_costs *costs,
                                    const struct pms_recorded_event *recorded)
{
    struct pms_paired_event *event = find_partner(costs, recorded);
    if (!event) {
        uint32_t name;
        PMS_TRY(pms_costs_name(costs, recorded->name, strlen(recorded->name), &name));
        bool is_incidental =
            pms_event_is_dummy(&recorded->attr) || pms_event_serves_waits(recorded);
        PMS_TRY(pms_vector_push(
            &costs->events,
            (struct pms_paired_event){pms_costs_text(costs, name), recorded->attr, is_incidental}));
        event = pms_vector_last(&costs->events);
    }
    event->last_recording = costs->recording;
    event->recordings[costs->side]++;
    return pms_vector_push(&costs->event_numbers, (uint32_t)(event - costs->events.items));
}

struct pms_error *pms_costs_begin(struct pms_costs *costs, struct pms_stream *stream,
                                  enum pms_side side)
{
    static const struct pms_recorded_event wall_time = {{.type = PERF_TYPE_SOFTWARE}, "wall time"};
    uint32_t empty;
    PMS_TRY(pms_costs_name(costs, "", 0, &empty));
    pms_frames_release(&costs->frames);
    costs->frames =
        (struct pms_frames){stream,
                            {.lines = costs->lines || costs->files, .merge_unnamed = true},
                            pms_costs_number_frame,
                            costs};
    costs->side = side;
    costs->own_code.tables = pms_stream_tables(stream);
    costs->own_code.verdicts.count = 0;
    costs->recordings[side]++;
    costs->recording++;
    costs->event_numbers.count = costs->object_names.count = 0;
    pms_map_clear(&costs->context_of);
    if (costs->wall)
        return pair_event(costs, &wall_time);
    PMS_FOR_EACH (recorded, &pms_stream_header(stream)->events)
        PMS_TRY(pair_event(costs, recorded));
    return NULL;
}

static struct pms_error *name_object(struct pms_costs *costs, const struct pms_frame *frame,
                                     uint32_t *name)
{
    if (frame->at.dso >= costs->object_names.count)
        PMS_TRY(pms_vector_resize(&costs->object_names, (size_t)frame->at.dso + 1));
    *name = costs->object_names.items[frame->at.dso];
    if (*name)
        return NULL;
    uint32_t build = 0;
    PMS_FOR_EACH (recorded, &pms_stream_header(costs->frames.stream)->build_ids)
        if (pms_equal(recorded->path, frame->dso.path))
            PMS_TRY(pms_costs_name(costs, (const char *)recorded->id, recorded->size, &build));
    PMS_TRY(use_name(costs, frame->dso.name, PMS_NAMES_OBJECT, name));
    costs->uses.items[*name].build[costs->side] = build;
    costs->object_names.items[frame->at.dso] = *name;
    return NULL;
}

struct pms_error *pms_costs_number_frame(void *context, const struct pms_frame *frame, uint32_t *id)
{
    struct pms_costs *costs = context;
    const struct pms_symbol *symbol =
        pms_stream_tables(costs->frames.stream)->functions.items[frame->at.function].symbol;
    struct pms_cost_place place = {.kernel = frame->kernel,
                                   .inlined = frame->inlined,
                                   .stripped = symbol && symbol->stripped && !frame->inlined};
    PMS_TRY(name_object(costs, frame, &place.object));
    if (frame->function)
        PMS_TRY(use_name(costs, frame->function, PMS_NAMES_FUNCTION, &place.function));
    if (frame->file) {
        costs->scratch.length = 0;
        pms_text_printf(&costs->scratch, "%s:%u", frame->file, costs->lines ? frame->line : 0);
        PMS_TRY(pms_text_check(&costs->scratch));
        PMS_TRY(pms_costs_name(costs, costs->scratch.bytes, costs->scratch.length, &place.source));
    }
    return pms_intern_number(&costs->places, &place, sizeof(place), id);
}

struct pms_error *pms_costs_number_command(struct pms_costs *costs, const char *name, uint32_t *id)
{
    struct pms_cost_place place = {.is_command = true};
    PMS_TRY(use_name(costs, name, PMS_NAMES_COMMAND, &place.function));
    return pms_intern_number(&costs->places, &place, sizeof(place), id);
}

static struct pms_error *find_context(struct pms_costs *costs, const struct pms_sample *sample,
                                      uint32_t *id)
{
    struct pms_cost_context context = {costs->side,
                                       costs->wall ? 0 : costs->event_numbers.items[sample->event],
                                       .state = sample->state, costs->recording};
    uint64_t key = ((uint64_t)context.event * PMS_STATE_COUNT + context.state) << 32 | sample->comm;
    size_t known = pms_map_get(&costs->context_of, key);
    *id = (uint32_t)known;
    if (known != PMS_NONE)
        return NULL;
    PMS_TRY(use_name(costs, pms_stream_tables(costs->frames.stream)->comms.items[sample->comm],
                     PMS_NAMES_COMMAND, &context.command));
    PMS_TRY(pms_intern_number(&costs->contexts, &context, sizeof(context), id));
    return pms_map_put(&costs->context_of, key, *id);
}

/* Every wait ends in the same few functions of the kernel and the libraries, so it goes to their
 * caller. */
static struct pms_error *find_place(struct pms_costs *costs, const struct pms_sample *sample,
                                    bool waits, uint32_t *place)
{
    uint32_t location = sample->location;
    if (waits && sample->depth) {
        struct pms_own_frames own;
        PMS_TRY(pms_own_frames_find(&costs->own_code,
                                    (struct pms_call_stack){sample->frames, sample->depth}, &own));
        location = sample->frames[own.innermost];
    }
    return pms_frames_site(&costs->frames, location, PMS_SAMPLED, place);
}

struct pms_error *pms_costs_add(struct pms_costs *costs, const struct pms_sample *sample)
{
    if (costs->wall && (!sample->wall_ns || sample->idle))
        return NULL;
    bool waits = sample->state > PMS_STATE_RUNNABLE;
    uint32_t context, place;
    pms_frames_expect(&costs->frames, sample);
    PMS_TRY(find_context(costs, sample, &context));
    PMS_TRY(find_place(costs, sample, waits, &place));
    uint64_t key = (uint64_t)context << 32 | place,
             period = costs->wall ? sample->wall_ns : sample->period;
    size_t entry = pms_map_get(&costs->entry_of, key);
    if (entry == PMS_NONE) {
        entry = costs->entries.count;
        PMS_TRY(pms_vector_push(&costs->entries, (struct pms_cost_entry){context, place}));
        PMS_TRY(pms_map_put(&costs->entry_of, key, entry));
    }
    uint64_t grain = sample->state == PMS_STATE_RUNNING
                         ? PMS_MAX(period, sample->grain)
                         : PMS_MIN(period, waits ? WAIT_GRAIN : QUEUE_GRAIN);
    pms_cost_add(&costs->entries.items[entry].cost,
                 (struct pms_cost){1, (double)period, (double)period * (double)grain});
    return NULL;
}

static bool answers_to(const char *event, const char *wanted)
{
    size_t length = strlen(wanted);
    for (const char *at = event; length && (at = strcasestr(at, wanted)); at++)
        if ((at == event || strchr("/:", at[-1])) && strchr("/:,", at[length]))
            return true;
    return false;
}

bool pms_costs_event_is(const struct pms_costs *costs, size_t event, const char *wanted)
{
    const char *name = costs->events.items[event].name;
    PMS_FOR_EACH (other, &costs->events)
        if (pms_equal(other->name, wanted))
            return pms_equal(name, wanted);
    return answers_to(name, wanted);
}

void pms_costs_release(struct pms_costs *costs)
{
    pms_vector_release(&costs->events);
    pms_intern_release(&costs->names);
    pms_intern_release(&costs->places);
    pms_intern_release(&costs->contexts);
    pms_vector_release(&costs->uses);
    pms_vector_release(&costs->entries);
    pms_map_release(&costs->entry_of);
    pms_frames_release(&costs->frames);
    pms_vector_release(&costs->event_numbers);
    pms_vector_release(&costs->object_names);
    pms_vector_release(&costs->own_code.verdicts);
    pms_map_release(&costs->context_of);
    pms_text_release(&costs->scratch);
}
