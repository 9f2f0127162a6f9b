/* The plan for programs to read. */
#include "cli/plan/print.h"

/* Where fixed and general counters both start at 0, Linux numbers the fixed ones from here. */
enum { FIRST_FIXED_INDEX = 32 };

static struct pms_error *fill_csv(struct pms_table *table, const void *owner, size_t row)
{
    const struct pms_plan_analysis *analysis = owner;
    const struct pms_group_member *member = &analysis->plan->members.items[row];
    const struct pms_group *group = &analysis->plan->groups.items[member->group];
    pms_cell_unsigned(table, member->group);
    pms_cell_text(table, member->encoding->pmu->name);
    pms_cell_text(table, analysis->groups.items[member->group].scope);
    pms_cell_unsigned(table, group->pass);
    pms_cell_real(table, group->pmu->absent ? 0 : group->coverage);
    pms_cell_text(table, analysis->events->events.items[member->event].name);
    pms_cell_hex(table, member->encoding->config[0]);
    pms_cell_hex(table, member->encoding->config[1]);
    plan_counter_cell(table, member, NULL);
    pms_row_end(table);
    return NULL;
}

struct pms_error *plan_print_csv(const struct pms_plan_analysis *analysis, struct pms_sink *sink)
{
    static const struct pms_table_column columns[] = {
        {"group"}, {"pmu"},    {"scope"},   {"pass"},    {"coverage"},
        {"event"}, {"config"}, {"config1"}, {"counter"},
    };
    PMS_SCOPED(pms_table_release) struct pms_table table = {sink, PMS_FORMAT_CSV};
    PMS_TRY(pms_table_describe(&table, columns, PMS_LENGTH(columns)));
    return pms_table_print(&table, analysis->plan->members.count, fill_csv, analysis);
}

static void write_member(const struct pms_plan_analysis *analysis,
                         const struct pms_group_member *member, int first_fixed,
                         struct pms_json *json)
{
    static const char *const kinds[] = {
        [PMS_COUNTER_GENERAL] = "general",
        [PMS_COUNTER_FIXED] = "fixed",
    };
    pms_json_begin_object(json, NULL);
    pms_json_string(json, "event", analysis->events->events.items[member->event].name);
    pms_json_hex(json, "config", member->encoding->config[0]);
    pms_json_hex(json, "config1", member->encoding->config[1]);
    if (member->counter_kind == PMS_COUNTER_NONE)
        pms_json_null(json, "counter");
    else
        pms_json_signed(json, "counter",
                        member->counter +
                            (member->counter_kind == PMS_COUNTER_FIXED ? first_fixed : 0));
    pms_json_string(json, "counter_kind", kinds[member->counter_kind]);
    pms_json_end_object(json);
}

static void write_group(const struct pms_plan_analysis *analysis, size_t index,
                        struct pms_json *json)
{
    const struct pms_group *group = &analysis->plan->groups.items[index];
    int first_fixed = 0;
    PMS_FOR_EACH (pmu, &analysis->plan->pmus)
        if (pmu->pmu == group->pmu && pmu->general & pmu->fixed)
            first_fixed = FIRST_FIXED_INDEX;
    pms_json_begin_object(json, NULL);
    pms_json_string(json, "pmu", group->pmu->name);
    pms_json_string(json, "scope", analysis->groups.items[index].scope);
    pms_json_begin_array(json, "scopes");
    PMS_FOR_EACH (scope, &analysis->groups.items[index].scopes)
        pms_json_string(json, NULL, *scope);
    pms_json_end_array(json);
    pms_json_unsigned(json, "pass", group->pass);
    pms_json_real(json, "coverage", group->pmu->absent ? 0 : group->coverage);
    pms_json_string(json, "written_as", group->user_group);
    pms_json_string(json, "note", group->note);
    pms_json_begin_array(json, "events");
    for (size_t i = 0; i < group->count; i++)
        write_member(analysis, &analysis->plan->members.items[group->first_member + i], first_fixed,
                     json);
    pms_json_end_array(json);
    pms_json_end_object(json);
}

static void write_metric(const struct pms_analysed_metric *metric, struct pms_json *json)
{
    pms_json_begin_object(json, NULL);
    pms_json_string(json, "metric", metric->name);
    pms_json_string(json, "pmu", metric->pmu);
    pms_json_begin_array(json, "groups");
    PMS_FOR_EACH (group, &metric->groups)
        pms_json_unsigned(json, NULL, *group);
    pms_json_end_array(json);
    pms_json_bool(json, "whole", metric->whole);
    pms_json_string(json, "missing", metric->missing);
    pms_json_end_object(json);
}

static void write_pmu(const struct pms_planned_pmu *pmu, struct pms_json *json)
{
    static const char *const sources[] = {
        [PMS_COUNTERS_ASSUMED] = "assumed",           [PMS_COUNTERS_FROM_TABLE] = "table",
        [PMS_COUNTERS_FROM_CPUID] = "cpuid",          [PMS_COUNTERS_FROM_DRIVER] = "driver",
        [PMS_COUNTERS_FREE_RUNNING] = "free-running",
    };
    pms_json_begin_object(json, NULL);
    pms_json_string(json, "pmu", pmu->pmu->name);
    pms_json_hex(json, "general", pmu->general);
    pms_json_hex(json, "fixed", pmu->fixed);
    pms_json_string(json, "source", pmu->pmu->absent ? NULL : sources[pmu->source]);
    pms_json_bool(json, "watchdog", pmu->watchdog);
    pms_json_unsigned(json, "passes", pmu->passes);
    pms_json_end_object(json);
}

static void write_obstacles(const struct pms_event *event, struct pms_json *json)
{
    for (size_t i = 0; i < event->encoding_count; i++) {
        const char *obstacle = pms_encoding_obstacle(&event->encodings[i]);
        if (!obstacle)
            continue;
        pms_json_begin_object(json, NULL);
        pms_json_string(json, "event", event->name);
        pms_json_string(json, "pmu", event->encodings[i].pmu->name);
        pms_json_string(json, "reason", obstacle);
        pms_json_end_object(json);
    }
}

void plan_print_json(const struct pms_plan_analysis *analysis, struct pms_text *out)
{
    struct pms_json json = pms_json_begin_document(out);
    pms_json_unsigned(&json, "passes", analysis->plan->passes);
    pms_json_begin_array(&json, "groups");
    for (size_t i = 0; i < analysis->plan->groups.count; i++)
        write_group(analysis, i, &json);
    pms_json_end_array(&json);
    pms_json_begin_array(&json, "metrics");
    PMS_FOR_EACH (metric, &analysis->metrics)
        write_metric(metric, &json);
    pms_json_end_array(&json);
    pms_json_begin_array(&json, "pmus");
    PMS_FOR_EACH (pmu, &analysis->plan->pmus)
        write_pmu(pmu, &json);
    pms_json_end_array(&json);
    pms_json_begin_array(&json, "unsupported");
    PMS_FOR_EACH (event, &analysis->events->events)
        write_obstacles(event, &json);
    pms_json_end_array(&json);
    pms_json_end_document(&json);
}
