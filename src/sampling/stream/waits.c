#include "sampling/stream/waits.h"

#include "base/clock.h"
#include "base/remedy.h"
#include "sampling/perfdata/looks.h"
#include "sampling/stream/state.h"
#include "sampling/stream/timesheet.h"
#include "sampling/stream/wait_events.h"
#include "sampling/stream/wait_notes.h"
#include "sampling/stream/wait_places.h"

/* What every tracepoint's fields start with. */
enum { TRACE_FLAGS = 2, TRACE_THREAD = 4, TRACE_IN_INTERRUPT = 0x08 | 0x10 | 0x40 };
enum { WORKING_EVENT, IDLE_EVENT };

struct pms_waits {
    PMS_VECTOR(uint8_t) roles; /* by event */
    uint32_t timed_event;
    bool switches;
    bool paused; /* outside the span that the recorder marked */
    bool finished;
    struct pms_timesheet sheet;
    struct pms_wait_doubts doubts;
    struct pms_function_signs signs;
    size_t woken_offset;
    /* Tracepoints go by the ids of the outermost namespace, and samples by the recorder's. */
    struct pms_map thread_by_outer_id;
    PMS_VECTOR(uint64_t) last_sampled; /* by thread, where there are no switches */

    struct pms_sample recorded; /* decoding builds on the sample before */
    bool replaced;
    uint32_t whole_depth;
    struct pms_waker waker;
    struct pms_perfdata_header header;
    struct pms_recorded_event weighed[2];
    uint64_t no_addresses[PMS_MAX_FRAMES];
};

static struct pms_error *number_stack(struct pms_stream *stream, struct pms_call_stack stack,
                                      uint32_t skipped, uint32_t *id)
{
    return pms_stack_number(&stream->stacks, stack.frames + skipped, stack.depth - skipped, id);
}

static struct pms_error *add_stand_in(struct pms_stream *stream, const char *name, bool kernel,
                                      uint32_t *stack)
{
    uint32_t location;
    PMS_TRY(pms_locator_label(&stream->locator, name, kernel, &location));
    return number_stack(stream, (struct pms_call_stack){&location, 1}, 0, stack);
}

static struct pms_error *add_stand_ins(struct pms_stream *stream, struct pms_waits *waits)
{
    struct pms_stand_ins *stand_ins = &waits->sheet.stand_ins;
    PMS_TRY(add_stand_in(stream, PMS_NO_STACK_NAME, false, &stand_ins->none));
    PMS_TRY(add_stand_in(stream, "[new thread]", false, &stand_ins->unborn));
    PMS_TRY(add_stand_in(stream, "[lost records]", false, &stand_ins->lost));
    PMS_TRY(add_stand_in(stream, "[kernel]", true, &stand_ins->kernel));
    waits->sheet.early_clock.unseen_stack =
        waits->sheet.is_blind ? stand_ins->kernel : PMS_NO_STACK;
    return NULL;
}

static uint64_t nominal_period(const struct perf_event_attr *attr)
{
    if (attr->freq)
        return PMS_SECOND / PMS_MAX(attr->sample_freq, 1);
    return pms_event_is_clock(attr) ? attr->sample_period : 0;
}

static struct pms_error *assign_roles(struct pms_waits *waits,
                                      const struct pms_perfdata_header *header)
{
    PMS_TRY(pms_vector_resize(&waits->roles, header->events.count));
    for (size_t i = header->events.count; i--;) {
        const struct perf_event_attr *attr = &header->events.items[i].attr;
        enum pms_event_role role = pms_event_role(header, i);
        waits->roles.items[i] = role;
        waits->switches |= attr->context_switch;
        waits->sheet.is_inherited |= attr->context_switch && attr->inherit;
        waits->sheet.some_switches |= attr->context_switch && !attr->task && !attr->comm &&
                                      attr->config == PERF_COUNT_SW_DUMMY;
        waits->paused |= role == PMS_ROLE_LOOK;
        waits->sheet.ledger.has_switch_stacks |= role == PMS_ROLE_SWITCH;
        waits->doubts.from_perf |= role == PMS_ROLE_PERF_WAIT;
        if (role == PMS_ROLE_EARLY)
            waits->sheet.early_clock.period = nominal_period(attr);
        if (role != PMS_ROLE_TIMED)
            continue;
        waits->timed_event = (uint32_t)i;
        waits->sheet.is_blind = attr->exclude_kernel;
        waits->sheet.period = pms_event_is_clock(attr) ? nominal_period(attr) : 0;
        waits->sheet.is_per_cpu = waits->sheet.period && !attr->inherit && !attr->exclude_kernel;
    }
    waits->paused &= waits->switches;
    waits->sheet.only_running = waits->sheet.ledger.has_sums = waits->doubts.from_perf;
    return NULL;
}

/* Views pass over a dummy event that has no samples. */
static void describe_weighed(struct pms_waits *waits, const struct pms_perfdata_header *header,
                             enum pms_weight weight)
{
    struct perf_event_attr attr = header->events.items[waits->timed_event].attr;
    PMS_FOR_EACH (event, &header->events)
        if (weight == PMS_WEIGH_WALL &&
            (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN || pms_event_packs_waits(event)))
            attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
    waits->weighed[WORKING_EVENT] = (struct pms_recorded_event){
        attr, weight == PMS_WEIGH_WALL ? PMS_WALL_EVENT : PMS_LATENCY_EVENT, WORKING_EVENT};
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_DUMMY;
    waits->weighed[IDLE_EVENT] = (struct pms_recorded_event){attr, PMS_IDLE_EVENT, IDLE_EVENT};
}

struct pms_error *pms_waits_start(struct pms_stream *stream)
{
    const struct pms_perfdata_header *header = &stream->source->header;
    enum pms_weight weight = stream->options.weight;
    struct pms_waits *waits = stream->waits = PMS_NEED(calloc(1, sizeof(*waits)));
    PMS_TRY(assign_roles(waits, header));
    waits->sheet.kinds.comms = &stream->tables.comms;
    if (weight == PMS_WEIGH_WALL && !pms_stream_has_waits(stream))
        return pms_error_new(PMS_ERROR_INVALID, "%s does not say when its threads waited; %s",
                             stream->source->name, pms_remedy(PMS_REMEDY_RECORD_WAITS));
    if (weight == PMS_WEIGH_LATENCY && !waits->switches)
        return pms_error_new(PMS_ERROR_INVALID, "%s does not say how many threads ran at once; %s",
                             stream->source->name, pms_remedy(PMS_REMEDY_RECORD_SWITCHES));
    waits->woken_offset = pms_woken_thread_offset(header);
    stream->source->order.loose = false;
    stream->chain.max_depth = PMS_MAX_FRAMES; /* the frames that tell the state may be dropped */
    describe_weighed(waits, header, weight);
    if (weight != PMS_WEIGH_PERIOD)
        PMS_TRY(pms_vector_resize(&stream->tables.totals, PMS_LENGTH(waits->weighed)));
    return pms_stream_has_waits(stream) ? add_stand_ins(stream, waits) : NULL;
}

void pms_waits_free(struct pms_waits *waits)
{
    if (!waits)
        return;
    pms_vector_release(&waits->roles);
    pms_timesheet_release(&waits->sheet);
    pms_vector_release(&waits->signs);
    pms_map_release(&waits->thread_by_outer_id);
    pms_vector_release(&waits->last_sampled);
    free(waits);
}

const struct pms_perfdata_header *pms_waits_header(const struct pms_stream *stream)
{
    struct pms_waits *waits = stream->waits;
    if (stream->options.weight == PMS_WEIGH_PERIOD)
        return &stream->source->header;
    waits->header = stream->source->header;
    waits->header.events.items = waits->weighed;
    waits->header.events.count = PMS_LENGTH(waits->weighed);
    return &waits->header;
}

struct pms_call_stack pms_stream_whole_stack(const struct pms_stream *stream)
{
    const struct pms_sample *sample = &stream->sample;
    uint32_t depth = stream->waits ? stream->waits->whole_depth : sample->depth;
    return (struct pms_call_stack){depth ? sample->frames : &sample->location, PMS_MAX(depth, 1)};
}

/* Where the kernel hides its addresses, its frames lie in no object. */
static struct pms_wait_stack stack_of(const struct pms_stream *stream)
{
    const struct pms_sample *sample = &stream->sample;
    const uint64_t *ips = sample->depth ? sample->frame_ips : &sample->ip;
    struct pms_wait_stack found = {
        sample->depth ? (struct pms_call_stack){sample->frames, sample->depth}
                      : (struct pms_call_stack){&sample->location, sample->ip != 0}};
    for (; found.kernel_depth < found.stack.depth; found.kernel_depth++) {
        uint32_t dso = stream->tables.locations.items[found.stack.frames[found.kernel_depth]].dso;
        if (dso == PMS_UNKNOWN_ID ? !(ips[found.kernel_depth] >> 63)
                                  : !stream->tables.dsos.items[dso].kernel)
            break;
    }
    return found;
}

static struct pms_error *find_place(struct pms_stream *stream, const char *kernel_function,
                                    struct pms_wait_place *place)
{
    struct pms_wait_stack whole = stack_of(stream);
    struct pms_call_stack stack = whole.stack;
    struct pms_wait_reading reading;
    PMS_TRY(
        pms_wait_read(&stream->waits->signs, &stream->tables, whole, kernel_function, &reading));
    *place = (struct pms_wait_place){stream->waits->sheet.stand_ins.none,
                                     reading.state,
                                     reading.polls,
                                     reading.may_await_work,
                                     reading.rests,
                                     reading.is_guess};
    return stack.depth ? number_stack(stream, stack, reading.skipped, &place->stack) : NULL;
}

static struct pms_error *find_user_stack(struct pms_stream *stream, uint32_t *id)
{
    struct pms_wait_stack whole = stack_of(stream);
    uint32_t depth = whole.stack.depth;
    *id = stream->waits->sheet.stand_ins.none;
    return depth ? number_stack(stream, whole.stack,
                                whole.kernel_depth < depth ? whole.kernel_depth : 0, id)
                 : NULL;
}

static struct pms_error *use_switch(struct pms_stream *stream)
{
    struct pms_wait_place place;
    uint32_t user_stack;
    PMS_TRY(find_place(stream, NULL, &place));
    PMS_TRY(find_user_stack(stream, &user_stack));
    return pms_timesheet_leaving(&stream->waits->sheet, &stream->sample, place, user_stack);
}

static uint32_t raw_word(const struct pms_sample *sample, size_t offset)
{
    uint32_t word;
    memcpy(&word, (const char *)sample->raw + offset, sizeof(word));
    return word;
}

static struct pms_error *use_wake(struct pms_stream *stream)
{
    struct pms_waits *waits = stream->waits;
    const struct pms_sample *sample = &stream->sample;
    if (waits->woken_offset <= TRACE_THREAD ||
        sample->raw_size < waits->woken_offset + sizeof(uint32_t))
        return NULL;
    uint32_t outer_id = raw_word(sample, TRACE_THREAD);
    if (sample->tid > 0 && outer_id != (uint32_t)sample->tid)
        PMS_TRY(pms_map_put(&waits->thread_by_outer_id, outer_id, sample->thread));
    size_t woken = pms_map_get(waits->thread_by_outer_id.count ? &waits->thread_by_outer_id
                                                               : &stream->tasks.thread_by_tid,
                               raw_word(sample, waits->woken_offset));
    if (woken == PMS_NONE)
        return NULL;
    waits->doubts.missed_wakes |= sample->period != 1;
    struct pms_waker waker = {sample->tid, sample->comm};
    bool by_thread = !(((const unsigned char *)sample->raw)[TRACE_FLAGS] & TRACE_IN_INTERRUPT);
    if (by_thread)
        PMS_TRY(find_user_stack(stream, &waker.stack));
    pms_timesheet_wake(&waits->sheet, (uint32_t)woken, by_thread ? &waker : NULL,
                       sample->period == 1);
    return NULL;
}

static struct pms_error *use_look(struct pms_stream *stream)
{
    struct pms_waits *waits = stream->waits;
    const struct pms_sample *sample = &stream->sample;
    struct pms_look look;
    if (sample->raw_size < sizeof(look) || !waits->switches)
        return NULL;
    memcpy(&look, sample->raw, sizeof(look));
    look.function[sizeof(look.function) - 1] = '\0';
    waits->paused &= look.kind != PMS_LOOK_BEGIN;
    if (waits->paused)
        return NULL;
    pms_timesheet_advance(&waits->sheet, sample->time);
    waits->paused = look.kind == PMS_LOOK_END;
    struct pms_early_clock *early = &waits->sheet.early_clock;
    if (look.kind == PMS_LOOK_SPELL_BEGIN && early->period)
        *early = (struct pms_early_clock){early->period, waits->sheet.now, 0, early->unseen_stack};
    if (look.kind == PMS_LOOK_SPELL_END)
        early->spell_end = waits->sheet.now;
    if (look.kind == PMS_LOOK_AWAKE)
        pms_timesheet_awake(&waits->sheet, sample->thread);
    if (look.kind < PMS_LOOK_THREAD || look.kind > PMS_LOOK_POLLS_TIMERS)
        return NULL;
    struct pms_wait_place place;
    PMS_TRY(find_place(stream, look.function, &place));
    if (place.polls && look.kind != PMS_LOOK_THREAD)
        place.state = look.kind == PMS_LOOK_POLLS_FILES ? PMS_STATE_IO : PMS_STATE_SLEEP;
    return pms_timesheet_look(&waits->sheet, sample, place);
}

/* perf dates a long wait by its end, and gives the sums of the others a time beyond all. */
static struct pms_error *use_perf_wait(struct pms_stream *stream)
{
    struct pms_timesheet *sheet = &stream->waits->sheet;
    const struct pms_sample *sample = &stream->sample;
    if (sample->time < UINT64_MAX << 32)
        pms_timesheet_advance(sheet, sample->time);
    struct pms_time_piece piece = {sheet->now - PMS_MIN(sample->period, sheet->now - sheet->begin),
                                   sample->period,
                                   .thread = sample->thread,
                                   .comm = sample->comm,
                                   .cpu = -1,
                                   .is_fixed = true};
    PMS_TRY(find_place(stream, NULL, &piece.place));
    return pms_ledger_add(&sheet->ledger, piece);
}

/* Without switches, a sample of cycles stands for the interval that the frequency aims at. */
static struct pms_error *estimate_running(struct pms_stream *stream, uint64_t *wall)
{
    const struct pms_sample *sample = &stream->sample;
    const struct perf_event_attr *attr = &stream->source->header.events.items[sample->event].attr;
    __auto_type last_sampled = &stream->waits->last_sampled;
    if (sample->thread >= last_sampled->count)
        PMS_TRY(pms_vector_resize(last_sampled, (size_t)sample->thread + 1));
    uint64_t *last = &last_sampled->items[sample->thread];
    *wall = pms_event_is_clock(attr) ? sample->period : nominal_period(attr);
    if (!pms_event_is_clock(attr) && sample->time > *last)
        *wall = PMS_MIN(*wall, sample->time - *last);
    *wall = sample->tid ? *wall : 0;
    *last = sample->time;
    return NULL;
}

static struct pms_error *use_timed(struct pms_stream *stream, struct pms_running_share *share)
{
    if (!stream->waits->switches)
        return estimate_running(stream, &share->wall);
    uint32_t stack;
    PMS_TRY(pms_stream_stack_id(stream, &stack));
    return pms_timesheet_sample(&stream->waits->sheet, &stream->sample, stack, share);
}

static struct pms_error *use_early(struct pms_stream *stream)
{
    uint32_t stack;
    PMS_TRY(pms_stream_stack_id(stream, &stack));
    return pms_timesheet_early_sample(&stream->waits->sheet, &stream->sample, stack);
}

static struct pms_error *use_sample(struct pms_stream *stream, struct pms_running_share *share)
{
    struct pms_waits *waits = stream->waits;
    enum pms_event_role role = waits->roles.items[stream->sample.event];
    if (role == PMS_ROLE_LOOK)
        return use_look(stream);
    if (role == PMS_ROLE_PERF_WAIT)
        return use_perf_wait(stream);
    if (waits->paused || role == PMS_ROLE_NONE)
        return NULL;
    pms_timesheet_advance(&waits->sheet, stream->sample.time);
    if (role == PMS_ROLE_TIMED)
        return use_timed(stream, share);
    if (!waits->switches)
        return NULL;
    if (role == PMS_ROLE_EARLY)
        return use_early(stream);
    return role == PMS_ROLE_SWITCH ? use_switch(stream) : use_wake(stream);
}

/* Gives the sample the form that the options ask for, and filters it. */
static struct pms_error *present(struct pms_stream *stream, struct pms_running_share share,
                                 bool *wanted)
{
    const struct pms_stream_options *options = &stream->options;
    struct pms_sample *sample = &stream->sample;
    stream->waits->whole_depth = sample->depth;
    sample->wall_ns = share.wall;
    sample->parallelism =
        share.elapsed ? (uint32_t)((share.wall + share.elapsed / 2) / share.elapsed) : 0;
    sample->depth =
        stream->shows_chains ? PMS_MIN(sample->depth, options->max_depth ?: UINT32_MAX) : 0;
    if (options->weight != PMS_WEIGH_PERIOD) {
        sample->event = sample->idle ? IDLE_EVENT : WORKING_EVENT;
        sample->period = options->weight == PMS_WEIGH_WALL ? share.wall : share.elapsed;
        *wanted = sample->period;
    } else if (!pms_wants_waits(options) && sample->event == stream->waits->timed_event) {
        sample->period = share.wall;
        *wanted = share.wall && sample->state == PMS_STATE_RUNNING;
    }
    return *wanted ? pms_stream_admit(stream, wanted) : NULL;
}

/* Takes the first part of a piece that lies within the filter's times. Its length may be 0. */
static struct pms_time_piece take_piece(struct pms_stream *stream, struct pms_time_piece *piece)
{
    struct pms_time_piece part = *piece;
    bool divisible = stream->filter.times.count && piece->place.state != PMS_STATE_RUNNING;
    uint64_t end = piece->start + PMS_MIN(piece->length, UINT64_MAX - piece->start);
    uint64_t from = end, to = end;
    PMS_FOR_EACH (range, &stream->filter.times) {
        if (range->last > piece->start && PMS_MAX(range->first, piece->start) < from) {
            from = PMS_MAX(range->first, piece->start);
            to = PMS_MIN(range->last, end);
        }
    }
    if (divisible) {
        part.start = from;
        part.length = to - from;
        piece->start = to;
        piece->length = end - to;
    }
    if (!divisible || !piece->length)
        pms_ledger_drop_first(&stream->waits->sheet.ledger);
    return part;
}

static struct pms_error *present_piece(struct pms_stream *stream, struct pms_time_piece piece,
                                       bool *wanted)
{
    struct pms_waits *waits = stream->waits;
    const struct pms_sampled_thread *thread = &stream->tasks.threads.items[piece.thread];
    struct pms_call_stack stack =
        pms_stream_stack(stream, piece.place.stack == PMS_NO_STACK ? waits->sheet.stand_ins.none
                                                                   : piece.place.stack);
    uint32_t dso = stream->tables.locations.items[stack.frames[0]].dso;
    waits->waker = piece.waker;
    pms_wait_doubts_count(&waits->doubts, &piece);
    stream->sample = (struct pms_sample){
        waits->timed_event,
        stack.frames[0],
        piece.thread,
        piece.comm,
        thread->pid,
        thread->tid,
        piece.cpu,
        stream->tables.dsos.items[dso].kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
        .time = piece.start,
        .period = piece.place.state == PMS_STATE_RUNNING ? 0 : piece.length,
        .depth = stack.depth,
        .frames = stack.frames,
        .frame_ips = waits->no_addresses,
        .state = piece.place.state,
        .grain = piece.grain,
        .idle = piece.idle,
        .waker = piece.has_waker && piece.place.state == PMS_STATE_LOCK ? &waits->waker : NULL,
    };
    *wanted = piece.length;
    return present(stream, (struct pms_running_share){piece.length, piece.elapsed}, wanted);
}

static void keep_recorded(struct pms_stream *stream)
{
    if (!stream->waits->replaced)
        stream->waits->recorded = stream->sample;
    stream->waits->replaced = true;
}

/* `*wanted` tells that the caller gets the sample, or the task event that the stream has. */
static struct pms_error *use_next(struct pms_stream *stream, bool *found, bool *wanted)
{
    struct pms_waits *waits = stream->waits;
    const struct pms_task_event *event = &stream->task_event;
    if (waits->replaced)
        stream->sample = waits->recorded;
    waits->replaced = false;
    bool caller_wants_events = stream->wants_task_event;
    stream->wants_task_event = true;
    struct pms_error *error = pms_stream_next_recorded(stream, found);
    stream->wants_task_event = caller_wants_events;
    PMS_TRY(error);
    if (stream->has_task_event) {
        bool is_switch =
            event->kind == PMS_TASK_SWITCHED_IN || event->kind == PMS_TASK_SWITCHED_OUT;
        *found = true;
        *wanted = stream->has_task_event =
            caller_wants_events && (!is_switch || stream->options.switches) &&
            pms_filter_task_event(&stream->filter, &stream->tables, event);
        if (waits->paused || !waits->switches)
            return NULL;
        pms_timesheet_advance(&waits->sheet, event->time);
        return pms_timesheet_event(&waits->sheet, event);
    }
    if (!*found)
        return NULL;
    struct pms_running_share share = {0};
    size_t index = stream->sample.event;
    PMS_TRY(use_sample(stream, &share));
    *wanted = waits->roles.items[index] != PMS_ROLE_PERF_WAIT &&
              !pms_event_serves_waits(&stream->source->header.events.items[index]);
    keep_recorded(stream);
    return *wanted ? present(stream, share, wanted) : NULL;
}

struct pms_error *pms_waits_next(struct pms_stream *stream, const struct pms_sample **sample)
{
    struct pms_waits *waits = stream->waits;
    *sample = NULL;
    for (bool wanted = false, found; !wanted;) {
        struct pms_time_piece *piece = pms_ledger_first(&waits->sheet.ledger);
        if (piece) {
            keep_recorded(stream);
            PMS_TRY(present_piece(stream, take_piece(stream, piece), &wanted));
            continue;
        }
        PMS_TRY(use_next(stream, &found, &wanted));
        if (found)
            continue;
        if (!stream->source->ended || waits->finished)
            return NULL;
        waits->finished = true;
        PMS_TRY(pms_timesheet_finish(&waits->sheet));
    }
    *sample = stream->has_task_event ? NULL : &stream->sample;
    return NULL;
}

struct pms_error *pms_waits_notes(struct pms_stream *stream, struct pms_strings *notes)
{
    const struct pms_waits *waits = stream->waits;
    const struct pms_recorded_event *timed =
        &stream->source->header.events.items[waits->timed_event];
    PMS_TRY(pms_note_running(&waits->sheet, nominal_period(&timed->attr), &stream->arena, notes));
    if (stream->options.weight == PMS_WEIGH_LATENCY || !pms_wants_waits(&stream->options))
        return NULL;
    return pms_note_waiting(&waits->sheet, &waits->doubts, &stream->tables, &stream->arena, notes);
}
