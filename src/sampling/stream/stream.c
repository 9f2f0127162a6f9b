#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "sampling/stream/changes.h"
#include "sampling/stream/state.h"

enum { RECORDS_BETWEEN_CLOCK_READS = 1024, BYTES_FETCHED_AHEAD = 2048 };
#define PROGRESS_DELAY (400 * PMS_MILLISECOND)
#define PROGRESS_INTERVAL (100 * PMS_MILLISECOND)

static struct pms_error *start(struct pms_stream *stream, int fd, const char *name)
{
    const struct pms_stream_options *options = &stream->options;
    const struct pms_perfdata_header *header = &stream->reader.header;
    stream->next_progress = pms_now() + PROGRESS_DELAY;
    PMS_TRY(pms_perfdata_open(&stream->reader, fd, name));
    stream->reader.order.loose = options->any_order;
    /* A count is the difference from the one before it. */
    PMS_FOR_EACH (event, &header->events)
        stream->reader.order.loose &= !(event->attr.sample_type & PERF_SAMPLE_READ);
    stream->decoded_event = PMS_NONE;
    stream->tasks.comms = &stream->tables.comms;
    stream->chain.architecture = pms_architecture_named(header->arch);
    stream->chain.max_depth =
        options->max_depth ? PMS_MIN(options->max_depth, PMS_MAX_FRAMES) : PMS_MAX_FRAMES;
    stream->locator = (struct pms_locator){.header = header, .tables = &stream->tables};
    PMS_TRY(pms_locator_init(&stream->locator, options));
    PMS_TRY(pms_filter_parse(&stream->filter, &options->filter, header));
    return pms_vector_resize(&stream->tables.totals, header->events.count);
}

struct pms_error *pms_stream_open_fd(int fd, const char *name,
                                     const struct pms_stream_options *options,
                                     struct pms_stream **out)
{
    PMS_OWNED(pms_stream_free) struct pms_stream *stream = PMS_NEED(calloc(1, sizeof(*stream)));
    stream->options = *options;
    stream->own_fd = stream->reader.spool = -1;
    PMS_TRY(start(stream, fd, PMS_NEED(pms_arena_strdup(&stream->arena, name))));
    *out = PMS_TAKE(stream);
    return NULL;
}

struct pms_error *pms_stream_open(const char *path, const struct pms_stream_options *options,
                                  struct pms_stream **out)
{
    if (pms_equal(path, "-"))
        return pms_stream_open_fd(STDIN_FILENO, "standard input", options, out);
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
                             "%s belongs to neither you nor root; -f reads it anyway", path);
    PMS_TRY(pms_stream_open_fd(fd, path, options, out));
    (*out)->own_fd = fd;
    fd = -1;
    return NULL;
}

void pms_stream_free(struct pms_stream *stream)
{
    if (!stream)
        return;
    pms_filter_release(&stream->filter);
    pms_locator_release(&stream->locator);
    pms_tasks_release(&stream->tasks);
    pms_perfdata_release(&stream->reader);
    pms_vector_release(&stream->tables.locations);
    pms_vector_release(&stream->tables.functions);
    pms_vector_release(&stream->tables.dsos);
    pms_vector_release(&stream->tables.comms);
    pms_vector_release(&stream->tables.totals);
    pms_map_release(&stream->count_by_id);
    pms_vector_release(&stream->counts);
    pms_arena_release(&stream->arena);
    pms_close(&stream->own_fd);
    free(stream);
}

const struct pms_perfdata_header *pms_stream_header(const struct pms_stream *stream)
{
    return &stream->reader.header;
}

const struct pms_stream_tables *pms_stream_tables(const struct pms_stream *stream)
{
    return &stream->tables;
}

void pms_stream_set_call_chains(struct pms_stream *stream, bool call_chains)
{
    stream->options.call_chains = call_chains;
}

static void report_progress(struct pms_stream *stream)
{
    uint64_t now = pms_now();
    if (!stream->options.progress || now < stream->next_progress || !stream->reader.file_size)
        return;
    stream->options.progress(stream->options.context, pms_perfdata_fraction(&stream->reader));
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
    pms_perfdata_note_damage(&stream->reader, pms_order_offset(&stream->reader.order, record),
                             what);
}

static bool decode(struct pms_stream *stream, const unsigned char *record)
{
    size_t event = pms_record_event(&stream->reader.index, record);
    if (PMS_UNLIKELY(event == PMS_NONE)) {
        note_damage(stream, record, "a sample belongs to no event");
        return false;
    }
    const struct perf_event_attr *attr = &stream->reader.header.events.items[event].attr;
    if (event != stream->decoded_event) {
        static const struct pms_sample blank = {.pid = -1, .tid = -1, .cpu = -1};
        stream->sample = blank;
        stream->sample.period = attr->freq ? 1 : PMS_MAX(attr->sample_period, 1);
        stream->extras = (struct pms_sample_extras){0};
        stream->decoded_event = event;
    }
    stream->sample.event = (uint32_t)event;
    stream->resolved = stream->chained = false;
    if (pms_sample_decode(attr, record, &stream->sample, &stream->extras, &stream->room))
        return true;
    stream->extras.value_count = 0;
    note_damage(stream, record, "a sample is shorter than its fields");
    return false;
}

/* Reads up to the next whole sample, applying the changes on the way. */
static struct pms_error *read_sample(struct pms_stream *stream, bool *found)
{
    for (const unsigned char *record;;) {
        PMS_TRY(pms_perfdata_next(&stream->reader, &record));
        *found = record;
        if (PMS_UNLIKELY(++stream->records % RECORDS_BETWEEN_CLOCK_READS == 0))
            report_progress(stream);
        if (!record)
            return NULL;
        /* Records wait for their turn long enough to leave the caches. */
        pms_prefetch((const void *)((uintptr_t)record + BYTES_FETCHED_AHEAD));
        if (pms_record_header(record).type == PERF_RECORD_SAMPLE) {
            if (decode(stream, record))
                return NULL;
            continue;
        }
        bool whole;
        PMS_TRY(pms_change_apply(&stream->tasks, &stream->locator, record, &whole));
        if (!whole)
            note_damage(stream, record, "a record is shorter than its contents");
    }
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
    size_t event = pms_map_get(&stream->reader.index.by_id, id);
    *counted = false;
    if (event == PMS_NONE)
        return NULL;
    /* Inherited events have one id, and count apart in each thread. */
    if (stream->reader.header.events.items[event].attr.inherit)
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

static struct pms_error *resolve(struct pms_stream *stream)
{
    struct pms_sample *sample = &stream->sample;
    PMS_TRY(pms_tasks_find(&stream->tasks, sample->pid, sample->tid, &sample->thread));
    sample->comm = stream->tasks.threads.items[sample->thread].comm;
    const struct pms_process *process = pms_tasks_process(&stream->tasks, sample->thread);
    if (stream->tables.locations.count > PMS_MANY_LOCATIONS)
        sample->coming =
            pms_look_ahead(&stream->lookahead, &stream->reader.order,
                           &stream->reader.header.events.items[stream->decoded_event].attr,
                           &stream->locator, process);
    struct pms_maps *maps =
        pms_locator_maps(&stream->locator, process, sample->misc & PERF_RECORD_MISC_CPUMODE_MASK);
    stream->resolved = true;
    return pms_locate(&stream->locator, maps, sample->ip, false, &sample->location);
}

/* Counts the sample, and works out as much as it takes to know whether it is wanted. */
static struct pms_error *admit(struct pms_stream *stream, bool *wanted)
{
    struct pms_sample *sample = &stream->sample;
    *wanted = !stream->filter.by_span || pms_filter_spans(&stream->filter, sample);
    if (!*wanted)
        return NULL;
    struct pms_event_totals *totals = &stream->tables.totals.items[sample->event];
    totals->samples++;
    totals->period += sample->period;
    if (!stream->resolved)
        PMS_TRY(resolve(stream));
    if (stream->filter.by_name)
        PMS_TRY(pms_filter_names(&stream->filter, &stream->tables, sample, wanted));
    return NULL;
}

struct pms_error *pms_stream_next(struct pms_stream *stream, const struct pms_sample **sample)
{
    *sample = NULL;
    for (bool wanted = false; !wanted;) {
        wanted = true;
        if (!stream->extras.value_count) {
            PMS_TRY(read_sample(stream, &wanted));
            if (!wanted)
                return finish(stream);
        }
        if (PMS_UNLIKELY(stream->extras.value_count))
            PMS_TRY(take_value(stream, &wanted));
        if (wanted)
            PMS_TRY(admit(stream, &wanted));
    }
    if (stream->options.call_chains && !stream->chained) {
        stream->chained = true;
        PMS_TRY(pms_chain_build(&stream->chain, &stream->locator,
                                &stream->reader.header.events.items[stream->decoded_event].attr,
                                pms_tasks_process(&stream->tasks, stream->sample.thread),
                                &stream->extras, &stream->sample));
    }
    *sample = &stream->sample;
    return NULL;
}

struct pms_error *pms_stream_locate(struct pms_stream *stream, uint64_t ip, uint32_t *location)
{
    struct pms_locator *locator = &stream->locator;
    unsigned mode =
        pms_locator_in_kernel(locator, ip) ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    const struct pms_process *process = pms_tasks_process(&stream->tasks, stream->sample.thread);
    return pms_locate(locator, pms_locator_maps(locator, process, mode), ip, false, location);
}

struct pms_error *pms_stream_locate_data(struct pms_stream *stream, struct pms_datum *datum)
{
    return pms_locate_data(&stream->locator,
                           pms_tasks_process(&stream->tasks, stream->sample.thread),
                           stream->sample.address, datum);
}
