/* Gathers the samples, in memory that stops growing with the length of the recording. */
#include "views/page/state.h"

enum {
    FEWEST_STEPS = 128,
    USUAL_STEPS = 2048, /* for four million samples or more; fewer samples get finer steps */
    MOST_STEPS = 65536,
    CELLS_BEFORE_MERGING = 4 << 20,
};

struct pms_error *pms_profile_page_new(struct pms_stream *stream,
                                       const struct pms_profile_page_options *options,
                                       struct pms_profile_page **out)
{
    PMS_OWNED(pms_profile_page_free)
    struct pms_profile_page *page = PMS_NEED(calloc(1, sizeof(*page)));
    page->stream = stream;
    page->options = *options;
    page->has_waits = pms_stream_has_waits(stream);
    page->timed_event = UINT32_MAX;
    page->merge_at = CELLS_BEFORE_MERGING;
    PMS_TRY(pms_paths_start(&page->paths, stream, !options->no_inlines));
    pms_stream_set_call_chains(stream, true);
    *out = PMS_TAKE(page);
    return NULL;
}

void pms_profile_page_free(struct pms_profile_page *page)
{
    if (!page)
        return;
    pms_paths_release(&page->paths);
    pms_vector_release(&page->threads);
    pms_vector_release(&page->rows);
    pms_pairs_release(&page->row_of);
    pms_cells_release(&page->stacks);
    pms_cells_release(&page->addresses);
    free(page);
}

static void double_steps(struct pms_profile_page *page)
{
    page->addresses.shift = ++page->stacks.shift;
}

bool pms_profile_page_is_coarsest(const struct pms_profile_page *page)
{
    return pms_profile_page_steps(page) < (uint64_t)2 * FEWEST_STEPS;
}

struct pms_error *pms_profile_page_merge(struct pms_profile_page *page, size_t most_cells)
{
    for (;; double_steps(page)) {
        PMS_TRY(pms_cells_merge(&page->stacks));
        PMS_TRY(pms_cells_merge(&page->addresses));
        if (pms_profile_page_cells(page) <= most_cells || pms_profile_page_is_coarsest(page))
            return NULL;
    }
}

static void make_room(struct pms_profile_page *page, uint64_t first, uint64_t last)
{
    page->first_tick = page->first_tick ? PMS_MIN(page->first_tick, first) : first;
    page->last_tick = PMS_MAX(page->last_tick, last);
    uint64_t steps =
        (uint64_t)USUAL_STEPS * CELLS_BEFORE_MERGING >> (64 - __builtin_clzll(page->added));
    steps = PMS_MIN(PMS_MAX(steps, (uint64_t)USUAL_STEPS), (uint64_t)MOST_STEPS);
    while (pms_profile_page_steps(page) > steps)
        double_steps(page);
}

static struct pms_error *find_row(struct pms_profile_page *page, const struct pms_sample *sample,
                                  uint32_t *row)
{
    bool running = sample->state == PMS_STATE_RUNNING;
    uint32_t kind = running ? PMS_STATE_COUNT + sample->event : sample->state;
    size_t found = pms_pairs_get(&page->row_of, sample->thread, kind);
    if (PMS_UNLIKELY(found == PMS_NONE)) {
        found = page->rows.count;
        PMS_TRY(pms_vector_push(
            &page->rows, (struct pms_page_row){sample->thread, sample->event, sample->state}));
        PMS_TRY(pms_pairs_add(&page->row_of, sample->thread, kind, found));
    }
    *row = (uint32_t)found;
    return NULL;
}

static struct pms_error *add_to_cells(struct pms_profile_page *page,
                                      const struct pms_sample *sample, bool sampled,
                                      uint64_t length)
{
    struct pms_step_cell cell = {sample->time / PMS_TICK_NS, sample->period, sample->wall_ns,
                                 sampled};
    struct pms_path_digest digest;
    uint32_t row, node;
    PMS_TRY(pms_paths_expect(&page->paths, sample, &digest));
    PMS_TRY(find_row(page, sample, &row));
    page->samples += sampled;
    page->cut +=
        sampled && sample->depth && sample->frame_ips[sample->depth - 1] == PMS_TRUNCATED_ADDRESS;
    page->unnamed += sampled && digest.unnamed;
    if (sample->state == PMS_STATE_RUNNING && !digest.unnamed && !page->options.no_source)
        PMS_TRY(pms_cells_add(&page->addresses, row, sample->location, cell));
    PMS_TRY(pms_paths_add(&page->paths, sample, digest, &node));
    return sampled ? pms_cells_add(&page->stacks, row, node, cell)
                   : pms_cells_add_wait(&page->stacks, row, node, sample->time, length);
}

struct pms_error *pms_profile_page_add(struct pms_profile_page *page,
                                       const struct pms_sample *sample)
{
    if (sample->thread >= page->threads.count)
        PMS_TRY(pms_vector_resize(&page->threads, (size_t)sample->thread + 1));
    page->threads.items[sample->thread] =
        (struct pms_page_thread){sample->pid, sample->tid, sample->comm, sample->idle};
    if (sample->idle)
        return NULL;
    /* Running time that no sample saw has a start and a length, as a wait does. */
    bool sampled = sample->state == PMS_STATE_RUNNING && (sample->period || !sample->wall_ns);
    uint64_t length = sampled ? 0 : PMS_MIN(sample->wall_ns, UINT64_MAX - sample->time);
    page->added++;
    if (!sampled && sample->state == PMS_STATE_RUNNING)
        page->timed_event = sample->event;
    /* Where switches were recorded, a sample stands for running that is known to precede it. */
    uint64_t ran =
        sampled && page->has_waits && sample->wall_ns < sample->time / 2 ? sample->wall_ns : 0;
    if (sample->time - ran >= PMS_TICK_NS)
        make_room(page, (sample->time - ran) / PMS_TICK_NS,
                  (sample->time + length - (length > 0)) / PMS_TICK_NS);
    PMS_TRY(add_to_cells(page, sample, sampled, length));
    if (PMS_UNLIKELY(pms_profile_page_cells(page) >= page->merge_at)) {
        PMS_TRY(pms_profile_page_merge(page, CELLS_BEFORE_MERGING * 3 / 4));
        page->merge_at = PMS_MAX(page->merge_at, pms_profile_page_cells(page) * 4 / 3);
    }
    return NULL;
}

const char *pms_profile_page_code(const struct pms_profile_page *page)
{
    if (page->has_source)
        return page->has_assembly ? "source code and assembly" : "source code";
    return page->has_assembly ? "assembly" : NULL;
}

bool pms_profile_page_is_oversized(const struct pms_profile_page *page)
{
    return page->oversized;
}
