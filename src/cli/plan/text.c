#include <inttypes.h>

#include "cli/plan/print.h"
#include "render/escape.h"

enum { MOST_GROUPS_LISTED = 8, MOST_SCOPES_LISTED = 4 };

static const char *plural(size_t count, const char *ending)
{
    return count == 1 ? "" : ending;
}

static void print_counters(const struct pms_planned_pmu *pmu, struct pms_text *out)
{
    static const char *const sources[] = {
        [PMS_COUNTERS_ASSUMED] = "assumed",
        [PMS_COUNTERS_FROM_TABLE] = "from tables",
        [PMS_COUNTERS_FROM_CPUID] = "from CPUID",
        [PMS_COUNTERS_FROM_DRIVER] = "from the driver",
    };
    if (pmu->source == PMS_COUNTERS_FREE_RUNNING || pmu->pmu->absent) {
        pms_text_add(out, pmu->pmu->absent ? ": absent" : ": free-running counters");
        return;
    }
    pms_text_printf(out, ": %d general", __builtin_popcountll(pmu->general));
    if (pmu->fixed)
        pms_text_printf(out, " and %d fixed", __builtin_popcountll(pmu->fixed));
    pms_text_printf(out, " counters (%s)%s", sources[pmu->source],
                    pmu->watchdog ? ", one held by the NMI watchdog" : "");
}

void plan_counter_cell(struct pms_table *table, const struct pms_group_member *member,
                       const char *none)
{
    if (member->counter_kind == PMS_COUNTER_NONE)
        pms_cell_text(table, none);
    else
        pms_cell_printf(table, "%s%d", member->counter_kind == PMS_COUNTER_FIXED ? "fixed" : "",
                        member->counter);
}

static void put_member(struct pms_table *table, const struct pms_plan_analysis *analysis,
                       size_t index)
{
    const struct pms_group_member *member = &analysis->plan->members.items[index];
    const uint64_t *config = member->encoding->config;
    plan_counter_cell(table, member, "-");
    pms_cell_text(table, analysis->events->events.items[member->event].name);
    pms_cell_printf(table, config[1] ? "0x%" PRIx64 " 0x%" PRIx64 : "0x%" PRIx64, config[0],
                    config[1]);
    pms_row_end(table);
}

static struct pms_error *fill_member(struct pms_table *table, const void *analysis, size_t row)
{
    put_member(table, analysis, row);
    return NULL;
}

static void print_group(const struct pms_plan_analysis *analysis, size_t index,
                        struct pms_table *members)
{
    struct pms_text *out = &members->sink->text;
    const struct pms_group *group = &analysis->plan->groups.items[index];
    const struct pms_strings *scopes = &analysis->groups.items[index].scopes;
    pms_text_printf(out, "  group %zu: ", index);
    if (analysis->plan->passes > 1)
        pms_text_printf(out, "pass %zu, ", group->pass + 1);
    pms_text_fixed(out, group->pmu->absent ? 0 : 100 * group->coverage, 0);
    pms_text_printf(out, "%% coverage%s", group->user_group ? ", as written" : "");
    if (scopes->count > MOST_SCOPES_LISTED)
        pms_text_printf(out, ", in %zu scopes", scopes->count);
    else if (analysis->scopes.kind != PMS_SCOPE_ALL)
        PMS_FOR_EACH (scope, scopes)
            pms_text_printf(out, "%s %s", scope == scopes->items ? ", in" : "", *scope);
    pms_text_char(out, '\n');
    if (group->note)
        pms_sink_paragraph(members->sink, group->note, 4);
    for (size_t i = 0; i < group->count; i++)
        put_member(members, analysis, group->first_member + i);
}

/* Instances of a device that have the same groups are shown once. */
static void print_hardware(const struct pms_plan_analysis *analysis, struct pms_table *members)
{
    const struct pms_plan *plan = analysis->plan;
    struct pms_text *out = &members->sink->text;
    for (size_t first = 0, end; first < plan->pmus.count; first = end) {
        const struct pms_pmu *pmu = plan->pmus.items[first].pmu;
        for (end = first + 1; end < plan->pmus.count; end++)
            if (!pms_plan_pmus_alike(analysis, pmu, plan->pmus.items[end].pmu))
                break;
        if (pms_plan_next_group(plan, pmu, 0) == plan->groups.count)
            continue;
        pms_sink_styled(members->sink, PMS_BOLD, pmu->name);
        print_counters(&plan->pmus.items[first], out);
        pms_text_char(out, '\n');
        for (size_t i = 0; (i = pms_plan_next_group(plan, pmu, i)) < plan->groups.count; i++)
            print_group(analysis, i, members);
        if (end > first + 1) {
            pms_text_printf(out, "  and the same on %zu more, up to ", end - first - 1);
            pms_escape_terminal(out, plan->pmus.items[end - 1].pmu->name);
            pms_text_char(out, '\n');
        }
        pms_text_char(out, '\n');
    }
}

static void print_software(const struct pms_plan_analysis *analysis, struct pms_table *members)
{
    for (size_t i = 0; i < analysis->plan->groups.count; i++) {
        const struct pms_pmu *pmu = analysis->plan->groups.items[i].pmu;
        if (pmu->kind != PMS_PMU_SOFTWARE)
            continue;
        pms_sink_styled(members->sink, PMS_BOLD, pmu->name);
        pms_text_char(&members->sink->text, '\n');
        print_group(analysis, i, members);
        pms_text_char(&members->sink->text, '\n');
    }
}

static struct pms_error *fill_metric(struct pms_table *table, const void *owner, size_t row)
{
    const struct pms_plan_analysis *analysis = owner;
    const struct pms_analysed_metric *metric = &analysis->metrics.items[row], *told = metric;
    size_t count = metric->groups.count;
    pms_cell_text(table, metric->name);
    struct pms_text *where = pms_cell_draft(table);
    if (!count || count > MOST_GROUPS_LISTED) {
        pms_text_printf(where, "%zu groups", count);
    } else {
        pms_text_printf(where, "group%s", plural(count, "s"));
        PMS_FOR_EACH (group, &metric->groups)
            pms_text_printf(where, " %zu", *group);
    }
    if (metric->pmu)
        pms_text_printf(where, " on %s", metric->pmu);
    pms_text_add(where, metric->whole ? "" : metric->missing ? " (lacks an input)" : " (split)");
    pms_cell_drafted(table);
    pms_row_end(table);
    if (!metric->missing || pms_table_is_measuring(table))
        return NULL;
    while (told > analysis->metrics.items && !told[-1].missing)
        told--;
    if (told == analysis->metrics.items || !pms_equal(told[-1].missing, metric->missing))
        pms_sink_paragraph(table->sink, metric->missing, 4);
    return NULL;
}

static struct pms_error *print_metrics(const struct pms_plan_analysis *analysis,
                                       struct pms_sink *sink)
{
    static const struct pms_table_column columns[] = {{NULL, "", PMS_COLUMN_NAME, 2, 44},
                                                      {NULL, "", 0, 1}};
    PMS_SCOPED(pms_table_release) struct pms_table table = {sink, .untitled = true};
    PMS_TRY(pms_table_describe(&table, columns, PMS_LENGTH(columns)));
    pms_sink_styled(sink, PMS_BOLD, "metrics");
    pms_text_char(&sink->text, '\n');
    PMS_TRY(pms_table_print(&table, analysis->metrics.count, fill_metric, analysis));
    pms_text_char(&sink->text, '\n');
    return NULL;
}

static void print_obstacles(const struct pms_plan_analysis *analysis, struct pms_sink *sink)
{
    PMS_SCOPED(pms_text_release) struct pms_text line = {0};
    PMS_FOR_EACH (event, &analysis->events->events) {
        const char *obstacle = NULL;
        for (size_t i = 0; !obstacle && i < event->encoding_count; i++)
            obstacle = pms_encoding_obstacle(&event->encodings[i]);
        if (!obstacle)
            continue;
        line.length = 0;
        pms_text_printf(&line, "%s will not count: %s", event->name, obstacle);
        pms_sink_paragraph(sink, pms_text_string(&line), 0);
    }
    sink->text.failed |= line.failed;
}

struct pms_error *plan_print_text(const struct pms_plan_analysis *analysis, struct pms_sink *sink)
{
    static const struct pms_table_column columns[] = {
        {NULL, "", PMS_COLUMN_RIGHT, 0, 10}, {NULL, "", PMS_COLUMN_NAME, 2, 54}, {NULL, "", 0, 1}};
    const struct pms_plan *plan = analysis->plan;
    PMS_SCOPED(pms_table_release) struct pms_table members = {sink, .untitled = true};
    PMS_TRY(pms_table_describe(&members, columns, PMS_LENGTH(columns)));
    PMS_TRY(pms_table_measure(&members, plan->members.count, fill_member, analysis));
    pms_table_begin(&members);
    print_hardware(analysis, &members);
    print_software(analysis, &members);
    if (analysis->metrics.count)
        PMS_TRY(print_metrics(analysis, sink));
    print_obstacles(analysis, sink);
    pms_text_printf(&sink->text, "%zu group%s, %zu open%s, %zu pass%s", plan->groups.count,
                    plural(plan->groups.count, "s"), plan->members.count,
                    plural(plan->members.count, "s"), plan->passes, plural(plan->passes, "es"));
    size_t whole = 0;
    PMS_FOR_EACH (metric, &analysis->metrics)
        whole += metric->whole;
    if (analysis->metrics.count)
        pms_text_printf(&sink->text, "; %zu of %zu metrics whole", whole, analysis->metrics.count);
    pms_text_char(&sink->text, '\n');
    return NULL;
}
