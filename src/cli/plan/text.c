#include "cli/plan/view.h"
#include "render/escape.h"

enum { EVENT_WIDTH = 54, MOST_GROUPS_LISTED = 8, MOST_SCOPES_LISTED = 4 };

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

static void print_member(const struct plan_view *view, const struct pms_group_member *member,
                         struct pms_text *out)
{
    size_t start = out->length;
    plan_view_counter(member, out);
    if (out->length == start)
        pms_text_char(out, '-');
    pms_text_align_right(out, start, 10);
    pms_text_add(out, "  ");
    start = out->length;
    pms_escape_terminal_cut(out, view->events->events.items[member->event].name, EVENT_WIDTH);
    pms_text_align_left(out, start, EVENT_WIDTH);
    pms_text_add(out, " 0x");
    pms_text_hex(out, member->encoding->config[0]);
    if (member->encoding->config[1]) {
        pms_text_add(out, " 0x");
        pms_text_hex(out, member->encoding->config[1]);
    }
    pms_text_char(out, '\n');
}

static void print_group(const struct plan_view *view, size_t index, struct pms_text *out)
{
    const struct pms_group *group = &view->plan->groups.items[index];
    const struct pms_strings *scopes = &view->groups.items[index].scopes;
    pms_text_printf(out, "  group %zu: ", index);
    if (view->plan->passes > 1)
        pms_text_printf(out, "pass %zu, ", group->pass + 1);
    pms_text_fixed(out, group->pmu->absent ? 0 : 100 * group->coverage, 0);
    pms_text_printf(out, "%% coverage%s", group->user_group ? ", as written" : "");
    if (scopes->count > MOST_SCOPES_LISTED)
        pms_text_printf(out, ", in %zu scopes", scopes->count);
    else if (view->scopes.kind != PMS_SCOPE_ALL)
        PMS_FOR_EACH (scope, scopes)
            pms_text_printf(out, "%s %s", scope == scopes->items ? ", in" : "", *scope);
    pms_text_char(out, '\n');
    if (group->note) {
        pms_text_add(out, "    ");
        pms_escape_paragraph(out, group->note, 4, PMS_TEXT_WIDTH);
    }
    for (size_t i = 0; i < group->count; i++)
        print_member(view, &view->plan->members.items[group->first_member + i], out);
}

/* The first group of the PMU from `index` on, or the number of groups. */
static size_t next_group(const struct pms_plan *plan, const struct pms_pmu *pmu, size_t index)
{
    while (index < plan->groups.count && plan->groups.items[index].pmu != pmu)
        index++;
    return index;
}

static bool are_groups_alike(const struct plan_view *view, size_t left, size_t right)
{
    const struct pms_plan *plan = view->plan;
    const struct pms_group *a = &plan->groups.items[left], *b = &plan->groups.items[right];
    bool alike = a->count == b->count &&
                 pms_equal(view->groups.items[left].scope, view->groups.items[right].scope);
    for (size_t i = 0; alike && i < a->count; i++)
        alike = plan->members.items[a->first_member + i].event ==
                plan->members.items[b->first_member + i].event;
    return alike;
}

static bool are_pmus_alike(const struct plan_view *view, const struct pms_pmu *a,
                           const struct pms_pmu *b)
{
    if (a->kind != PMS_PMU_UNCORE || !pms_equal(a->family, b->family))
        return false;
    for (size_t i = 0, j = 0, end = view->plan->groups.count;; i++, j++) {
        i = next_group(view->plan, a, i);
        j = next_group(view->plan, b, j);
        if (i == end || j == end)
            return i == j;
        if (!are_groups_alike(view, i, j))
            return false;
    }
}

static void print_heading(const char *heading, struct pms_sink *sink)
{
    pms_sink_style(sink, PMS_BOLD);
    pms_escape_terminal(&sink->text, heading);
    pms_sink_style(sink, PMS_PLAIN);
}

/* Instances of a device that have the same groups are shown once. */
static void print_hardware(const struct plan_view *view, struct pms_sink *sink)
{
    const struct pms_plan *plan = view->plan;
    struct pms_text *out = &sink->text;
    for (size_t first = 0, end; first < plan->pmus.count; first = end) {
        const struct pms_pmu *pmu = plan->pmus.items[first].pmu;
        for (end = first + 1; end < plan->pmus.count; end++)
            if (!are_pmus_alike(view, pmu, plan->pmus.items[end].pmu))
                break;
        if (next_group(plan, pmu, 0) == plan->groups.count)
            continue;
        print_heading(pmu->name, sink);
        print_counters(&plan->pmus.items[first], out);
        pms_text_char(out, '\n');
        for (size_t i = 0; (i = next_group(plan, pmu, i)) < plan->groups.count; i++)
            print_group(view, i, out);
        if (end > first + 1) {
            pms_text_printf(out, "  and the same on %zu more, up to ", end - first - 1);
            pms_escape_terminal(out, plan->pmus.items[end - 1].pmu->name);
            pms_text_char(out, '\n');
        }
        pms_text_char(out, '\n');
    }
}

static void print_software(const struct plan_view *view, struct pms_sink *sink)
{
    for (size_t i = 0; i < view->plan->groups.count; i++) {
        const struct pms_pmu *pmu = view->plan->groups.items[i].pmu;
        if (pmu->kind != PMS_PMU_SOFTWARE)
            continue;
        print_heading(pmu->name, sink);
        pms_text_char(&sink->text, '\n');
        print_group(view, i, &sink->text);
        pms_text_char(&sink->text, '\n');
    }
}

static void print_metrics(const struct plan_view *view, struct pms_sink *sink)
{
    struct pms_text *out = &sink->text;
    const char *told = "";
    print_heading("metrics", sink);
    pms_text_char(out, '\n');
    PMS_FOR_EACH (metric, &view->metrics) {
        size_t start = out->length, count = metric->groups.count;
        pms_text_add(out, "  ");
        pms_escape_terminal_cut(out, metric->name, 44);
        pms_text_align_left(out, start, 47);
        if (!count || count > MOST_GROUPS_LISTED) {
            pms_text_printf(out, "%zu groups", count);
        } else {
            pms_text_printf(out, "group%s", plural(count, "s"));
            PMS_FOR_EACH (group, &metric->groups)
                pms_text_printf(out, " %zu", *group);
        }
        if (metric->pmu) {
            pms_text_add(out, " on ");
            pms_escape_terminal(out, metric->pmu);
        }
        pms_text_add(out, metric->whole     ? "\n"
                          : metric->missing ? " (lacks an input)\n"
                                            : " (split)\n");
        if (metric->missing && !pms_equal(metric->missing, told)) {
            pms_text_add(out, "    ");
            pms_escape_paragraph(out, metric->missing, 4, PMS_TEXT_WIDTH);
            told = metric->missing;
        }
    }
    pms_text_char(out, '\n');
}

static void print_obstacles(const struct plan_view *view, struct pms_text *out)
{
    PMS_SCOPED(pms_text_release) struct pms_text line = {0};
    PMS_FOR_EACH (event, &view->events->events) {
        const char *obstacle = NULL;
        for (size_t i = 0; !obstacle && i < event->encoding_count; i++)
            obstacle = plan_view_obstacle(&event->encodings[i]);
        if (!obstacle)
            continue;
        line.length = 0;
        pms_text_printf(&line, "%s will not count: %s", event->name, obstacle);
        pms_escape_paragraph(out, pms_text_string(&line), 0, PMS_TEXT_WIDTH);
    }
    out->failed |= line.failed;
}

void plan_print_text(const struct plan_view *view, struct pms_sink *sink)
{
    const struct pms_plan *plan = view->plan;
    print_hardware(view, sink);
    print_software(view, sink);
    if (view->metrics.count)
        print_metrics(view, sink);
    print_obstacles(view, &sink->text);
    pms_text_printf(&sink->text, "%zu group%s, %zu open%s, %zu pass%s", plan->groups.count,
                    plural(plan->groups.count, "s"), plan->members.count,
                    plural(plan->members.count, "s"), plan->passes, plural(plan->passes, "es"));
    size_t whole = 0;
    PMS_FOR_EACH (metric, &view->metrics)
        whole += metric->whole;
    if (view->metrics.count)
        pms_text_printf(&sink->text, "; %zu of %zu metrics whole", whole, view->metrics.count);
    pms_text_char(&sink->text, '\n');
}
