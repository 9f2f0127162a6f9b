/* Finds the JSON values in a file, and reads those that are rows of `perf stat -j`. */
#include <limits.h>
#include <stdio.h>

#include "saved/reader.h"

json_object *pms_member(json_object *object, const char *key, json_type type)
{
    json_object *member = NULL;
    json_object_object_get_ex(object, key, &member);
    return json_object_is_type(member, type) ? member : NULL;
}

const char *pms_member_string(json_object *object, const char *key, const char *otherwise)
{
    json_object *member = pms_member(object, key, json_type_string);
    return member ? json_object_get_string(member) : otherwise;
}

double pms_member_real(json_object *object, const char *key, double otherwise)
{
    json_object *member = NULL;
    double value = otherwise;
    json_object_object_get_ex(object, key, &member);
    if (json_object_is_type(member, json_type_int) || json_object_is_type(member, json_type_double))
        value = json_object_get_double(member);
    else if (json_object_is_type(member, json_type_string) &&
             !pms_saved_parse_decimal(json_object_get_string(member), &value))
        return otherwise;
    return __builtin_isfinite(value) ? value : otherwise;
}

static json_object *parse(struct pms_saved *saved, const char *text, size_t length)
{
    json_tokener_reset(saved->tokener);
    return json_tokener_parse_ex(saved->tokener, text, (int)PMS_MIN(length + 1, INT_MAX));
}

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

/*
 * Some of perf's lines are not JSON: they have decimal commas, a bare nan, or no closing brace.
 * The last two come with its own metrics, which end the line and are of no use here.
 */
static json_object *parse_perf_line(struct pms_saved *saved)
{
    struct pms_text *line = &saved->line;
    char *metric = strstr(line->bytes, ", \"metric");
    if (metric && !strstr(metric, "\"pcnt-running\"")) {
        line->length = (size_t)(metric - line->bytes);
        pms_text_char(line, '}');
    }
    bool quoted = false;
    for (size_t i = 1; i + 1 < line->length; i++) {
        quoted ^= line->bytes[i] == '"' && line->bytes[i - 1] != '\\';
        if (!quoted && line->bytes[i] == ',' && is_digit(line->bytes[i - 1]) &&
            is_digit(line->bytes[i + 1]))
            line->bytes[i] = '.';
    }
    return parse(saved, pms_text_string(line), line->length);
}

static struct pms_error *refuse_json(struct pms_saved *saved)
{
    enum json_tokener_error code = json_tokener_get_error(saved->tokener);
    if (code == json_tokener_error_depth)
        return pms_saved_mistake(saved, "the JSON is nested more than %d deep",
                                 PMS_MAX_SAVED_DEPTH);
    bool cut_short = code == json_tokener_continue || code == json_tokener_error_parse_eof;
    return pms_saved_mistake(saved, "damaged JSON: %s",
                             cut_short ? "it is cut short" : json_tokener_error_desc(code));
}

/* A value that may span lines. A line that merely starts with a bracket is the workload's. */
static struct pms_error *parse_from_line(struct pms_saved *saved, json_object **value)
{
    size_t start = saved->line_start + strcspn(saved->contents.bytes + saved->line_start, "{[");
    const char *text = saved->contents.bytes + start,
               *inside = text + 1 + strspn(text + 1, " \t\r\n");
    if (*inside != (*text == '[' ? '{' : '"'))
        return NULL;
    *value = parse(saved, text, saved->contents.length - start);
    size_t end =
        PMS_MIN(start + json_tokener_get_parse_end(saved->tokener), saved->contents.length);
    if (*value) {
        saved->at = end;
        return NULL;
    }
    saved->line_start = end;
    return refuse_json(saved);
}

/* Leaves the next value in saved->pending, or NULL at the end of the file or of a run. */
static struct pms_error *parse_next(struct pms_saved *saved)
{
    json_object_put(PMS_TAKE(saved->pending));
    saved->next_pending = 0;
    while (!saved->pending && pms_saved_take_line(saved) && !pms_saved_run_ends(saved)) {
        const char *line = saved->line.bytes + strspn(saved->line.bytes, " \t");
        if (*line == '{' && strstr(line, "\"counter-value\"")) {
            saved->pending = parse_perf_line(saved);
            if (!saved->pending)
                return refuse_json(saved);
        } else if (*line == '[' || (*line == '{' && !strstr(line, "\"metric-value\"") &&
                                    !strstr(line, "\"metricgroup\""))) {
            PMS_TRY(parse_from_line(saved, &saved->pending));
        }
    }
    return NULL;
}

/* The next value that has not been used, looking into arrays. */
static struct pms_error *peek(struct pms_saved *saved, json_object **value)
{
    for (;;) {
        bool is_array = json_object_is_type(saved->pending, json_type_array);
        if (saved->pending &&
            saved->next_pending < (is_array ? json_object_array_length(saved->pending) : 1)) {
            *value = is_array ? json_object_array_get_idx(saved->pending, saved->next_pending)
                              : saved->pending;
            if (*value)
                return NULL;
            saved->next_pending++;
            continue;
        }
        PMS_TRY(parse_next(saved));
        *value = NULL;
        if (!saved->pending)
            return NULL;
    }
}

static const char *read_scope(json_object *object, char *label, size_t size)
{
    static const char *const keys[] = {"core",  "die",     "socket", "node",
                                       "cache", "cluster", "thread"};
    json_object *cpu = NULL;
    if (json_object_object_get_ex(object, "cpu", &cpu) && cpu) {
        const char *number = json_object_get_string(cpu);
        snprintf(label, size, "%s%s", number && is_digit(*number) ? "CPU" : "",
                 number ? number : "");
        return label;
    }
    const char *scope = NULL;
    for (size_t i = 0; !scope && i < PMS_LENGTH(keys); i++)
        scope = pms_member_string(object, keys[i], NULL);
    return scope ? scope : "all";
}

static struct pms_error *read_perf_row(struct pms_saved *saved, json_object *object, bool *later)
{
    char label[32];
    double time = pms_member_real(object, "interval", -1);
    double cpus = pms_member_real(object, "aggregate-number", -1);
    struct pms_perf_row row = {
        {.scope = read_scope(object, label, sizeof(label)),
         .cgroup = pms_member_string(object, "cgroup", NULL),
         .event = pms_member_string(object, "event", ""),
         .unit = pms_member_string(object, "unit", ""),
         .reason = pms_member_string(object, "reason", NULL),
         .value = pms_member_real(object, "counter-value", PMS_UNKNOWN),
         .cpus = cpus > 0 && cpus < UINT_MAX ? (unsigned)cpus : 0},
        .has_time = time >= 0,
        .time = PMS_MAX(time, 0),
    };
    const char *text = pms_member_string(object, "counter-value", "");
    if (!*row.count.event)
        return pms_saved_mistake(saved, "a count has no \"event\"");
    if (!(row.count.value >= 0) && !pms_saved_parse_value(text, true, true, &row.count))
        return pms_saved_mistake(saved, "the value of %.100s is not a count: '%.40s'",
                                 row.count.event, text);
    if (row.count.cgroup && !*row.count.cgroup)
        row.count.cgroup = NULL;
    pms_saved_set_coverage(&row.count, pms_member_real(object, "event-runtime", 0),
                           pms_member_real(object, "pcnt-running", 100));
    /* perf lists a scope even where the event has no counter in it. */
    if (cpus == 0 && row.count.status != PMS_COUNTED)
        return NULL;
    return pms_saved_add_perf_row(saved, row, later);
}

struct pms_error *pms_saved_read_json(struct pms_saved *saved, bool *found)
{
    if (!saved->tokener)
        saved->tokener = PMS_NEED(json_tokener_new_ex(PMS_MAX_SAVED_DEPTH));
    for (;; saved->next_pending++) {
        json_object *value;
        PMS_TRY(peek(saved, &value));
        *found = saved->result.counts.count;
        bool is_document = pms_member(value, "counts", json_type_array), later = false;
        if (!value || (is_document && *found))
            return NULL;
        if (is_document) {
            *found = true;
            saved->next_pending++;
            return pms_saved_read_document(saved, value);
        }
        if (json_object_object_get_ex(value, "counter-value", NULL))
            PMS_TRY(read_perf_row(saved, value, &later));
        if (later)
            return NULL;
    }
}
