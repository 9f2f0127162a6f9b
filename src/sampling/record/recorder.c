#include "sampling/record/recorder.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/parse.h"
#include "sampling/perfdata/writer.h"
#include "sampling/record/open.h"
#include "sampling/record/side_band.h"

enum {
    USUAL_RING = 512 << 10, /* what the kernel lets every user lock for each CPU */
    BUSY_RING = 8 << 20,
    SMALLEST_RING = 128 << 10, /* holds the largest record */
    ALL_BUSY_RINGS = 128 << 20,
    BUSY_FREQUENCY = 20000,
    LONGEST_WAIT_MS = 200, /* bounds what a killed recorder takes with it */
};

struct pms_recorder {
    struct pms_selection *selection;
    struct pms_recorder_options options;
    struct pms_opened opened;
    struct pms_record_sink *sink;
    struct pms_writer writer; /* the sink, unless the options have another */
    struct pms_binaries binaries;
    struct pms_side_band side_band;
    struct pms_recorder_totals totals;
    uint64_t first_time, last_time;
    bool kernel_visible, kernel_sampled, ring_was_full;
    bool round_had_records;
    uint64_t unwrapped[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

static bool is_busy(const struct pms_recorder *recorder)
{
    bool busy = recorder->options.compression || recorder->selection->sampling.period;
    PMS_FOR_EACH (sampler, &recorder->selection->samplers) {
        const struct perf_event_attr *attr = &sampler->attr.fields;
        busy |= attr->sample_type & (PERF_SAMPLE_STACK_USER | PERF_SAMPLE_RAW) ||
                (attr->freq && attr->sample_freq >= BUSY_FREQUENCY);
    }
    return busy;
}

/* Large or frequent samples get more room, and no later a wake-up, so that a slow write loses none.
 */
static struct pms_error *open_events(struct pms_recorder *recorder)
{
    const struct pms_recorder_options *options = &recorder->options;
    struct pms_rings *rings = &recorder->opened.rings;
    bool enlarged = !options->ring_size && is_busy(recorder);
    PMS_FOR_EACH (sampler, &recorder->selection->samplers) {
        sampler->attr.fields.watermark = enlarged;
        sampler->attr.fields.wakeup_watermark = enlarged ? USUAL_RING / 2 : 0;
    }
    PMS_TRY(pms_open_selection(recorder->selection, options->target, options->delayed,
                               &recorder->opened));
    if (!enlarged)
        return pms_rings_map(rings, options->ring_size ?: USUAL_RING,
                             options->ring_size ?: SMALLEST_RING);
    size_t size = BUSY_RING;
    while (size > USUAL_RING && size * rings->rings.count > ALL_BUSY_RINGS)
        size /= 2;
    return pms_rings_map(rings, size, USUAL_RING);
}

static struct pms_error *flush_side_band(struct pms_recorder *recorder)
{
    struct pms_text *out = &recorder->side_band.out;
    PMS_TRY(pms_text_check(out));
    struct iovec piece = {out->bytes, out->length};
    out->length = 0;
    return recorder->sink->append(recorder->sink, &piece, 1);
}

struct pms_error *pms_recorder_open(struct pms_selection *selection,
                                    const struct pms_recorder_options *options,
                                    struct pms_recorder **opened)
{
    PMS_OWNED(pms_recorder_free)
    struct pms_recorder *recorder = PMS_NEED(calloc(1, sizeof(*recorder)));
    recorder->selection = selection;
    recorder->options = *options;
    PMS_TRY(open_events(recorder));
    if (recorder->opened.watched.threads.count && !options->no_build_ids && !options->no_cache)
        recorder->binaries.holds_left = PMS_MOST_HELD_FILES;
    recorder->side_band = (struct pms_side_band){
        &selection->samplers.items[recorder->opened.tracker], &recorder->binaries,
        .id = selection->samplers.items[0].ids.items[0]};

    recorder->sink = options->sink ?: &recorder->writer.sink;
    if (!options->sink)
        PMS_TRY(pms_writer_open(&recorder->writer, options->path, options->compression));
    PMS_SCOPED(pms_preamble_release) struct pms_preamble preamble = {0};
    PMS_TRY(
        pms_preamble_describe(&preamble, selection, options->command_line, recorder->sink->pipe));
    PMS_TRY(recorder->sink->begin(recorder->sink, &preamble));
    *opened = PMS_TAKE(recorder);
    return NULL;
}

static struct pms_error *describe_process(struct pms_recorder *recorder, pid_t pid)
{
    PMS_TRY(pms_side_band_process(&recorder->side_band, pid));
    return recorder->side_band.out.length > USUAL_RING ? flush_side_band(recorder) : NULL;
}

static struct pms_error *describe_tasks(struct pms_recorder *recorder)
{
    const struct pms_watched *watched = &recorder->opened.watched;
    pid_t child = recorder->options.target->child;
    if (child) {
        pms_side_band_name(&recorder->side_band, child, child, recorder->options.child_name);
        return NULL;
    }
    PMS_FOR_EACH (thread, &watched->threads)
        if (thread == watched->threads.items || thread->process != thread[-1].process)
            PMS_TRY(describe_process(recorder, thread->process));
    if (watched->threads.count)
        return NULL;
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    PMS_SCOPED(pms_vector_release) struct pms_strings names = {0};
    PMS_TRY(pms_folder_list(&arena, AT_FDCWD, "/proc", &names));
    uint64_t pid;
    PMS_FOR_EACH (name, &names)
        if (pms_parse_unsigned(*name, &pid))
            PMS_TRY(describe_process(recorder, (pid_t)pid));
    return NULL;
}

struct pms_error *pms_recorder_start(struct pms_recorder *recorder)
{
    bool waits_for_exec = recorder->options.target->child;
    PMS_TRY(pms_side_band_kernel(&recorder->side_band, &recorder->kernel_visible));
    /* Tracking comes first, so that no mapping falls between reading /proc and the kernel's word.
     */
    if (!waits_for_exec)
        PMS_TRY(pms_opened_enable(&recorder->opened, recorder->selection, recorder->opened.tracker,
                                  true));
    if (recorder->kernel_visible && !recorder->options.no_bpf)
        pms_side_band_bpf(&recorder->side_band);
    PMS_TRY(describe_tasks(recorder));
    PMS_TRY(flush_side_band(recorder));
    PMS_TRY(recorder->sink->end_round(recorder->sink));
    return waits_for_exec || recorder->options.delayed ? NULL : pms_recorder_enable(recorder);
}

struct pms_error *pms_recorder_enable(struct pms_recorder *recorder)
{
    return pms_opened_enable(&recorder->opened, recorder->selection, PMS_NONE, true);
}

struct pms_error *pms_recorder_publish(struct pms_recorder *recorder)
{
    return pms_writer_publish(&recorder->writer);
}

static struct pms_error *notice_mapping(struct pms_recorder *recorder,
                                        const struct perf_event_header *record)
{
    const struct pms_mmap_body *body = (const void *)(record + 1);
    struct pms_binary binary = {(const char *)(body + 1), .pid = body->pid};
    if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
        binary.id = pms_build_id_from(body->build_id.bytes, body->build_id.size);
    else
        binary.inode = body->file.inode;
    return body->protection & PROT_EXEC ? pms_binaries_add(&recorder->binaries, binary, NULL)
                                        : NULL;
}

static struct pms_error *notice(struct pms_recorder *recorder,
                                const struct perf_event_header *record)
{
    const uint64_t *words = (const uint64_t *)(record + 1);
    struct pms_recorder_totals *totals = &recorder->totals;
    if (record->type == PERF_RECORD_SAMPLE) {
        /* The time follows the id, if there is one, the address and the thread. */
        uint64_t time = words[2 + (recorder->selection->samplers.count > 1)];
        recorder->first_time = totals->samples++ ? PMS_MIN(recorder->first_time, time) : time;
        recorder->last_time = PMS_MAX(recorder->last_time, time);
        recorder->kernel_sampled |=
            (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    } else if (record->type == PERF_RECORD_LOST) {
        totals->lost += words[1];
    } else if (record->type == PERF_RECORD_LOST_SAMPLES) {
        totals->dropped += words[0];
    } else if (record->type == PERF_RECORD_THROTTLE) {
        totals->throttled++;
    } else if (record->type == PERF_RECORD_MMAP2) {
        return notice_mapping(recorder, record);
    }
    return NULL;
}

static struct pms_error *notice_all(struct pms_recorder *recorder, const struct iovec pieces[2])
{
    size_t first_size = pieces[0].iov_len;
    for (size_t at = 0; at < first_size + pieces[1].iov_len;) {
        const char *bytes = at < first_size ? (char *)pieces[0].iov_base + at
                                            : (char *)pieces[1].iov_base + (at - first_size);
        size_t size = ((const struct perf_event_header *)bytes)->size;
        if (size < sizeof(struct perf_event_header))
            return pms_error_new(PMS_ERROR_SYSTEM, "the kernel's buffer holds a record of no size");
        if (at < first_size && at + size > first_size) {
            memcpy(mempcpy(recorder->unwrapped, bytes, first_size - at), pieces[1].iov_base,
                   at + size - first_size);
            bytes = (const char *)recorder->unwrapped;
        }
        PMS_TRY(notice(recorder, (const struct perf_event_header *)bytes));
        at += size;
    }
    return NULL;
}

/* Samples go from the kernel's buffers straight to the sink. */
static struct pms_error *drain(struct pms_recorder *recorder)
{
    struct pms_rings *rings = &recorder->opened.rings;
    bool any = false;
    PMS_FOR_EACH (ring, &rings->rings) {
        struct iovec pieces[2];
        size_t size = pms_ring_peek(rings, ring, pieces);
        if (!size)
            continue;
        PMS_TRY(recorder->sink->append(recorder->sink, pieces, 2));
        PMS_TRY(notice_all(recorder, pieces));
        recorder->ring_was_full |=
            pms_ring_peek(rings, ring, pieces) + UINT16_MAX > rings->data_size;
        pms_ring_consume(ring, size);
        any = true;
    }
    /* Readers hold a round back until the next has ended, even if that is empty. */
    bool due = any || recorder->round_had_records;
    recorder->round_had_records = any;
    return due ? recorder->sink->end_round(recorder->sink) : NULL;
}

struct pms_error *pms_recorder_step(struct pms_recorder *recorder, int stop_fd, int milliseconds,
                                    bool *deserted)
{
    PMS_TRY(pms_rings_wait(&recorder->opened.rings, stop_fd, PMS_MIN(milliseconds, LONGEST_WAIT_MS),
                           deserted));
    return drain(recorder);
}

/*
 * A full buffer's losses are reported with the next record that fits, so the last ones never are.
 * The kernel's total also has samples that it dropped for reasons of its own.
 */
static struct pms_error *write_last_losses(struct pms_recorder *recorder, uint64_t lost)
{
    struct pms_recorder_totals *totals = &recorder->totals;
    if (lost <= totals->lost)
        return NULL;
    const uint64_t body[] = {recorder->side_band.id, lost - totals->lost};
    recorder->side_band.time = recorder->last_time;
    if (recorder->ring_was_full) {
        totals->lost += body[1];
        pms_side_band_put(&recorder->side_band, PERF_RECORD_LOST, 0, body, sizeof(body), NULL);
    } else {
        totals->dropped += body[1];
        pms_side_band_put(&recorder->side_band, PERF_RECORD_LOST_SAMPLES, 0, &body[1],
                          sizeof(body[1]), NULL);
    }
    PMS_TRY(flush_side_band(recorder));
    return recorder->sink->end_round(recorder->sink);
}

/* An event can open and still never run, and then its lack of samples means nothing. */
static struct pms_error *review_events(struct pms_recorder *recorder)
{
    struct pms_selection *selection = recorder->selection;
    uint64_t lost = 0;
    for (size_t i = 0; i < selection->samplers.count; i++) {
        const struct pms_sampler *sampler = &selection->samplers.items[i];
        struct pms_event_tally tally = pms_opened_tally(&recorder->opened, selection, i);
        lost += tally.lost;
        if (tally.enabled && !tally.running && !sampler->counts_only &&
            sampler->encoding->pmu->kind == PMS_PMU_CORE &&
            sampler->cpus.count == recorder->opened.watched.cpus.count)
            PMS_TRY(pms_selection_note(
                selection,
                pms_arena_printf(
                    &selection->arena,
                    "%s has no samples because it never got a counter; its group may be too large "
                    "beside the NMI watchdog or another user",
                    sampler->name)));
    }
    return write_last_losses(recorder, lost);
}

struct pms_error *pms_recorder_finish(struct pms_recorder *recorder)
{
    PMS_TRY(pms_opened_enable(&recorder->opened, recorder->selection, PMS_NONE, false));
    PMS_TRY(drain(recorder));
    PMS_TRY(review_events(recorder));
    PMS_SCOPED(pms_features_release) struct pms_features late = {0};
    pms_put_u64(&late.bytes[PMS_FEATURE_SAMPLE_TIME], recorder->first_time);
    pms_put_u64(&late.bytes[PMS_FEATURE_SAMPLE_TIME], recorder->last_time);
    if (!recorder->options.no_build_ids)
        pms_binaries_describe(&recorder->binaries, &late.bytes[PMS_FEATURE_BUILD_ID]);
    PMS_TRY(recorder->sink->finish(recorder->sink, &late));

    if (recorder->kernel_sampled && !recorder->kernel_visible &&
        !recorder->selection->samplers.items[0].attr.fields.exclude_kernel)
        PMS_TRY(pms_selection_note(recorder->selection,
                                   "the kernel hides its addresses (see kernel.kptr_restrict), so "
                                   "its samples will have no symbols"));
    if (recorder->options.no_build_ids || recorder->options.no_cache || !recorder->totals.samples)
        return NULL;
    return pms_binaries_cache(
        &recorder->binaries,
        (struct pms_caching){.copies = recorder->opened.watched.threads.count,
                             .kallsyms =
                                 recorder->kernel_sampled &&
                                 recorder->last_time - recorder->first_time > PMS_SECOND / 2});
}

struct pms_recorder_totals pms_recorder_totals(const struct pms_recorder *recorder)
{
    struct pms_recorder_totals totals = recorder->totals;
    totals.bytes = recorder->writer.written;
    totals.ring_size = recorder->opened.rings.data_size;
    return totals;
}

void pms_recorder_free(struct pms_recorder *recorder)
{
    if (!recorder)
        return;
    pms_opened_release(&recorder->opened);
    pms_writer_release(&recorder->writer);
    pms_binaries_release(&recorder->binaries);
    pms_text_release(&recorder->side_band.out);
    free(recorder);
}
