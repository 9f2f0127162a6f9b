#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "counting/saved/label.h"
#include "counting/saved/reader.h"

struct pms_error *pms_saved_open_text(const char *name, struct pms_text *contents,
                                      struct pms_saved **saved)
{
    PMS_SCOPED(pms_text_release) struct pms_text taken = *contents;
    *contents = (struct pms_text){0};
    const char *bytes = pms_text_string(&taken);
    PMS_TRY(pms_text_check(&taken));
    if (strlen(bytes) != taken.length)
        return pms_error_new(PMS_ERROR_INVALID, "%s is not UTF-8 text%s", name,
                             pms_starts_with(bytes, "PERFILE2")
                                 ? ": it is a recording, which 'pmuscope report' reads"
                                 : "; if it is UTF-16, save it again as UTF-8");
    PMS_OWNED(pms_saved_free) struct pms_saved *made = PMS_NEED(calloc(1, sizeof(*made)));
    made->at = pms_starts_with(bytes, PMS_BYTE_ORDER_MARK) ? strlen(PMS_BYTE_ORDER_MARK) : 0;
    made->contents = taken;
    taken = (struct pms_text){0};
    made->name = name;
    PMS_TRY(pms_saved_keep(made, &made->name));
    *saved = PMS_TAKE(made);
    return NULL;
}

struct pms_error *pms_saved_open(const char *path, struct pms_saved **saved)
{
    PMS_SCOPED(pms_text_release) struct pms_text contents = {0};
    bool piped = pms_equal(path, "-");
    const char *name = piped ? "standard input" : path;
    PMS_TRY(piped ? pms_fd_read(STDIN_FILENO, name, PMS_MAX_SAVED_BYTES, &contents)
                  : pms_file_read(AT_FDCWD, path, PMS_MAX_SAVED_BYTES, &contents));
    return pms_saved_open_text(name, &contents, saved);
}

void pms_saved_free(struct pms_saved *saved)
{
    if (!saved)
        return;
    pms_text_release(&saved->contents);
    pms_result_release(&saved->result);
    json_object_put(saved->machine);
    json_object_put(saved->pending);
    if (saved->tokener)
        json_tokener_free(saved->tokener);
    pms_text_release(&saved->line);
    pms_vector_release(&saved->fields);
    pms_text_release(&saved->joined);
    pms_intern_release(&saved->texts);
    free(saved);
}

void pms_saved_use_separator(struct pms_saved *saved, const char *separator)
{
    saved->form = PMS_SAVED_SEPARATED;
    saved->separator = separator;
}

const char *pms_saved_title(const struct pms_saved *saved)
{
    return saved->title;
}

bool pms_saved_take_line(struct pms_saved *saved)
{
    if (saved->at >= saved->contents.length)
        return false;
    const char *start = saved->contents.bytes + saved->at;
    size_t length = strcspn(start, "\r\n"), indent = *start == ' ' ? strspn(start, " ") : 0;
    /* Files that were joined keep their marks. */
    if (*start == *PMS_BYTE_ORDER_MARK && pms_starts_with(start, PMS_BYTE_ORDER_MARK))
        indent = strlen(PMS_BYTE_ORDER_MARK);
    saved->line_start = saved->at;
    saved->at += length + 1;
    saved->line.length = 0;
    pms_text_append(&saved->line, start + indent, length - indent);
    pms_text_string(&saved->line);
    return !saved->line.failed;
}

struct pms_error *pms_saved_mistake(const struct pms_saved *saved, const char *format, ...)
{
    const char *bytes = saved->contents.bytes;
    size_t line = 1;
    for (size_t i = 0; i < saved->line_start; i++)
        line += bytes[i] == '\n' || (bytes[i] == '\r' && bytes[i + 1] != '\n');
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    return pms_error_new(PMS_ERROR_INVALID, "%s:%zu: %s", saved->name, line, message);
}

struct pms_error *pms_saved_keep(struct pms_saved *saved, const char **text)
{
    size_t id;
    if (!*text)
        return NULL;
    PMS_TRY(pms_intern_add(&saved->texts, *text, strlen(*text), &id));
    *text = pms_intern_text(&saved->texts, id);
    return NULL;
}

struct pms_error *pms_saved_add_count(struct pms_saved *saved, struct pms_count count)
{
    const char **texts[] = {&count.scope, &count.cgroup, &count.event,
                            &count.pmu,   &count.unit,   &count.reason};
    for (size_t i = 0; i < PMS_LENGTH(texts); i++)
        PMS_TRY(pms_saved_keep(saved, texts[i]));
    return pms_vector_push(&saved->result.counts, count);
}

/* Where it does not merge PMUs, perf writes "hif_rd [ali_drw_21000]". */
static struct pms_error *split_off_pmu(struct pms_saved *saved, struct pms_count *count)
{
    const char *bracket = strstr(count->event, " [");
    if (!bracket || !pms_ends_with(bracket, "]"))
        return NULL;
    struct pms_arena *arena = &saved->result.arena;
    count->pmu = PMS_NEED(pms_arena_strndup(arena, bracket + 2, strlen(bracket) - 3));
    count->event =
        PMS_NEED(pms_arena_strndup(arena, count->event, (size_t)(bracket - count->event)));
    return NULL;
}

struct pms_error *pms_saved_add_perf_row(struct pms_saved *saved, struct pms_perf_row row,
                                         bool *later)
{
    struct pms_result *result = &saved->result;
    *later =
        result->counts.count && (row.has_time != result->is_interval || row.time != result->time);
    if (*later)
        return NULL;
    saved->from_perf = true;
    result->is_interval = row.has_time;
    result->time = row.time;
    PMS_TRY(split_off_pmu(saved, &row.count));
    return pms_saved_add_count(saved, row.count);
}

bool pms_saved_run_ends(const struct pms_saved *saved)
{
    return saved->result.counts.count && *saved->line.bytes == '#' &&
           pms_starts_with(saved->line.bytes, "# started on");
}

/* Skips titles, and the workload's own output, up to the first line that shows the form. */
static struct pms_error *recognise(struct pms_saved *saved)
{
    size_t start = saved->at;
    while (saved->form == PMS_SAVED_UNSEEN && pms_saved_take_line(saved)) {
        const char *line = saved->line.bytes + strspn(saved->line.bytes, "[ \t");
        bool separated = false;
        if (*line == '{')
            saved->form = PMS_SAVED_JSON;
        else
            PMS_TRY(pms_saved_recognise_separator(saved, &separated));
        if (separated)
            saved->form = PMS_SAVED_SEPARATED;
    }
    saved->at = start;
    return pms_text_check(&saved->line);
}

/* perf lists CPUs and threads event by event; a result lists events scope by scope. */
static struct pms_error *order_by_scope(struct pms_result *result)
{
    PMS_SCOPED(pms_map_release) struct pms_map scopes = {0};
    size_t count = result->counts.count;
    PMS_FREED size_t *scope_of = PMS_NEED(calloc(count, sizeof(size_t)));
    PMS_FREED size_t *places = PMS_NEED(calloc(count + 1, sizeof(size_t)));
    for (size_t i = 0; i < count; i++) {
        const struct pms_count *row = &result->counts.items[i];
        uint64_t key = pms_hash_mix((uintptr_t)row->cgroup) ^ (uintptr_t)row->scope;
        scope_of[i] = pms_map_get(&scopes, key);
        if (scope_of[i] == PMS_NONE) {
            scope_of[i] = scopes.count;
            PMS_TRY(pms_map_put(&scopes, key, scope_of[i]));
        }
        places[scope_of[i] + 1]++;
    }
    for (size_t scope = 1; scope < scopes.count; scope++)
        places[scope] += places[scope - 1];
    PMS_TRY(pms_vector_reserve(&result->counts, count));
    struct pms_count *rows = result->counts.items,
                     *copy = memcpy(rows + count, rows, count * sizeof(*rows));
    for (size_t i = 0; i < count; i++)
        rows[places[scope_of[i]]++] = copy[i];
    return NULL;
}

/* What perf leaves unsaid: how long the run or interval took. */
static void find_elapsed(struct pms_saved *saved)
{
    struct pms_result *result = &saved->result;
    if (result->is_interval)
        result->usage.elapsed =
            result->time - (result->time > saved->last_time ? saved->last_time : 0);
    saved->last_time = result->time;
    PMS_FOR_EACH (count, &result->counts) {
        if (count->status == PMS_COUNTED && pms_equal_any_case(count->event, "duration_time")) {
            result->usage.elapsed = count->value / PMS_SECOND;
            return;
        }
    }
}

static enum pms_scope_kind find_kind(const struct pms_result *result)
{
    bool has_unknown = false;
    for (size_t i = 0; i < result->counts.count + result->metrics.count; i++) {
        const char *scope = i < result->counts.count
                                ? result->counts.items[i].scope
                                : result->metrics.items[i - result->counts.count].scope;
        if (pms_equal(scope, "unknown"))
            has_unknown = true;
        else if (!pms_equal(scope, "all"))
            return pms_label_parse(scope).kind;
    }
    return has_unknown ? PMS_SCOPE_DIE : PMS_SCOPE_ALL;
}

static struct pms_error *refuse_empty(const struct pms_saved *saved)
{
    const char *why =
        "expected what 'pmuscope stat --format json', 'perf stat -j' or 'perf stat -x,' "
        "writes, without --metric-only";
    if (!saved->contents.length)
        why = "it is empty; stat writes to standard error, or to the file after -o";
    else if (strstr(saved->contents.bytes, "Performance counter stats"))
        why = "this is perf's output for people; run 'perf stat' with -j or -x,";
    return pms_error_new(PMS_ERROR_INVALID, "%s holds no counts: %s", saved->name, why);
}

struct pms_error *pms_saved_next(struct pms_saved *saved, const struct pms_result **result)
{
    *result = NULL;
    pms_result_clear(&saved->result);
    saved->result.usage =
        (struct pms_usage){PMS_NO_VALUE, PMS_NO_VALUE, PMS_NO_VALUE, PMS_NO_VALUE, PMS_NO_VALUE};
    PMS_TRY(recognise(saved));
    bool found = false;
    if (saved->form == PMS_SAVED_JSON)
        PMS_TRY(pms_saved_read_json(saved, &found));
    else if (saved->form == PMS_SAVED_SEPARATED)
        PMS_TRY(pms_saved_read_separated(saved, &found));
    PMS_TRY(pms_text_check(&saved->line));
    if (!found)
        return saved->results ? NULL : refuse_empty(saved);
    saved->result.scope_kind = find_kind(&saved->result);
    if (saved->from_perf && saved->result.counts.count) {
        find_elapsed(saved);
        PMS_TRY(order_by_scope(&saved->result));
    }
    saved->results++;
    *result = &saved->result;
    return NULL;
}
