#include "counting/saved/grid.h"

#include <stdio.h>

#include "base/clock.h"
#include "counting/saved/implied.h"
#include "counting/saved/label.h"

/* A row, as a part of one input's count in one scope. */
struct pms_grid_part {
    size_t cell;
    const char *pmu;
    const struct pms_count *row;
};

static int compare_parts(const void *left, const void *right)
{
    const struct pms_grid_part *a = left, *b = right;
    if (a->cell != b->cell)
        return PMS_COMPARE(a->cell, b->cell);
    int order = strcasecmp(a->pmu, b->pmu);
    /* Of several rows for one PMU, the best comes first. */
    order = order ? order : PMS_COMPARE(a->row->status, b->row->status);
    order = order ? order : PMS_COMPARE(b->row->coverage, a->row->coverage);
    return order ? order : PMS_COMPARE(a->row, b->row);
}

static struct pms_error *enter_scope(struct pms_grid_view *view, const char *label, size_t *scope)
{
    *scope = view->scopes.list.count - 1;
    if (view->scopes.list.count && pms_equal(pms_vector_last(&view->scopes.list)->label, label))
        return NULL;
    PMS_TRY(pms_intern_add(&view->labels, label, strlen(label), scope));
    if (*scope < view->scopes.list.count)
        return NULL;
    return pms_vector_push(&view->scopes.list, (struct pms_scope){label, -1});
}

static void add_to(struct pms_count *sum, const struct pms_count *part, bool sum_sources)
{
    if (!sum->event || (sum->status == PMS_COUNTED && part->status != PMS_COUNTED)) {
        *sum = *part;
    } else if (sum->status == PMS_COUNTED) {
        sum->value += part->value;
        sum->enabled_ns += part->enabled_ns;
        sum->cpus = sum_sources ? PMS_MAX(sum->cpus, part->cpus) : sum->cpus + part->cpus;
        sum->coverage = PMS_MIN(sum->coverage, part->coverage);
        sum->sources =
            sum_sources ? sum->sources + part->sources : PMS_MAX(sum->sources, part->sources);
    }
}

static const struct pms_count *find_clock(const struct pms_result *result)
{
    for (size_t i = 0; result->scope_kind == PMS_SCOPE_ALL && i < result->counts.count; i++) {
        const struct pms_count *row = &result->counts.items[i];
        if (row->status == PMS_COUNTED && *row->unit && pms_saved_is_clock(row->event))
            return row;
    }
    return NULL;
}

static void merge_turns(struct pms_grid *grid, const struct pms_grid_part *parts, size_t count,
                        const struct pms_count *clock, struct pms_count *sum)
{
    const struct pms_matcher *matcher = grid->matcher;
    bool known = matcher->inputs.items[parts->cell % matcher->inputs.count].over_core_types;
    struct pms_turns turns = {.target = parts->row->cgroup ? PMS_TARGET_CPUS : grid->target,
                              .clock = clock};
    for (; turns.count < count; turns.count++) {
        if (!known && !pms_turns_is_core_type(parts[turns.count].pmu))
            return;
        turns.rows[turns.count] = parts[turns.count].row;
    }
    pms_turns_merge(&turns, sum);
}

static void sum_parts(struct pms_grid *grid, struct pms_grid_view *view,
                      const struct pms_count *clock)
{
    struct pms_grid_part *parts = grid->parts.items;
    size_t kept = 0;
    pms_vector_sort(&grid->parts, compare_parts);
    for (size_t i = 0; i < grid->parts.count; i++) {
        if (kept && parts[kept - 1].cell == parts[i].cell &&
            pms_equal_any_case(parts[kept - 1].pmu, parts[i].pmu))
            grid->saw_repeats |= parts[kept - 1].row->value != parts[i].row->value &&
                                 parts[i].row->status == PMS_COUNTED;
        else
            parts[kept++] = parts[i];
    }
    for (size_t first = 0, end; first < kept; first = end) {
        size_t cell = parts[first].cell;
        for (end = first; end < kept && parts[end].cell == cell; end++)
            add_to(&view->cells.items[cell], parts[end].row, true);
        if (grid->from_perf && end - first > 1 && end - first <= PMS_MAX_CORE_TYPES)
            merge_turns(grid, parts + first, end - first, clock, &view->cells.items[cell]);
    }
}

static struct pms_error *add_row(struct pms_grid *grid, struct pms_grid_view *view,
                                 const struct pms_count *row, const char *cgroup)
{
    const struct pms_matcher *matcher = grid->matcher;
    size_t index = pms_matcher_column(matcher, row), scope = 0;
    bool scopeless = view->scopes.kind != PMS_SCOPE_ALL && pms_equal(row->scope, "all");
    if (row->cgroup == cgroup && !scopeless)
        PMS_TRY(enter_scope(view, row->scope, &scope));
    if (index == PMS_NONE)
        return NULL;
    const struct pms_saved_column *column = &matcher->columns.items[index];
    PMS_FOR_EACH (input, &column->inputs) {
        struct pms_count *shared = &grid->everywhere.items[*input];
        if (matcher->inputs.items[*input].is_tool || (scopeless && row->status != PMS_COUNTED)) {
            if (!shared->event || shared->status != PMS_COUNTED)
                *shared = *row;
        } else if (row->cgroup == cgroup && !scopeless) {
            PMS_TRY(pms_vector_push(
                &grid->parts,
                (struct pms_grid_part){scope * matcher->inputs.count + *input, column->pmu, row}));
        }
    }
    return NULL;
}

static void reset_view(struct pms_grid_view *view, enum pms_scope_kind kind)
{
    view->used = false;
    view->scopes.kind = kind;
    view->scopes.list.count = view->cells.count = 0;
    pms_intern_release(&view->labels);
}

static struct pms_error *size_cells(const struct pms_grid *grid, struct pms_grid_view *view)
{
    view->used = true;
    return pms_vector_resize(&view->cells, view->scopes.list.count * grid->matcher->inputs.count);
}

static struct pms_error *fill_own_view(struct pms_grid *grid, const struct pms_result *result,
                                       const char *cgroup)
{
    struct pms_grid_view *view = &grid->views[result->scope_kind];
    size_t scope;
    if (result->scope_kind == PMS_SCOPE_ALL)
        PMS_TRY(enter_scope(view, "all", &scope));
    /* The scope "unknown" comes last. */
    for (int pass = 0; pass < 2; pass++)
        PMS_FOR_EACH (row, &result->counts)
            if ((*row->scope == 'u' && pms_equal(row->scope, "unknown")) == pass)
                PMS_TRY(add_row(grid, view, row, cgroup));
    PMS_TRY(size_cells(grid, view));
    sum_parts(grid, view, cgroup ? NULL : find_clock(result));
    return NULL;
}

/* The label of the wider scope that holds this one; NULL if the label does not tell. */
static const char *widen(const char *label, enum pms_scope_kind kind, char *buffer, size_t size)
{
    if (kind == PMS_SCOPE_ALL)
        return "all";
    if (pms_equal(label, "unknown"))
        return label;
    struct pms_label place = pms_label_parse(label);
    if (kind == PMS_SCOPE_SOCKET && place.has_socket)
        snprintf(buffer, size, "S%d", place.socket);
    else if (kind == PMS_SCOPE_DIE && place.has_die)
        snprintf(buffer, size, "S%d-D%d", place.socket, place.die);
    else
        return NULL;
    return buffer;
}

static struct pms_error *fill_wider_view(struct pms_grid *grid, const struct pms_grid_view *own,
                                         struct pms_grid_view *view)
{
    size_t inputs = grid->matcher->inputs.count;
    for (size_t from = 0; from < own->scopes.list.count; from++) {
        char buffer[32];
        const char *label =
            widen(own->scopes.list.items[from].label, view->scopes.kind, buffer, sizeof(buffer));
        size_t to;
        view->used = label;
        if (!label)
            return NULL;
        PMS_TRY(enter_scope(view, label, &to));
        view->scopes.list.items[to].label = pms_intern_text(&view->labels, to);
        PMS_TRY(size_cells(grid, view));
        for (size_t input = 0; input < inputs; input++) {
            const struct pms_count *part = &own->cells.items[from * inputs + input];
            /* A thread that never ran adds nothing. */
            bool idle = own->scopes.kind == PMS_SCOPE_THREAD && part->status == PMS_NOT_COUNTED;
            struct pms_count *sum = &view->cells.items[to * inputs + input];
            if (part->event && !idle) {
                add_to(sum, part, false);
                /* One PMU may serve several scopes, so their numbers do not add up. */
                sum->sources = 0;
            }
        }
    }
    return NULL;
}

static int listed_die(const struct pms_strings *dies, const char *label)
{
    for (size_t i = 0; i < dies->count; i++)
        if (pms_equal_any_case(dies->items[i], label))
            return (int)i;
    return -1;
}

static int rank_of_die(const struct pms_scopes *scopes, struct pms_label place)
{
    int rank = 0;
    PMS_FOR_EACH (scope, &scopes->list) {
        struct pms_label other = pms_label_parse(scope->label);
        rank += other.has_die && (other.socket != place.socket ? other.socket < place.socket
                                                               : other.die < place.die);
    }
    return rank;
}

/* Dies have the machine's numbers if it has all of them, and else are numbered in order. */
static void number_scopes(const struct pms_grid *grid, struct pms_scopes *scopes)
{
    bool listed = true;
    PMS_FOR_EACH (scope, &scopes->list)
        listed &=
            !pms_label_parse(scope->label).has_die || listed_die(grid->dies, scope->label) >= 0;
    PMS_FOR_EACH (scope, &scopes->list) {
        struct pms_label place = pms_label_parse(scope->label);
        if (place.kind == PMS_SCOPE_DIE)
            scope->number =
                listed ? listed_die(grid->dies, scope->label) : rank_of_die(scopes, place);
        else if (place.kind == scopes->kind)
            scope->number = place.kind == PMS_SCOPE_NODE ? place.node : place.socket;
    }
}

static const struct pms_count *read_cell(const struct pms_metric_inputs *inputs,
                                         enum pms_scope_kind kind, size_t scope, size_t use)
{
    const struct pms_grid *grid = inputs->source;
    const struct pms_count *cell = &grid->everywhere.items[use];
    if (!cell->event)
        cell = &grid->views[kind].cells.items[scope * grid->matcher->inputs.count + use];
    return cell->event ? cell : NULL;
}

static void fill_elapsed(struct pms_grid *grid, double seconds)
{
    for (size_t i = 0; i < grid->everywhere.count; i++) {
        struct pms_count *cell = &grid->everywhere.items[i];
        if (!grid->matcher->inputs.items[i].is_elapsed ||
            (cell->event && cell->status == PMS_COUNTED))
            continue;
        bool known = __builtin_isfinite(seconds);
        *cell = (struct pms_count){.event = "duration_time",
                                   .status = known ? PMS_COUNTED : PMS_NOT_COUNTED,
                                   .value = seconds * PMS_SECOND,
                                   .coverage = 1,
                                   .reason = known ? NULL
                                                   : "the file does not say how long the run took"};
    }
}

struct pms_error *pms_grid_fill(struct pms_grid *grid, const struct pms_result *result,
                                const char *cgroup, struct pms_metric_inputs *inputs)
{
    enum pms_scope_kind own = result->scope_kind;
    for (enum pms_scope_kind kind = 0; kind < PMS_SCOPE_KINDS; kind++)
        reset_view(&grid->views[kind], kind);
    grid->parts.count = grid->everywhere.count = 0;
    PMS_TRY(pms_vector_resize(&grid->everywhere, grid->matcher->inputs.count));
    PMS_TRY(fill_own_view(grid, result, cgroup));
    fill_elapsed(grid, result->usage.elapsed);
    *inputs = (struct pms_metric_inputs){
        .kind = own, .cgroup = cgroup, .read = read_cell, .source = grid};
    for (enum pms_scope_kind kind = 0; kind < PMS_SCOPE_KINDS; kind++) {
        struct pms_grid_view *view = &grid->views[kind];
        bool asked = grid->kinds >> kind & 1;
        if (kind != own && (asked || kind == PMS_SCOPE_ALL))
            PMS_TRY(fill_wider_view(grid, &grid->views[own], view));
        if (asked)
            number_scopes(grid, &view->scopes);
        inputs->scopes[kind] = view->used ? &view->scopes : NULL;
    }
    return NULL;
}

void pms_grid_release(struct pms_grid *grid)
{
    for (size_t kind = 0; kind < PMS_SCOPE_KINDS; kind++) {
        pms_scopes_release(&grid->views[kind].scopes);
        pms_intern_release(&grid->views[kind].labels);
        pms_vector_release(&grid->views[kind].cells);
    }
    pms_vector_release(&grid->everywhere);
    pms_vector_release(&grid->parts);
}
