#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/remedy.h"
#include "sampling/perfdata/reader.h"
#include "sampling/stream/changes.h"
#include "sampling/stream/generated.h"
#include "sampling/stream/state.h"
#include "sampling/stream/wait_events.h"

enum { TURNS_BETWEEN_CLOCK_READS = 64, BYTES_FETCHED_AHEAD = 2048 };
#define PROGRESS_DELAY (400 * PMS_MILLISECOND)
#define PROGRESS_INTERVAL (100 * PMS_MILLISECOND)

static bool follows_switches(const struct pms_stream *stream)
{
    return pms_wants_waits(&stream->options) ||
           (stream->options.brief_threads && stream->source->header.early_samples);
}

static struct pms_error *start(struct pms_stream *stream)
{
    const struct pms_stream_options *options = &stream->options;
    const struct pms_perfdata_header *header = &stream->source->header;
    stream->next_progress = pms_now() + PROGRESS_DELAY;
    if (!header->events.count)
        return pms_error_new(PMS_ERROR_INVALID, "%s describes no event", stream->source->name);
    PMS_TRY(pms_events_name(&stream->source->header, &stream->source->arena));
    stream->source->order.loose = options->any_order;
    /* A count is the difference from the one before it. */
    PMS_FOR_EACH (event, &header->events)
        stream->source->order.loose &= !(event->attr.sample_type & PERF_SAMPLE_READ);
    stream->decoded_event = PMS_NONE;
    stream->tasks.comms = &stream->tables.comms;
    stream->chain.architecture = pms_architecture_named(header->arch);
    stream->chain.max_depth =
        options->max_depth ? PMS_MIN(options->max_depth, PMS_MAX_FRAMES) : PMS_MAX_FRAMES;
    stream->locator = (struct pms_locator){.header = header, .tables = &stream->tables};
    PMS_TRY(pms_locator_init(&stream->locator, options));
    PMS_TRY(pms_filter_parse(&stream->filter, &options->filter, header));
    PMS_TRY(pms_vector_resize(&stream->tables.totals, header->events.count));
    bool hides = !follows_switches(stream) && !options->all_events;
    PMS_FOR_EACH (event, &header->events)
        PMS_TRY(pms_vector_push(&stream->unusual, pms_event_packs_waits(event) ||
                                                      (hides && pms_event_serves_waits(event))));
    if (!follows_switches(stream))
        return NULL;
    PMS_TRY(pms_waits_start(stream));
    pms_stream_set_call_chains(stream, options->call_chains);
    return NULL;
}

struct pms_error *pms_stream_open_source(struct pms_record_source *source,
                                         const struct pms_stream_options *options,
                                         struct pms_stream **out)
{
    PMS_OWNED(pms_record_source_free) struct pms_record_source *owned = source;
    PMS_OWNED(pms_stream_free) struct pms_stream *stream = PMS_NEED(calloc(1, sizeof(*stream)));
    stream->options = *options;
    stream->source = PMS_TAKE(owned);
    stream->own_fd = -1;
    source->name = PMS_NEED(pms_arena_strdup(&stream->arena, source->name));
    PMS_TRY(start(stream));
    *out = PMS_TAKE(stream);
    return NULL;
}

static struct pms_error *open_fd(int fd, const char *name, const struct pms_stream_options *options,
                                 struct pms_stream **out)
{
    PMS_OWNED(pms_record_source_free) struct pms_record_source *source = NULL;
    enum pms_switch_use switches = options->switches || pms_wants_waits(options) ? PMS_ALL_SWITCHES
                                   : options->brief_threads ? PMS_SWITCHES_IF_THREADS_WERE_BRIEF
                                                            : PMS_NO_SWITCHES;
    PMS_TRY(pms_perfdata_open(fd, name, switches, &source));
    PMS_TRY(pms_spe_decode(source, options->spe));
    return pms_stream_open_source(PMS_TAKE(source), options, out);
}

struct pms_error *pms_stream_open_with(const char *path, const struct pms_stream_options *options,
                                       struct pms_stream **out)
{
    if (pms_equal(path, "-"))
        return open_fd(STDIN_FILENO, "standard input", options, out);
    PMS_CLOSED int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return pms_error_system(errno, "cannot open %s", path);
    if (S_ISDIR(status.st_mode))
        return pms_error_new(PMS_ERROR_UNSUPPORTED,
                             "%s is a folder; if `perf record --threads` wrote it, join it with "
                             "`perf inject -i FOLDER -o - >FILE`",
                             path);
    /* A recording names the files that are then opened and parsed. */
    if (!options->force && status.st_uid && status.st_uid != geteuid())
        return pms_error_new(PMS_ERROR_PERMISSION,
                             "%s belongs to neither you nor root; %s reads it anyway", path,
                             pms_remedy(PMS_REMEDY_FORCE));
    PMS_TRY(open_fd(fd, path, options, out));
    (*out)->own_fd = fd;
    fd = -1;
    return NULL;
}

void pms_stream_free(struct pms_stream *stream)
{
    if (!stream)
        return;
    pms_waits_free(stream->waits);
    pms_filter_release(&stream->filter);
    pms_locator_release(&stream->locator);
    pms_tasks_release(&stream->tasks);
    pms_record_source_free(stream->source);
    pms_stack_numbers_release(&stream->stacks);
    pms_deferred_release(&stream->deferred);
    pms_vector_release(&stream->tables.locations);
    pms_vector_release(&stream->tables.functions);
    pms_vector_release(&stream->tables.dsos);
    pms_vector_release(&stream->tables.comms);
    pms_vector_release(&stream->tables.totals);
    pms_map_release(&stream->count_by_id);
    pms_vector_release(&stream->counts);
    pms_vector_release(&stream->unusual);
    pms_vector_release(&stream->notes);
    pms_arena_release(&stream->arena);
    pms_close(&stream->own_fd);
    free(stream);
}

const struct pms_perfdata_header *pms_stream_header(const struct pms_stream *stream)
{
    return stream->waits ? pms_waits_header(stream) : &stream->source->header;
}

const struct pms_stream_tables *pms_stream_tables(const struct pms_stream *stream)
{
    return &stream->tables;
}

bool pms_stream_has_waits(const struct pms_stream *stream)
{
    PMS_FOR_EACH (event, &stream->source->header.events)
        if (event->attr.context_switch || pms_event_is_perf_wait(event))
            return true;
    return false;
}

void pms_stream_set_call_chains(struct pms_stream *stream, bool call_chains)
{
    stream->shows_chains = call_chains;
    stream->options.call_chains = call_chains || (stream->waits && pms_stream_has_waits(stream));
}

static void report_progress(struct pms_stream *stream)
{
    uint64_t now = pms_now();
    if (!stream->options.progress || now < stream->next_progress ||
        !stream->source->methods->fraction)
        return;
    double fraction = stream->source->methods->fraction(stream->source);
    if (fraction < 0)
        return;
    stream->options.progress(stream->options.context, fraction);
    stream->next_progress = now + PROGRESS_INTERVAL;
    stream->progress_shown = true;
}

static struct pms_error *finish(struct pms_stream *stream)
{
    if (stream->progress_shown)
        stream->options.progress(stream->options.context, 1);
    stream->progress_shown = false;
    return pms_stream_conclude(stream);
}

static void note_damage(struct pms_stream *stream, const unsigned char *record, const char *what)
{
    pms_record_source_note_damage(stream->source, pms_order_offset(&stream->source->order, record),
                                  what);
}

static __attribute__((noinline)) bool change_event(struct pms_stream *stream,
                                                   const unsigned char *record, size_t event)
{
    static const struct pms_sample blank = {.pid = -1, .tid = -1, .cpu = -1};
    if (event == PMS_NONE) {
        note_damage(stream, record, "a sample belongs to no event");
        return false;
    }
    const struct perf_event_attr *attr = &stream->source->header.events.items[event].attr;
    if (!stream->attr || stream->attr->sample_type != attr->sample_type) {
        stream->sample = blank;
        stream->extras = (struct pms_sample_extras){0};
    }
    stream->sample.period = attr->freq ? 1 : PMS_MAX(attr->sample_period, 1);
    stream->attr = attr;
    stream->decoded_event = event;
    stream->chain.is_incidental =
        attr->type == PERF_TYPE_TRACEPOINT &&
        pms_event_serves_waits(&stream->source->header.events.items[event]);
    stream->is_unusual = stream->unusual.items[event];
    return true;
}

static __attribute__((noinline)) bool decode_unusual(struct pms_stream *stream,
                                                     const unsigned char *record)
{
    stream->extras.value_count = 0;
    if (!pms_event_packs_waits(&stream->source->header.events.items[stream->decoded_event]))
        return false;
    if (pms_packed_wait_decode(&stream->sample, &stream->extras))
        return true;
    note_damage(stream, record, "a wait is shorter than its fields");
    return false;
}

static inline __attribute__((always_inline)) bool decode(struct pms_stream *stream,
                                                         const unsigned char *record)
{
    /* Records wait for their turn long enough to leave the caches. */
    pms_prefetch((const void *)((uintptr_t)record + BYTES_FETCHED_AHEAD));
    size_t event = pms_record_event(&stream->source->index, record);
    if ((event != stream->decoded_event || event == PMS_NONE) &&
        !change_event(stream, record, event))
        return false;
    stream->sample.event = (uint32_t)event;
    stream->resolved = stream->chained = false;
    if (pms_sample_decode(stream->attr, record, &stream->sample, &stream->extras, &stream->room))
        return !PMS_UNLIKELY(stream->is_unusual) || decode_unusual(stream, record);
    stream->extras.value_count = 0;
    note_damage(stream, record, "a sample is shorter than its fields");
    return false;
}

/* False where the record is damaged, which is noted once the record is applied. */
static bool decode_trailer(struct pms_stream *stream, const unsigned char *record)
{
    return pms_trailer_decode(stream->source, record, &stream->task_event);
}

static struct pms_error *find_task(struct pms_stream *stream)
{
    struct pms_task_event *event = &stream->task_event;
    PMS_TRY(pms_tasks_find(&stream->tasks, event->pid, event->tid, &event->thread));
    event->comm = stream->tasks.threads.items[event->thread].comm;
    stream->has_task_event =
        stream->waits || pms_filter_task_event(&stream->filter, &stream->tables, event);
    return NULL;
}

static struct pms_error *notice_jit_dump(struct pms_stream *stream, const unsigned char *record)
{
    uint32_t type = pms_record_header(record).type;
    struct pms_map_record map;
    if ((type != PERF_RECORD_MMAP && type != PERF_RECORD_MMAP2) ||
        !pms_map_record_decode(record, &map) || !pms_is_jit_dump(map.mapping.path))
        return NULL;
    return pms_symbols_add_jit_dump(stream->locator.symbols, map.mapping.pid, map.mapping.path,
                                    decode_trailer(stream, record) ? stream->task_event.time : 0);
}

static struct pms_error *refine(struct pms_stream *stream, uint32_t *locations, size_t count)
{
    if (!stream->locator.has_generated || stream->options.no_symbols)
        return NULL;
    return pms_locator_refine(&stream->locator, &stream->tasks, &stream->sample, locations, count);
}

static struct pms_error *use_change(struct pms_stream *stream, const unsigned char *record)
{
    const struct pms_task_event *event = &stream->task_event;
    bool whole = true;
    if (pms_record_header(record).type == PMS_RECORD_CALLCHAIN_DEFERRED) {
        if (decode_trailer(stream, record))
            PMS_TRY(pms_deferred_complete(&stream->deferred, event->tid, record, &whole));
    } else {
        bool of_task = (stream->wants_task_event || stream->deferred.waiting_bytes) &&
                       decode_trailer(stream, record) &&
                       pms_task_event_decode(record, &stream->task_event);
        bool exits = of_task && event->kind == PMS_TASK_EXITED;
        /* The stack that these samples wait for is gone, and their name and maps are about to be.
         */
        if (exits || (of_task && event->kind == PMS_TASK_EXECUTED))
            PMS_TRY(pms_deferred_give_up(&stream->deferred, event->tid));
        if (pms_deferred_has_released(&stream->deferred)) {
            stream->postponed = record;
            return NULL;
        }
        if (exits && stream->wants_task_event)
            PMS_TRY(find_task(stream));
        PMS_TRY(notice_jit_dump(stream, record));
        uint32_t type = pms_record_header(record).type;
        if (stream->watcher.see && type == PERF_RECORD_EXIT)
            PMS_TRY(pms_stream_show_record(stream, record));
        PMS_TRY(pms_change_apply(&stream->tasks, &stream->locator, record, &whole));
        if (type == PERF_RECORD_LOST)
            whole = pms_record_source_count(stream->source, record);
        if (stream->watcher.see && type != PERF_RECORD_EXIT && whole)
            PMS_TRY(pms_stream_show_record(stream, record));
        if (of_task && !exits && whole && stream->wants_task_event)
            PMS_TRY(find_task(stream));
    }
    if (!whole)
        note_damage(stream, record, "a record is shorter than its contents");
    return NULL;
}

/* `*record` is NULL when the source has nothing. */
static struct pms_error *next_record(struct pms_stream *stream, const unsigned char **record)
{
    if (PMS_UNLIKELY(stream->postponed)) {
        *record = PMS_TAKE(stream->postponed);
        return NULL;
    }
    PMS_TRY(pms_record_source_next(stream->source, record));
    if (PMS_UNLIKELY(++stream->turns % TURNS_BETWEEN_CLOCK_READS == 0))
        report_progress(stream);
    return NULL;
}

static bool is_deferred(const struct pms_stream *stream)
{
    return stream->options.call_chains && PMS_UNLIKELY(pms_chain_is_deferred(&stream->extras));
}

static struct pms_error *hold(struct pms_stream *stream, const unsigned char *record)
{
    stream->has_deferred = true;
    stream->extras.value_count = 0;
    return pms_deferred_hold(&stream->deferred, stream->sample.tid, record);
}

/* Reads up to the next whole sample or wanted task event, applying the changes on the way. */
static __attribute__((noinline)) struct pms_error *read_on(struct pms_stream *stream, bool *found)
{
    struct pms_deferred *deferred = &stream->deferred;
    *found = false;
    while (!*found && !stream->has_task_event) {
        bool released = pms_deferred_has_released(deferred);
        const unsigned char *record;
        if (PMS_UNLIKELY(released))
            record = pms_deferred_take(deferred);
        else
            PMS_TRY(next_record(stream, &record));
        if (PMS_UNLIKELY(!record)) {
            if (!stream->source->ended || !deferred->waiting_bytes)
                return NULL;
            PMS_TRY(pms_deferred_give_up_all(deferred));
        } else if (PMS_UNLIKELY(pms_record_header(record).type != PERF_RECORD_SAMPLE)) {
            PMS_TRY(use_change(stream, record));
        } else if ((*found = decode(stream, record)) && is_deferred(stream)) {
            *found = released;
            if (released)
                pms_deferred_join(deferred, &stream->extras);
            else
                PMS_TRY(hold(stream, record));
        }
    }
    return NULL;
}

/* Nearly every sample follows the one before it in the same run. */
static inline __attribute__((always_inline)) struct pms_error *
read_sample(struct pms_stream *stream, bool *found)
{
    struct pms_order *order = &stream->source->order;
    if (order->current == &order->samples && pms_order_goes_on(order) && !stream->has_deferred) {
        const unsigned char *record = pms_order_take(order);
        if (decode(stream, record)) {
            *found = !is_deferred(stream);
            if (*found)
                return NULL;
            PMS_TRY(hold(stream, record));
        }
    }
    bool later; /* keeps the caller's flag in a register */
    PMS_TRY(read_on(stream, &later));
    *found = later;
    return NULL;
}

/* Makes the sample that of the next count it carries, with what that has counted since last. */
static struct pms_error *take_value(struct pms_stream *stream, bool *counted)
{
    struct pms_sample_extras *extras = &stream->extras;
    const unsigned char *value = extras->values;
    extras->values += extras->value_size;
    *counted = !--extras->value_count;
    if (!extras->value_id_offset)
        return NULL;
    uint64_t count = pms_load_u64(value), id = pms_load_u64(value + extras->value_id_offset);
    size_t event = pms_map_get(&stream->source->index.by_id, id);
    *counted = false;
    if (event == PMS_NONE)
        return NULL;
    /* Inherited events have one id, and count apart in each thread. */
    if (stream->source->header.events.items[event].attr.inherit)
        id ^= (uint64_t)stream->sample.tid << 40;
    size_t slot = pms_map_get(&stream->count_by_id, id);
    if (slot == PMS_NONE) {
        slot = stream->counts.count;
        PMS_TRY(pms_vector_push(&stream->counts, 0));
        PMS_TRY(pms_map_put(&stream->count_by_id, id, slot));
    }
    uint64_t last = stream->counts.items[slot];
    stream->counts.items[slot] = count;
    stream->sample.event = (uint32_t)event;
    /* A count that fell belongs to a new thread with an old tid. */
    stream->sample.period = count >= last ? count - last : count;
    *counted = stream->sample.period;
    return NULL;
}

static inline __attribute__((always_inline)) struct pms_error *resolve(struct pms_stream *stream)
{
    struct pms_sample *sample = &stream->sample;
    if (PMS_UNLIKELY(sample->pid == PMS_PID_OF_THREAD))
        sample->pid = pms_tasks_pid_of(&stream->tasks, sample->tid);
    PMS_TRY(pms_tasks_find(&stream->tasks, sample->pid, sample->tid, &sample->thread));
    sample->comm = stream->tasks.threads.items[sample->thread].comm;
    const struct pms_process *process = pms_tasks_process(&stream->tasks, sample->thread);
    if (stream->tables.locations.count > PMS_MANY_LOCATIONS && stream->source->order.current)
        sample->coming = pms_look_ahead(&stream->lookahead, &stream->source->order, stream->attr,
                                        &stream->locator, process);
    struct pms_maps *maps =
        pms_locator_maps(&stream->locator, process, sample->misc & PERF_RECORD_MISC_CPUMODE_MASK);
    stream->resolved = true;
    PMS_TRY(pms_locate(&stream->locator, maps, sample->ip, false, &sample->location));
    return refine(stream, &sample->location, 1);
}

/* Counts the sample, and works out as much as it takes to know whether it is wanted. */
static inline __attribute__((always_inline)) struct pms_error *admit(struct pms_stream *stream,
                                                                     bool *wanted)
{
    struct pms_sample *sample = &stream->sample;
    *wanted = !stream->filter.by_span || pms_filter_spans(&stream->filter, sample);
    if (!*wanted)
        return NULL;
    struct pms_event_totals *totals = &stream->tables.totals.items[sample->event];
    totals->samples++;
    totals->period += sample->period;
    totals->branches += sample->branch_count;
    if (!stream->resolved)
        PMS_TRY(resolve(stream));
    if (stream->locator.counts_samples)
        stream->locator.dsos.items[stream->tables.locations.items[sample->location].dso].samples++;
    if (stream->filter.by_name)
        PMS_TRY(pms_filter_names(&stream->filter, &stream->tables, sample, wanted));
    return NULL;
}

struct pms_error *pms_stream_admit(struct pms_stream *stream, bool *wanted)
{
    const struct pms_sample *sample = &stream->sample;
    stream->resolved = true;
    PMS_TRY(admit(stream, wanted));
    /* An event's totals, and the shares in notes, are those of its own samples. */
    if (stream->options.weight == PMS_WEIGH_PERIOD &&
        (sample->state != PMS_STATE_RUNNING || !sample->period) &&
        pms_filter_spans(&stream->filter, sample)) {
        stream->tables.totals.items[sample->event].samples--;
        stream->tables.totals.items[sample->event].period -= sample->period;
        stream->locator.dsos.items[stream->tables.locations.items[sample->location].dso].samples -=
            stream->locator.counts_samples;
    }
    return NULL;
}

static inline __attribute__((always_inline)) struct pms_error *
next_sample(struct pms_stream *stream, bool filtered, const struct pms_sample **sample)
{
    *sample = NULL;
    for (bool wanted = false; !wanted;) {
        wanted = true;
        if (!stream->extras.value_count) {
            PMS_TRY(read_sample(stream, &wanted));
            if (!wanted)
                return stream->has_task_event ? NULL : finish(stream);
        }
        if (PMS_UNLIKELY(stream->extras.value_count))
            PMS_TRY(take_value(stream, &wanted));
        if (wanted)
            PMS_TRY(filtered ? admit(stream, &wanted) : resolve(stream));
    }
    if (stream->options.call_chains && !stream->chained) {
        stream->chained = true;
        PMS_TRY(pms_chain_build(&stream->chain, &stream->locator, stream->attr,
                                pms_tasks_process(&stream->tasks, stream->sample.thread),
                                &stream->extras, &stream->sample));
        PMS_TRY(refine(stream, stream->chain.frames, stream->sample.depth));
    }
    *sample = &stream->sample;
    return NULL;
}

struct pms_error *pms_stream_next_recorded(struct pms_stream *stream, bool *found)
{
    const struct pms_sample *sample;
    PMS_TRY(next_sample(stream, false, &sample));
    *found = sample;
    return NULL;
}

struct pms_error *pms_stream_next(struct pms_stream *stream, const struct pms_sample **sample)
{
    return PMS_UNLIKELY(stream->waits) ? pms_waits_next(stream, sample)
                                       : next_sample(stream, true, sample);
}

struct pms_error *pms_stream_next_item(struct pms_stream *stream, struct pms_stream_item *item)
{
    stream->wants_task_event = true;
    struct pms_error *error = pms_stream_next(stream, &item->sample);
    item->task_event = stream->has_task_event ? &stream->task_event : NULL;
    stream->wants_task_event = stream->has_task_event = false;
    return error;
}

bool pms_stream_ended(const struct pms_stream *stream)
{
    return stream->source->ended;
}

struct pms_error *pms_stream_stack_id(struct pms_stream *stream, uint32_t *id)
{
    const struct pms_sample *sample = &stream->sample;
    return pms_stack_number(&stream->stacks, sample->depth ? sample->frames : &sample->location,
                            PMS_MAX(sample->depth, 1), id);
}

struct pms_call_stack pms_stream_stack(const struct pms_stream *stream, uint32_t id)
{
    struct pms_stack_key *key = stream->stacks.keys.items[id];
    return (struct pms_call_stack){pms_stack_locations(key), key->depth};
}

struct pms_error *pms_stream_locate(struct pms_stream *stream, uint64_t ip, uint32_t *location)
{
    struct pms_locator *locator = &stream->locator;
    unsigned mode =
        pms_locator_in_kernel(locator, ip) ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    const struct pms_process *process = pms_tasks_process(&stream->tasks, stream->sample.thread);
    PMS_TRY(pms_locate(locator, pms_locator_maps(locator, process, mode), ip, false, location));
    return refine(stream, location, 1);
}

struct pms_error *pms_stream_locate_data(struct pms_stream *stream, struct pms_datum *datum)
{
    return pms_locate_data(&stream->locator,
                           pms_tasks_process(&stream->tasks, stream->sample.thread),
                           stream->sample.address, datum);
}
