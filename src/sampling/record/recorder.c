#include "sampling/record/recorder.h"

#include "base/clock.h"
#include "base/file.h"
#include "sampling/record/background.h"
#include "sampling/record/churn.h"
#include "sampling/record/collectors.h"
#include "sampling/record/interpreted.h"
#include "sampling/record/open.h"
#include "sampling/record/ring_sizes.h"
#include "sampling/record/side_band.h"
#include "sampling/record/trace_attributes.h"
#include "sampling/record/trace_buffers.h"
#include "sampling/record/wait_samplers.h"
#include "sampling/record/wait_watch.h"
#include "sampling/unwinder/thread.h"

enum {
    LONGEST_SIDE_BAND = 512 << 10,
    /* These bound what a killed recorder takes with it. The unwinder holds a round back. */
    LONGEST_WAIT_MS = 200,
    LONGEST_UNWINDING_WAIT_MS = 50,
    FEWEST_STACKS_TO_JUDGE = 100,
    NOTABLE_PERCENT_CUT = 5,
    LONG_TRACE = 1 << 20,
};

struct pms_recorder {
    struct pms_selection *selection;
    struct pms_recorder_options options;
    struct pms_opened opened;
    struct pms_trace_buffers traces;
    struct pms_record_sink *sink;
    struct pms_writer writer;               /* the sink, unless the options have another */
    struct pms_background_sink *background; /* before the writer, or NULL */
    struct pms_unwinder *unwinder;          /* both NULL unless stacks are unwound */
    struct pms_collectors *collectors;
    struct pms_binaries binaries;
    struct pms_jit_files jit_files;
    struct pms_side_band side_band;
    struct pms_wait_watch waits; /* its selection is NULL unless waits are recorded */
    struct pms_interpreted interpreted;
    struct pms_recorder_totals totals;
    uint64_t first_time, last_time;
    uint64_t exits;
    pid_t last_id_before_open;
    bool kernel_visible, kernel_sampled, ring_was_full;
    bool round_had_records;
    uint64_t unwrapped[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

static struct pms_error *open_events(struct pms_recorder *recorder)
{
    const struct pms_recorder_options *options = &recorder->options;
    PMS_TRY(pms_trace_prepare(recorder->selection, &recorder->options));
    PMS_TRY(pms_rings_prepare(recorder->selection, options));
    if (!options->target->child)
        recorder->last_id_before_open = pms_last_task_id();
    PMS_TRY(pms_open_selection(recorder->selection, options->target, options->delayed,
                               &recorder->opened));
    PMS_TRY(pms_rings_map_for(&recorder->opened.rings, recorder->selection, options));
    PMS_TRY(pms_trace_map(&recorder->traces, recorder->selection, &recorder->opened,
                          options->trace_size));
    if (!recorder->selection->sampling.waits)
        return NULL;
    recorder->waits = (struct pms_wait_watch){recorder->selection, &recorder->opened};
    return pms_select_look_event(recorder->selection);
}

static struct pms_error *start_unwinding(struct pms_recorder *recorder)
{
    struct pms_rings *rings = &recorder->opened.rings;
    PMS_TRY(pms_unwinder_new(pms_architecture_named(NULL), recorder->sink, &recorder->unwinder));
    PMS_FOR_EACH (sampler, &recorder->selection->samplers)
        PMS_TRY(
            pms_unwinder_add_event(recorder->unwinder, &sampler->attr.fields,
                                   (struct pms_event_ids){sampler->ids.items, sampler->ids.count}));
    if (recorder->waits.selection)
        pms_unwinder_expect_looks(recorder->unwinder);
    if (recorder->waits.selection && !recorder->sink->pipe)
        recorder->interpreted =
            (struct pms_interpreted){recorder->selection, &recorder->side_band, recorder->unwinder};
    if (recorder->options.owns_thread)
        pms_thread_hurry();
    uint64_t rate = pms_stack_copy_rate(recorder->selection);
    return pms_collectors_start(rings, recorder->unwinder,
                                rate ? rings->data_size * PMS_SECOND / rate : 0,
                                &recorder->collectors);
}

static struct pms_error *flush_side_band(struct pms_recorder *recorder)
{
    struct pms_text *out = &recorder->side_band.out;
    PMS_TRY(pms_text_check(out));
    struct iovec piece = {out->bytes, out->length};
    out->length = 0;
    PMS_TRY(pms_interpreted_mark(&recorder->interpreted, piece.iov_base, piece.iov_len));
    return recorder->unwinder ? pms_unwinder_add(recorder->unwinder, piece.iov_base, piece.iov_len)
                              : recorder->sink->append(recorder->sink, &piece, 1);
}

static struct pms_error *end_round(struct pms_recorder *recorder, bool last)
{
    return recorder->unwinder ? pms_unwinder_end_round(recorder->unwinder, last)
                              : recorder->sink->end_round(recorder->sink);
}

struct pms_error *pms_recorder_open(struct pms_selection *selection,
                                    const struct pms_recorder_options *options,
                                    struct pms_recorder **opened)
{
    PMS_OWNED(pms_recorder_free)
    struct pms_recorder *recorder = PMS_NEED(calloc(1, sizeof(*recorder)));
    recorder->selection = selection;
    recorder->options = *options;
    recorder->jit_files.start = time(NULL);
    PMS_TRY(open_events(recorder));
    if (!options->no_build_ids)
        PMS_TRY(pms_binaries_guard(&recorder->binaries, !options->no_cache,
                                   !recorder->opened.watched.threads.count));
    recorder->side_band = (struct pms_side_band){
        &selection->samplers.items[recorder->opened.tracker], &recorder->binaries,
        .jit_files = &recorder->jit_files, .id = selection->samplers.items[0].ids.items[0]};

    recorder->sink = options->sink ?: &recorder->writer.sink;
    if (!options->sink)
        PMS_TRY(pms_writer_open(&recorder->writer, options->path, options->compression));
    if (options->in_background) {
        PMS_TRY(pms_background_sink_new(recorder->sink, &recorder->background));
        recorder->sink = pms_background_sink_input(recorder->background);
    }
    PMS_SCOPED(pms_preamble_release) struct pms_preamble preamble = {0};
    PMS_TRY(
        pms_preamble_describe(&preamble, selection, options->command_line, recorder->sink->pipe));
    PMS_TRY(recorder->sink->begin(recorder->sink, &preamble));
    if (selection->sampling.call_graph == PMS_CALL_GRAPH_UNWIND)
        PMS_TRY(start_unwinding(recorder));
    *opened = PMS_TAKE(recorder);
    return NULL;
}

static struct pms_error *describe_process(struct pms_recorder *recorder, pid_t pid)
{
    PMS_TRY(pms_side_band_process(&recorder->side_band, pid));
    return recorder->side_band.out.length > LONGEST_SIDE_BAND ? flush_side_band(recorder) : NULL;
}

/* A child that started before tracking did has inherited the events, but no record tells of it. */
static struct pms_error *describe_with_new_children(struct pms_recorder *recorder, pid_t pid)
{
    PMS_TRY(describe_process(recorder, pid));
    pid_t before = recorder->last_id_before_open, last = pms_last_task_id();
    if (last == before || recorder->options.target->no_inherit ||
        pms_watched_is_descendant(&recorder->opened.watched, pid))
        return NULL;
    PMS_SCOPED(pms_vector_release) struct pms_processes children = {0};
    PMS_TRY(pms_process_descendants(pid, &children));
    /* Without a sign, the differences also hold where the ids have wrapped around. */
    PMS_FOR_EACH (child, &children)
        if ((uint32_t)(child->id - before - 1) < (uint32_t)(last - before))
            PMS_TRY(describe_process(recorder, child->id));
    return NULL;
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
            PMS_TRY(describe_with_new_children(recorder, thread->process));
    if (watched->threads.count)
        return NULL;
    PMS_SCOPED(pms_vector_release) struct pms_task_ids processes = {0};
    PMS_TRY(pms_all_processes(&processes));
    PMS_FOR_EACH (pid, &processes)
        PMS_TRY(describe_process(recorder, *pid));
    return NULL;
}

static struct pms_error *begin_waits(struct pms_recorder *recorder)
{
    if (!recorder->waits.selection)
        return NULL;
    recorder->waits.kernel_hidden = !recorder->kernel_visible;
    PMS_TRY(pms_wait_watch_begin(&recorder->waits, recorder->options.target->child,
                                 &recorder->side_band.out));
    return flush_side_band(recorder);
}

/* A look comes before the rings are read, or it would promise that all older records had come. */
static struct pms_error *look_at_waits(struct pms_recorder *recorder, bool last)
{
    if (!recorder->waits.selection)
        return NULL;
    PMS_TRY((last ? pms_wait_watch_end : pms_wait_watch_look)(&recorder->waits,
                                                              &recorder->side_band.out));
    return recorder->side_band.out.length ? flush_side_band(recorder)
                                          : pms_text_check(&recorder->side_band.out);
}

struct pms_error *pms_recorder_start(struct pms_recorder *recorder)
{
    bool waits_for_exec = recorder->options.target->child;
    PMS_TRY(pms_trace_describe(&recorder->traces, recorder->selection, &recorder->side_band.out));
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
    PMS_TRY(end_round(recorder, false));
    if (recorder->options.delayed)
        return NULL;
    return waits_for_exec ? begin_waits(recorder) : pms_recorder_enable(recorder);
}

struct pms_error *pms_recorder_enable(struct pms_recorder *recorder)
{
    PMS_TRY(pms_opened_enable(&recorder->opened, recorder->selection, PMS_NONE, true));
    return begin_waits(recorder);
}

struct pms_error *pms_recorder_publish(struct pms_recorder *recorder)
{
    PMS_TRY(pms_writer_publish(&recorder->writer));
    return recorder->background ? pms_background_sink_start(recorder->background) : NULL;
}

static struct pms_error *notice_mapping(struct pms_recorder *recorder,
                                        const struct perf_event_header *record)
{
    const struct pms_mmap_body *body = (const void *)(record + 1);
    struct pms_binary binary = {(const char *)(body + 1), .pid = body->pid};
    if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        binary.id = pms_build_id_from(body->build_id.bytes, body->build_id.size);
    } else {
        binary.inode = body->file.inode;
        binary.generation = body->file.generation;
    }
    if (!(body->protection & PROT_EXEC))
        return NULL;
    PMS_TRY(pms_jit_files_see_code(&recorder->jit_files, body->pid, binary.path));
    return pms_binaries_add(&recorder->binaries, binary, NULL);
}

static struct pms_error *notice(struct pms_recorder *recorder,
                                const struct perf_event_header *record)
{
    const uint64_t *words = (const uint64_t *)(record + 1);
    struct pms_recorder_totals *totals = &recorder->totals;
    if (recorder->waits.selection)
        PMS_TRY(pms_wait_watch_notice(&recorder->waits, record));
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
    } else if (record->type == PERF_RECORD_EXIT) {
        recorder->exits++;
    } else if (record->type == PERF_RECORD_AUX) {
        pms_trace_notice(&recorder->traces, record);
    } else if (record->type == PERF_RECORD_MMAP2 && !recorder->options.live) {
        return notice_mapping(recorder, record);
    } else if (record->type == PERF_RECORD_FORK && !recorder->options.live) {
        const int32_t *ids = (const int32_t *)words;
        return pms_jit_files_see_fork(&recorder->jit_files, ids[1], ids[0]);
    }
    return NULL;
}

static struct pms_error *notice_all(void *context, const struct iovec pieces[2])
{
    struct pms_recorder *recorder = context;
    /* What goes to the unwinder is in one piece, and is ours to change. */
    PMS_TRY(pms_interpreted_mark(&recorder->interpreted, pieces[0].iov_base, pieces[0].iov_len));
    const struct perf_event_header *record;
    for (size_t at = 0; at < pieces[0].iov_len + pieces[1].iov_len; at += record->size) {
        PMS_TRY(pms_ring_record(pieces, at, recorder->unwrapped, &record));
        PMS_TRY(notice(recorder, record));
    }
    return NULL;
}

static struct pms_error *unwind_round(struct pms_recorder *recorder, bool last)
{
    PMS_TRY(pms_collectors_unwind(recorder->collectors, last, notice_all, recorder));
    recorder->ring_was_full = last && pms_collectors_saw_full_ring(recorder->collectors);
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
    PMS_TRY(pms_trace_drain(&recorder->traces, &recorder->writer, &any));
    /* Readers hold a round back until the next has ended, even if that is empty. */
    bool due = any || recorder->round_had_records;
    recorder->round_had_records = any;
    return due ? recorder->sink->end_round(recorder->sink) : NULL;
}

struct pms_error *pms_recorder_step(struct pms_recorder *recorder, int stop_fd, int milliseconds,
                                    bool *deserted)
{
    if (recorder->waits.selection)
        milliseconds = PMS_MIN(milliseconds, pms_wait_watch_interval_ms(&recorder->waits));
    if (recorder->unwinder) {
        PMS_TRY(pms_collectors_wait(recorder->collectors, stop_fd,
                                    PMS_MIN(milliseconds, LONGEST_UNWINDING_WAIT_MS), deserted));
        PMS_TRY(look_at_waits(recorder, false));
        return unwind_round(recorder, false);
    }
    PMS_TRY(pms_rings_wait(&recorder->opened.rings, stop_fd, PMS_MIN(milliseconds, LONGEST_WAIT_MS),
                           deserted));
    PMS_TRY(look_at_waits(recorder, false));
    PMS_TRY(drain(recorder));
    return pms_trace_resume(&recorder->traces);
}

bool pms_recorder_has_survivors(const struct pms_recorder *recorder)
{
    struct pollfd event = {recorder->opened.events.items[0].fd};
    return poll(&event, 1, 0) == 0;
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
    return end_round(recorder, true);
}

/* An event can open and still never run, and then its lack of samples means nothing. */
static struct pms_error *review_events(struct pms_recorder *recorder)
{
    struct pms_selection *selection = recorder->selection;
    uint64_t lost = 0;
    for (size_t i = 0; i < selection->samplers.count; i++) {
        const struct pms_sampler *sampler = &selection->samplers.items[i];
        struct pms_event_tally tally = pms_opened_tally(&recorder->opened, selection, i);
        /* The early clock's samples are a sample anyway. A full ring has told of its own losses. */
        lost += sampler->duty == PMS_WHILE_THREADS_ARE_BRIEF ? 0 : tally.lost;
        if (i == recorder->opened.tracker)
            PMS_TRY(pms_review_churn(selection, &recorder->opened, recorder->exits, tally.running));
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

static const char *const cut_reasons[PMS_CUT_CAUSES] = {
    [PMS_CUT_CODE] = "their code has neither unwind tables nor frame pointers\n"
                     "build it with -fasynchronous-unwind-tables or -fno-omit-frame-pointer",
    [PMS_CUT_COPY] =
        "they are deeper than the kernel's copy of the stack\n"
        "frame pointers reach further: build with -fno-omit-frame-pointer, or for Rust "
        "-C force-frame-pointers=yes",
    [PMS_CUT_WALK] = "they are deeper than the kernel copies or follows\n"
                     "raise kernel.perf_event_max_stack",
    [PMS_CUT_JAVA] = "Java's methods keep no frame pointers\n"
                     "run java with -XX:+PreserveFramePointer",
    [PMS_CUT_32_BIT] = "their code is 32-bit, and is only followed by its frame pointers\n"
                       "build it with -fno-omit-frame-pointer, or for 64 bits",
};

static struct pms_error *review_stacks(struct pms_recorder *recorder)
{
    struct pms_selection *selection = recorder->selection;
    struct pms_unwinder_totals totals = pms_unwinder_totals(recorder->unwinder);
    if (recorder->totals.lost)
        PMS_TRY(pms_selection_note(
            selection, "-g passes a copy of the stack through the buffer with each sample; "
                       "'--call-graph unwind,16384' copies less, and '--call-graph fp' nothing"));
    if (totals.stacks < FEWEST_STACKS_TO_JUDGE ||
        totals.truncated * 100 < totals.stacks * NOTABLE_PERCENT_CUT)
        return NULL;
    enum pms_cut cause = 0;
    for (enum pms_cut other = 0; other < PMS_CUT_CAUSES; other++)
        cause = totals.cuts[other] > totals.cuts[cause] ? other : cause;
    return pms_selection_note(
        selection, pms_arena_printf(&selection->arena,
                                    "%.0f%% of the stacks are marked [truncated], %sbecause %s",
                                    100.0 * (double)totals.truncated / (double)totals.stacks,
                                    totals.cuts[cause] < totals.truncated / 10 * 9 ? "mainly " : "",
                                    cut_reasons[cause]));
}

struct pms_error *pms_recorder_finish(struct pms_recorder *recorder)
{
    PMS_TRY(look_at_waits(recorder, true));
    PMS_TRY(pms_opened_enable(&recorder->opened, recorder->selection, PMS_NONE, false));
    PMS_TRY(recorder->unwinder ? unwind_round(recorder, true) : drain(recorder));
    PMS_TRY(review_events(recorder));
    if (recorder->unwinder)
        PMS_TRY(review_stacks(recorder));
    PMS_SCOPED(pms_features_release) struct pms_features late = {0};
    pms_put_u64(&late.bytes[PMS_FEATURE_SAMPLE_TIME],
                recorder->waits.begin ?: recorder->first_time);
    pms_put_u64(&late.bytes[PMS_FEATURE_SAMPLE_TIME], recorder->waits.end ?: recorder->last_time);
    if (recorder->waits.early_samples)
        pms_put_u64(&late.bytes[PMS_FEATURE_EARLY_SAMPLES], recorder->waits.early_samples);
    pms_trace_put_index(&recorder->traces, &late.bytes[PMS_FEATURE_AUXTRACE]);
    if (!recorder->options.no_build_ids)
        pms_binaries_describe(&recorder->binaries, &late.bytes[PMS_FEATURE_BUILD_ID]);
    PMS_SCOPED(pms_vector_release) struct pms_strings left_out = {0};
    PMS_TRY(pms_interpreted_finish(&recorder->interpreted));
    PMS_TRY(
        pms_jit_files_keep(&recorder->jit_files, &late.bytes[PMS_FEATURE_JIT_FILES], &left_out));
    PMS_FOR_EACH (note, &left_out)
        PMS_TRY(pms_selection_note(recorder->selection,
                                   pms_arena_strdup(&recorder->selection->arena, *note)));
    PMS_TRY(recorder->sink->finish(recorder->sink, &late));

    uint64_t traced = recorder->traces.totals.bytes;
    recorder->kernel_sampled |=
        traced && !pms_selection_trace(recorder->selection)->attr.fields.exclude_kernel;
    if (recorder->kernel_sampled && !recorder->kernel_visible &&
        !recorder->selection->samplers.items[0].attr.fields.exclude_kernel)
        PMS_TRY(pms_selection_note(recorder->selection,
                                   "the kernel hides its addresses (see kernel.kptr_restrict), so "
                                   "its samples will have no symbols"));
    /* For what is hidden even from root there is no remedy. */
    if (recorder->side_band.hidden_processes && geteuid())
        PMS_TRY(pms_selection_note(
            recorder->selection,
            "the code of processes that were already running as other users will have no names, "
            "since this user may not read their mappings; use sudo"));
    bool ran_long =
        recorder->last_time - recorder->first_time > PMS_SECOND / 2 || traced > LONG_TRACE;
    return recorder->totals.samples || traced || recorder->waits.begin
               ? pms_binaries_cache(&recorder->binaries, recorder->kernel_sampled && ran_long)
               : NULL;
}

struct pms_recorder_totals pms_recorder_totals(const struct pms_recorder *recorder)
{
    struct pms_recorder_totals totals = recorder->totals;
    totals.waits = recorder->waits.switches;
    totals.wait_stacks = recorder->waits.stacks;
    totals.bytes = recorder->writer.written;
    totals.ring_size = recorder->opened.rings.data_size;
    totals.trace = recorder->traces.totals;
    return totals;
}

void pms_recorder_free(struct pms_recorder *recorder)
{
    if (!recorder)
        return;
    pms_collectors_free(recorder->collectors);
    pms_unwinder_free(recorder->unwinder);
    pms_wait_watch_release(&recorder->waits);
    pms_interpreted_release(&recorder->interpreted);
    pms_trace_release(&recorder->traces);
    pms_opened_release(&recorder->opened);
    pms_background_sink_free(recorder->background);
    pms_writer_release(&recorder->writer);
    pms_binaries_release(&recorder->binaries);
    pms_jit_files_release(&recorder->jit_files);
    pms_text_release(&recorder->side_band.out);
    free(recorder);
}
