#include "views/profile/profile.h"

#include <math.h>

/* Where in a stack a row's graph begins. */
struct pms_tail_start {
    uint32_t stack, frame;
};

/* Samples gather by location, and go to their row only when its context changes or at the end. */
struct pms_gathered {
    uint32_t context; /* plus one */
    uint32_t row;     /* plus one; 0 until it is needed */
    struct pms_sample_tally tally;
};

static struct pms_error *intern_id(struct pms_intern *table, const void *bytes, size_t size,
                                   uint32_t *id)
{
    size_t index;
    PMS_TRY(pms_intern_add(table, bytes, size, &index));
    *id = (uint32_t)index;
    return NULL;
}

static struct pms_error *label_frame(struct pms_profile *profile, const struct pms_frame *frame,
                                     uint32_t *label)
{
    struct pms_text *text = &profile->values.scratch;
    text->length = 0;
    if (frame->function) {
        pms_text_add(text, frame->function);
    } else {
        pms_text_add(text, "0x");
        pms_text_hex(text, frame->at.offset);
    }
    if (profile->options.graph.by_line) {
        pms_text_char(text, ' ');
        pms_frame_source(frame, text);
    }
    if (frame->inlined)
        pms_text_add(text, " (inlined)");
    PMS_TRY(pms_text_check(text));
    return intern_id(&profile->labels, pms_text_string(text), text->length, label);
}

/* Frames that no row and no graph can tell apart get one number, and so make fewer stacks. */
static struct pms_error *number_frame(void *context, const struct pms_frame *frame, uint32_t *id)
{
    struct pms_profile *profile = context;
    const struct pms_frame unmapped = {
        .dso = frame->dso, .function = frame->dso.name, .in_chain = true};
    if (frame->in_chain && frame->at.dso == PMS_UNKNOWN_ID)
        frame = &unmapped;
    struct {
        uint32_t place, label;
    } seen = {0};
    if (!frame->in_chain || profile->options.children) {
        uint64_t values[PMS_MAX_KEYS];
        PMS_TRY(pms_keys_of_frame(&profile->options.sort, &profile->values, frame, values));
        PMS_TRY(intern_id(&profile->places, values, profile->frame_keys * sizeof(*values),
                          &seen.place));
    }
    if (!frame->in_chain) {
        *id = seen.place;
        return NULL;
    }
    if (profile->options.graphs)
        PMS_TRY(label_frame(profile, frame, &seen.label));
    size_t found = pms_pairs_get(&profile->frame_of, seen.place, seen.label);
    *id = (uint32_t)(found == PMS_NONE ? profile->frame_places.count : found);
    if (found != PMS_NONE)
        return NULL;
    PMS_TRY(pms_pairs_add(&profile->frame_of, seen.place, seen.label, *id));
    PMS_TRY(pms_vector_push(&profile->frame_places, seen.place));
    return pms_vector_push(&profile->frame_labels, seen.label);
}

static void fit_options(struct pms_profile *profile, const struct pms_perfdata_header *header)
{
    struct pms_profile_options *options = &profile->options;
    bool chains = false;
    PMS_FOR_EACH (event, &header->events)
        chains |= pms_event_has_chains(&event->attr);
    options->children &= chains;
    options->graphs &= chains && options->graph.shape != PMS_GRAPH_NONE;
    if (options->graph.order == PMS_ORDER_DEFAULT)
        options->graph.order = options->children ? PMS_ORDER_CALLER : PMS_ORDER_CALLEE;
    options->frames.lines = options->graphs && options->graph.by_line;
    profile->context_follows_task = true;
    for (size_t i = 0; i < options->sort.count; i++) {
        profile->context_follows_task &= !options->sort.items[i].of_access;
        options->frames.offsets |= options->sort.items[i].needs_offsets;
        options->frames.lines |= options->sort.items[i].needs_lines;
        profile->frame_keys += options->sort.items[i].of_frames;
    }
    profile->sample_keys = options->sort.count - profile->frame_keys;
}

struct pms_error *pms_profile_new(struct pms_stream *stream,
                                  const struct pms_profile_options *options,
                                  struct pms_profile **out)
{
    PMS_OWNED(pms_profile_free) struct pms_profile *profile = PMS_NEED(calloc(1, sizeof(*profile)));
    profile->options = *options;
    fit_options(profile, pms_stream_header(stream));
    profile->values.stream = stream;
    profile->frames = (struct pms_frames){stream, profile->options.frames, number_frame, profile};
    PMS_TRY(pms_vector_resize(&profile->events, pms_stream_header(stream)->events.count));
    pms_stream_set_call_chains(stream, profile->options.children || profile->options.graphs);
    *out = PMS_TAKE(profile);
    return NULL;
}

void pms_profile_free(struct pms_profile *profile)
{
    if (!profile)
        return;
    pms_key_values_release(&profile->values);
    pms_vector_release(&profile->events);
    pms_vector_release(&profile->rows);
    pms_intern_release(&profile->labels);
    pms_intern_release(&profile->contexts);
    pms_intern_release(&profile->places);
    pms_pairs_release(&profile->frame_of);
    pms_pairs_release(&profile->row_of);
    pms_vector_release(&profile->gathered);
    pms_frames_release(&profile->frames);
    pms_vector_release(&profile->frame_places);
    pms_vector_release(&profile->frame_labels);
    pms_vector_release(&profile->order);
    pms_stacks_release(&profile->stacks);
    pms_vector_release(&profile->tails);
    free(profile);
}

/* A context is the event, then the values of the samples' keys. */
static const uint64_t *context_of(const struct pms_profile *profile, uint32_t context)
{
    return (const uint64_t *)pms_intern_text(&profile->contexts, context);
}

static struct pms_event_profile *event_of(const struct pms_profile *profile,
                                          const struct pms_profile_row *row)
{
    return &profile->events.items[context_of(profile, row->context)[0]];
}

static bool keeps_context(const struct pms_profile *profile, const struct pms_sample *sample)
{
    const struct pms_task_state *last = &profile->last_task;
    return profile->context_follows_task && profile->last_context && last->event == sample->event &&
           last->thread == sample->thread && last->comm == sample->comm && last->cpu == sample->cpu;
}

static struct pms_error *find_context(struct pms_profile *profile, const struct pms_sample *sample)
{
    profile->last_task =
        (struct pms_task_state){sample->event, sample->thread, sample->comm, sample->cpu};
    uint64_t context[PMS_MAX_KEYS + 1];
    context[0] = sample->event;
    PMS_TRY(pms_keys_of_sample(&profile->options.sort, &profile->values, sample, context + 1));
    PMS_TRY(intern_id(&profile->contexts, context, (profile->sample_keys + 1) * sizeof(*context),
                      &profile->last_context));
    profile->last_context++;
    return NULL;
}

static inline struct pms_error *find_row(struct pms_profile *profile, uint32_t context,
                                         uint32_t place, size_t *row)
{
    *row = pms_pairs_get(&profile->row_of, place, context);
    if (*row != PMS_NONE)
        return NULL;
    *row = profile->rows.count;
    PMS_TRY(pms_vector_push(&profile->rows, (struct pms_profile_row){context, place}));
    return pms_pairs_add(&profile->row_of, place, context, *row);
}

static struct pms_error *find_gathered_row(struct pms_profile *profile, uint32_t location)
{
    struct pms_gathered *gathered = &profile->gathered.items[location];
    if (gathered->row)
        return NULL;
    uint32_t place;
    size_t row;
    PMS_TRY(pms_frames_site(&profile->frames, location, PMS_SAMPLED, &place));
    PMS_TRY(find_row(profile, gathered->context - 1, place, &row));
    gathered->row = (uint32_t)row + 1;
    return NULL;
}

static struct pms_error *hand_to_row(struct pms_profile *profile, uint32_t location)
{
    struct pms_gathered *gathered = &profile->gathered.items[location];
    if (!gathered->tally.samples)
        return NULL;
    PMS_TRY(find_gathered_row(profile, location));
    pms_sample_tally_add(&profile->rows.items[gathered->row - 1].self, gathered->tally);
    gathered->tally = (struct pms_sample_tally){0};
    return NULL;
}

static bool is_named(const struct pms_profile *profile, uint32_t location)
{
    const struct pms_stream_tables *tables = pms_stream_tables(profile->frames.stream);
    const struct pms_function *function =
        &tables->functions.items[tables->locations.items[location].function];
    return function->name && !(function->symbol && function->symbol->stripped);
}

struct pms_error *pms_profile_add(struct pms_profile *profile, const struct pms_sample *sample)
{
    const struct pms_profile_options *options = &profile->options;
    if (options->hide_unresolved && !is_named(profile, sample->location))
        return NULL;
    uint64_t period = options->by_latency ? PMS_MAX(sample->weight, 1) : sample->period;
    if (!keeps_context(profile, sample))
        PMS_TRY(find_context(profile, sample));
    if (sample->location >= profile->gathered.count)
        PMS_TRY(pms_vector_resize(&profile->gathered, (size_t)sample->location + 1));
    if (sample->coming < profile->gathered.count)
        pms_prefetch(&profile->gathered.items[sample->coming]);
    struct pms_gathered *gathered = &profile->gathered.items[sample->location];
    if (gathered->context != profile->last_context) {
        PMS_TRY(hand_to_row(profile, sample->location));
        *gathered = (struct pms_gathered){profile->last_context};
    }
    pms_sample_tally_add(&gathered->tally, (struct pms_sample_tally){1, period});
    if (!sample->depth)
        return NULL;
    PMS_TRY(find_gathered_row(profile, sample->location));
    return pms_stacks_add(&profile->stacks, &profile->frames, sample, gathered->row - 1,
                          PMS_NO_ROOT, period);
}

enum pass { COUNT_TAILS, PLACE_TAILS };

static void meet(struct pms_profile *profile, enum pass pass, struct pms_profile_row *row,
                 struct pms_tail_start tail)
{
    row->last_stack = tail.stack + 1;
    if (pass == COUNT_TAILS)
        row->tail_count++;
    else if (row->first_tail != PMS_NONE)
        profile->tails.items[row->first_tail + row->tail_count++] = tail;
}

/*
 * Brings each stack to the rows that it counts for. As in perf, the sampled row's graph gets the
 * whole stack, and another row's gets the part from where that row first appears.
 */
static struct pms_error *visit_stacks(struct pms_profile *profile, enum pass pass)
{
    for (uint32_t index = 0; index < profile->stacks.all.count; index++) {
        const struct pms_stack *stack = profile->stacks.all.items[index];
        uint32_t context = profile->rows.items[stack->owner].context;
        meet(profile, pass, &profile->rows.items[stack->owner], (struct pms_tail_start){index, 0});
        for (uint32_t i = 0; profile->options.children && i < stack->depth; i++) {
            size_t found;
            PMS_TRY(
                find_row(profile, context, profile->frame_places.items[stack->frames[i]], &found));
            struct pms_profile_row *row = &profile->rows.items[found];
            if (row->last_stack == index + 1)
                continue;
            if (pass == COUNT_TAILS)
                pms_sample_tally_add(&row->total, stack->tally);
            meet(profile, pass, row, (struct pms_tail_start){index, i});
        }
    }
    return NULL;
}

static bool is_shown(const struct pms_profile *profile, const struct pms_profile_row *row)
{
    return pms_percent(row->total.period, event_of(profile, row)->whole.period) >=
           profile->options.percent_limit;
}

uint64_t pms_graph_least_period(const struct pms_profile *profile,
                                const struct pms_event_profile *event)
{
    const struct pms_graph_style *style = &profile->options.graph;
    if (style->shape == PMS_GRAPH_FRACTAL)
        return 0;
    double least = (double)event->whole.period * style->threshold / 100;
    return least < 0x1p64 ? (uint64_t)ceil(least) : UINT64_MAX;
}

/* Lists the stacks of each row that is heavy enough to have a graph. */
static struct pms_error *index_tails(struct pms_profile *profile)
{
    size_t count = 0;
    PMS_FOR_EACH (row, &profile->rows) {
        bool wanted = is_shown(profile, row) &&
                      row->total.period >= pms_graph_least_period(profile, event_of(profile, row));
        row->first_tail = wanted ? count : PMS_NONE;
        count += wanted ? row->tail_count : 0;
        row->tail_count = row->last_stack = 0;
    }
    PMS_TRY(pms_vector_reserve(&profile->tails, count));
    return visit_stacks(profile, PLACE_TAILS);
}

struct rank {
    uint64_t total, self;
    uint32_t event, row;
};

/* Of rows with equal totals the caller, which has less of its own, comes first. */
static int by_rank(const void *left, const void *right)
{
    const struct rank *a = left, *b = right;
    if (a->event != b->event)
        return PMS_COMPARE(a->event, b->event);
    return PMS_COMPARE(b->total, a->total) ?: PMS_COMPARE(a->self, b->self) ?: PMS_COMPARE(a->row, b->row);
}

static struct pms_error *order_rows(struct pms_profile *profile)
{
    PMS_SCOPED(pms_vector_release) PMS_VECTOR(struct rank) ranks = {0};
    PMS_FOR_EACH (row, &profile->rows) {
        struct rank rank = {row->total.period, row->self.period,
                            (uint32_t)(event_of(profile, row) - profile->events.items),
                            (uint32_t)(row - profile->rows.items)};
        if (is_shown(profile, row))
            PMS_TRY(pms_vector_push(&ranks, rank));
    }
    pms_vector_sort(&ranks, by_rank);
    PMS_TRY(pms_vector_resize(&profile->order, ranks.count));
    for (size_t i = 0; i < ranks.count; i++) {
        struct pms_event_profile *event = &profile->events.items[ranks.items[i].event];
        profile->order.items[i] = ranks.items[i].row;
        if (!event->row_count++)
            event->rows = &profile->order.items[i];
    }
    return NULL;
}

static struct pms_error *sum_up(struct pms_profile *profile, bool last)
{
    for (uint32_t location = 0; location < profile->gathered.count; location++)
        PMS_TRY(hand_to_row(profile, location));
    if (last)
        pms_vector_release(&profile->gathered);
    PMS_FOR_EACH (event, &profile->events)
        *event = (struct pms_event_profile){0};
    PMS_FOR_EACH (row, &profile->rows) {
        *row = (struct pms_profile_row){row->context, row->place, row->self, row->self};
        pms_sample_tally_add(&event_of(profile, row)->counted, row->self);
    }
    /* The stream sums periods, so the latency of what it filtered out is not known. */
    bool relative = profile->options.relative || profile->options.by_latency;
    const struct pms_event_totals *totals = pms_stream_tables(profile->frames.stream)->totals.items;
    for (size_t i = 0; i < profile->events.count; i++) {
        struct pms_event_profile *event = &profile->events.items[i];
        event->whole = relative ? event->counted
                                : (struct pms_sample_tally){totals[i].samples, totals[i].period};
    }
    PMS_TRY(pms_stacks_expand(&profile->stacks, &profile->frames,
                              profile->options.graph.order == PMS_ORDER_CALLER, last));
    PMS_TRY(visit_stacks(profile, COUNT_TAILS));
    if (profile->options.graphs)
        PMS_TRY(index_tails(profile));
    return order_rows(profile);
}

struct pms_error *pms_profile_refresh(struct pms_profile *profile)
{
    return sum_up(profile, false);
}

struct pms_error *pms_profile_finish(struct pms_profile *profile)
{
    return sum_up(profile, true);
}

const struct pms_profile_row *pms_ranked_row(const struct pms_profile *profile,
                                             const struct pms_event_profile *event, size_t rank)
{
    /* Ranked rows lie all over memory, so each step towards a later one's values is begun early. */
    enum { LEAD = 4 };
    const struct pms_profile_row *rows = profile->rows.items;
    const uint32_t *order = event->rows + rank;
    if (rank + 3 * LEAD < event->row_count) {
        const struct pms_interned *places = profile->places.entries.items;
        pms_prefetch(&rows[order[3 * LEAD]]);
        pms_prefetch(&places[rows[order[2 * LEAD]].place]);
        pms_prefetch(places[rows[order[LEAD]].place].bytes);
    }
    return &rows[*order];
}

void pms_profile_row_values(const struct pms_profile *profile, const struct pms_profile_row *row,
                            uint64_t *values)
{
    const uint64_t *of_sample = context_of(profile, row->context) + 1;
    const uint64_t *of_frame = (const uint64_t *)pms_intern_text(&profile->places, row->place);
    for (size_t i = 0; i < profile->options.sort.count; i++)
        values[i] = profile->options.sort.items[i].of_frames ? *of_frame++ : *of_sample++;
}

struct pms_error *pms_profile_row_graph(const struct pms_profile *profile,
                                        const struct pms_profile_row *row,
                                        struct pms_call_tree *tree)
{
    PMS_TRY(pms_vector_reserve(&tree->tails, row->tail_count));
    for (size_t i = 0; i < row->tail_count; i++) {
        struct pms_tail_start start = profile->tails.items[row->first_tail + i];
        const struct pms_stack *stack = profile->stacks.all.items[start.stack];
        tree->tails.items[tree->tails.count++] = (struct pms_tail){
            stack->frames + start.frame, stack->depth - start.frame, .tally = stack->tally};
    }
    const struct pms_graph_style *style = &profile->options.graph;
    struct pms_call_tree_options options = {
        .labels = profile->frame_labels.items,
        .label_count = profile->labels.entries.count,
        .least_period = pms_graph_least_period(profile, event_of(profile, row)),
        .least_share = style->shape == PMS_GRAPH_FRACTAL ? style->threshold / 100 : 0,
        .most_children = style->shape <= PMS_GRAPH_FRACTAL ? style->limit : 0,
    };
    return pms_call_tree_build(tree, &options);
}
