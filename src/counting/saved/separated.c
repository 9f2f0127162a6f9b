/*
 * Rows of `perf stat -x`. They have no heading, their fields come and go with perf's options, and
 * perf quotes nothing, so an event may hold the separator:
 *   [time] [scope [cpus]] value unit event [cgroup] [variance] running percent [metric unit]
 */
#include <ctype.h>

#include "base/cpuset.h"
#include "base/parse.h"
#include "counting/saved/label.h"
#include "counting/saved/separated.h"
#include "counting/saved/text_line.h"

#define LONGEST_SEPARATOR 8
#define LONGEST_COUNT 20
/* Before the value: the time, the scope, its CPUs, and the whole part of a decimal comma. */
#define MOST_LEADING_FIELDS 4

/* A line, cut at its separators. */
struct fields {
    const char *const *items;
    size_t count;
    const char *separator;
    bool commas;
};

/* Undoes a spreadsheet's quotes in place, and returns what follows them. */
static char *unquote(char *field)
{
    char *to = field, *from = field + 1;
    for (; *from && (*from != '"' || from[1] == '"'); from++) {
        from += *from == '"';
        *to++ = *from;
    }
    from += *from == '"';
    *to = '\0';
    return from;
}

struct pms_error *pms_saved_cut_line(struct pms_saved *saved, const char *separator)
{
    size_t length = strlen(separator);
    saved->fields.count = 0;
    for (char *field = saved->line.bytes, *end; field; field = end ? end + length : NULL) {
        while (*field == ' ' && *separator != ' ')
            field++;
        char *rest = field;
        if (*field == '"' && strchr(field + 1, '"'))
            rest = unquote(field);
        else if (*field == '<' && !strncasecmp(field, "<not ", strlen("<not ")))
            rest = strchrnul(field, '>');
        end = length == 1 ? strchr(rest, *separator) : strstr(rest, separator);
        if (end)
            *end = '\0';
        PMS_TRY(pms_vector_push(&saved->fields, pms_trim(field)));
    }
    while (saved->fields.count && !**pms_vector_last(&saved->fields))
        saved->fields.count--;
    return NULL;
}

static struct pms_error *cut_line(struct pms_saved *saved, const char *separator,
                                  struct fields *fields)
{
    PMS_TRY(pms_saved_cut_line(saved, separator));
    *fields = (struct fields){saved->fields.items, saved->fields.count, separator,
                              pms_equal(separator, ",")};
    return NULL;
}

static bool is_number(const char *text)
{
    struct pms_count count;
    size_t digits = strspn(text, "0123456789");
    return (digits && digits <= LONGEST_COUNT && !text[digits]) ||
           pms_saved_parse_value(text, true, false, &count);
}

static bool is_digits(const char *text, size_t count)
{
    size_t length = strspn(text, "0123456789");
    return length && !text[length] && (!count || length == count);
}

/* Whether the running time and its percentage stand at `at`. */
static bool has_times(const struct fields *fields, size_t at, double *running, double *percent)
{
    struct pms_count count;
    if (at + 1 >= fields->count ||
        !pms_saved_parse_value(fields->items[at], true, fields->commas, &count))
        return false;
    *running = count.value;
    return count.status == PMS_COUNTED && pms_saved_parse_decimal(fields->items[at + 1], percent) &&
           *percent <= 100;
}

/* The places of a row's parts among its fields. */
struct layout {
    size_t value, event, times; /* `times` is the count of fields in a row without them */
    double running, percent;
    bool split_decimals; /* commas part both the fields and the decimals */
};

static bool find_times(const struct fields *fields, struct layout *layout)
{
    layout->running = 0;
    layout->percent = 100;
    for (layout->times = layout->event + 1; layout->times < fields->count; layout->times++) {
        size_t at = layout->times;
        /* The variance of repeated runs, which a decimal comma may have cut in two. */
        if (at + 1 < fields->count && strchr(fields->items[at + 1], '%') &&
            at + 3 < fields->count && strlen(fields->items[at + 1]) == strlen("00%"))
            continue;
        if (!has_times(fields, at, &layout->running, &layout->percent))
            continue;
        layout->split_decimals = fields->commas && is_digits(fields->items[at + 1], 0) &&
                                 at + 2 < fields->count && is_digits(fields->items[at + 2], 2);
        if (layout->split_decimals)
            layout->percent += (double)strtol(fields->items[at + 2], NULL, 10) / 100;
        return true;
    }
    layout->percent = 100;
    return layout->event + 1 == fields->count;
}

static bool find_value(const struct fields *fields, struct layout *layout)
{
    for (size_t at = 0; at <= MOST_LEADING_FIELDS && at + 2 < fields->count; at++) {
        const char *const *field = fields->items + at;
        if (*field[2] && !is_number(field[2]) && !is_number(field[1]) && is_number(field[0])) {
            *layout = (struct layout){.value = at, .event = at + 2};
            return true;
        }
    }
    return false;
}

static bool is_scope(const char *text)
{
    const char *hyphen = strrchr(text, '-');
    return pms_label_parse(text).kind != PMS_SCOPE_THREAD || pms_equal(text, "unknown") ||
           (hyphen && is_digits(hyphen + 1, 0));
}

/* Sets `no_cpus` for a scope that perf lists although the event has no counter in it. */
static bool read_leading(const struct fields *fields, size_t count, struct pms_perf_row *row,
                         bool *no_cpus)
{
    size_t at = 0;
    row->count.scope = "all";
    row->has_time = at < count && pms_saved_parse_decimal(fields->items[at], &row->time);
    if (row->has_time || (at < count && pms_equal_any_case(fields->items[at], "summary")))
        at++;
    if (at < count && is_scope(fields->items[at])) {
        row->count.scope = fields->items[at++];
        double cpus;
        if (at < count && pms_saved_parse_decimal(fields->items[at], &cpus)) {
            row->count.cpus = (unsigned)PMS_MIN(cpus, PMS_MAX_CPUS);
            *no_cpus = !row->count.cpus;
            at++;
        }
    }
    return at == count;
}

static bool has_open_terms(struct pms_text *event)
{
    size_t slashes = 0;
    for (size_t i = 0; i < event->length; i++)
        slashes += event->bytes[i] == '/';
    return slashes == 1;
}

/* Joins again an event that held the separator, and takes what is left over for the cgroup. */
static bool read_event(struct pms_saved *saved, const struct fields *fields,
                       const struct layout *layout, struct pms_count *count)
{
    struct pms_text *event = &saved->joined;
    bool in_names = strlen(fields->separator) == 1 && strchr(":-_", *fields->separator);
    size_t at = layout->event, end = layout->times;
    double variance;
    while (end > at + 1 && pms_saved_parse_decimal(fields->items[end - 1], &variance))
        end--;
    event->length = 0;
    pms_text_add(event, fields->items[at++]);
    for (bool open = has_open_terms(event);
         at < end && (open || in_names || *fields->items[at] == '['); at++) {
        /* A spreadsheet takes the commas between terms for separators, and saves its own. */
        pms_text_add(event, open && !in_names ? "," : fields->separator);
        pms_text_add(event, fields->items[at]);
        open = open && !strchr(fields->items[at], '/');
    }
    count->event = pms_text_string(event);
    count->cgroup = at < end && *fields->items[at] ? fields->items[at] : NULL;
    return at + 1 >= end;
}

/* How many decimals the field at `at` holds of a value whose whole part is the field before. */
static size_t split_decimals(const struct fields *fields, size_t at, bool whole)
{
    const char *const *value = fields->items + at;
    if (!at || !is_digits(value[-1], 0) ||
        (at > 1 && pms_label_parse(value[-2]).kind > PMS_SCOPE_CPU))
        return 0;
    /* perf 4 gave its clocks six decimals and no unit. */
    return is_digits(*value, 6) ? 6 : !whole && is_digits(*value, 2) ? 2 : 0;
}

enum line_kind { LINE_OTHER, LINE_SHORT_ROW, LINE_ROW, LINE_ROW_WITHOUT_CPUS };

static enum line_kind read_row(struct pms_saved *saved, const struct fields *fields,
                               struct pms_perf_row *row)
{
    struct layout layout;
    *row = (struct pms_perf_row){0};
    if (!find_value(fields, &layout) || !find_times(fields, &layout))
        return LINE_OTHER;
    const char *const *value = fields->items + layout.value;
    struct pms_count *count = &row->count;
    count->unit = value[1];
    bool whole = !*count->unit || pms_equal(count->unit, "ns"), no_cpus = false;
    pms_saved_parse_value(*value, whole, fields->commas, count);
    size_t decimals = layout.split_decimals ? split_decimals(fields, layout.value, whole) : 0;
    bool split = decimals;
    if (split)
        count->value = pms_scan_real(value[-1], NULL) + count->value / (decimals == 2 ? 1e2 : 1e6);
    if (!read_leading(fields, layout.value - split, row, &no_cpus) ||
        !read_event(saved, fields, &layout, count))
        return LINE_OTHER;
    pms_saved_set_coverage(count, layout.running, layout.percent);
    if (no_cpus && count->status != PMS_COUNTED)
        return LINE_ROW_WITHOUT_CPUS;
    return layout.times < fields->count ? LINE_ROW : LINE_SHORT_ROW;
}

/* A line that starts or ends as a row does, unlike a title or a metric's line of its own. */
static bool is_damaged_row(const struct fields *fields)
{
    struct layout layout;
    bool no_cpus;
    if (find_value(fields, &layout) &&
        read_leading(fields, layout.value, &(struct pms_perf_row){0}, &no_cpus))
        return true;
    size_t empty = 0;
    for (size_t at = 0; at < fields->count; at++) {
        double running, percent;
        empty = *fields->items[at] ? 0 : empty + 1;
        if (empty == 3)
            return false;
        if (at >= 3 && !is_number(fields->items[at - 1]) &&
            has_times(fields, at, &running, &percent))
            return true;
    }
    return false;
}

static bool is_comment(const char *line)
{
    line += *line == '"';
    return line[0] == '#' && line[1] == ' ';
}

static bool lists_event(const char *list, const char *end, const char *event, size_t length)
{
    for (const char *at = list; length && (at = memmem(at, (size_t)(end - at), event, length));
         at++)
        if (at[-1] == ' ' && strchr(", ", at[length]))
            return true;
    return false;
}

/* Our own -x has no column for a count that lacks a part: "# cycles, branches (in part): why". */
static struct pms_error *read_comment(struct pms_saved *saved)
{
    static const char mark[] = " (in part): ", more[] = " and more";
    const char *list = saved->line.bytes + strlen("# "), *end = strstr(list, mark);
    if (!end || !saved->result.counts.count)
        return NULL;
    const char *reason = end + strlen(mark);
    PMS_TRY(pms_saved_keep(saved, &reason));
    bool all = memmem(list, (size_t)(end - list), more, strlen(more));
    struct pms_count *last = pms_vector_last(&saved->result.counts);
    for (size_t i = saved->result.counts.count; i--;) {
        struct pms_count *row = &saved->result.counts.items[i];
        /* An earlier run ends here. */
        if (row != last && row->event == last->event && row->scope == last->scope &&
            row->cgroup == last->cgroup && row->pmu == last->pmu)
            break;
        /* The list lacks the u that a row gets for leaving out the kernel. */
        size_t length = strlen(row->event);
        size_t added = pms_ends_with(row->event, ":u") ? 2 : pms_ends_with(row->event, "/u");
        if (!row->reason && (all || lists_event(list, end, row->event, length) ||
                             lists_event(list, end, row->event, length - added)))
            row->reason = reason;
    }
    return NULL;
}

struct pms_error *pms_saved_read_separated(struct pms_saved *saved, bool *found)
{
    while (pms_saved_take_line(saved) && !pms_saved_run_ends(saved)) {
        struct fields fields;
        struct pms_perf_row row;
        if (is_comment(saved->line.bytes) && !strstr(saved->line.bytes, " counts ")) {
            PMS_TRY(read_comment(saved));
            continue;
        }
        PMS_TRY(cut_line(saved, saved->separator, &fields));
        enum line_kind kind = read_row(saved, &fields, &row);
        PMS_TRY(pms_text_check(&saved->joined));
        bool damaged = kind == LINE_OTHER && is_damaged_row(&fields), changes = false;
        if (kind == LINE_OTHER && fields.count && *fields.items[0])
            PMS_TRY(pms_saved_form_changes(saved, &changes));
        if (changes)
            break;
        if (damaged)
            return pms_saved_mistake(saved,
                                     "expected a value, a unit, an event and its times, as "
                                     "'perf stat -x' writes them: %.*s",
                                     (int)PMS_MIN(saved->line_length, 100),
                                     saved->contents.bytes + saved->line_start);
        bool later = false;
        if (kind == LINE_ROW || kind == LINE_SHORT_ROW)
            PMS_TRY(pms_saved_add_perf_row(saved, row, &later));
        if (later) {
            saved->at = saved->line_start;
            break;
        }
    }
    *found = saved->result.counts.count;
    return NULL;
}

/* perf ends a row with the running time in whole nanoseconds, and a percentage with decimals. */
static bool ends_as_perf(const struct fields *fields)
{
    struct layout layout;
    if (!find_value(fields, &layout) || !find_times(fields, &layout) ||
        layout.times == fields->count)
        return false;
    const char *percent = fields->items[layout.times + 1], *point = strpbrk(percent, ".,");
    const char *event = fields->items[layout.event];
    return is_digits(fields->items[layout.times], 0) &&
           (layout.split_decimals || (point && is_digits(point + 1, 2))) &&
           (layout.percent == 100 || !*fields->items[layout.value + 1] ||
            pms_text_is_event(event, strlen(event)));
}

static struct pms_error *try_separator(struct pms_saved *saved, const char *separator, bool usual,
                                       enum pms_saved_evidence *evidence, const char **found)
{
    struct fields fields;
    struct pms_perf_row row;
    PMS_TRY(pms_saved_retake_line(saved));
    if (!strstr(saved->line.bytes, separator))
        return NULL;
    PMS_TRY(cut_line(saved, separator, &fields));
    if (read_row(saved, &fields, &row) < (usual ? LINE_SHORT_ROW : LINE_ROW))
        return NULL;
    *evidence = ends_as_perf(&fields) ? PMS_EVIDENCE_SURE : PMS_EVIDENCE_WEAK;
    *found = separator;
    return pms_saved_keep(saved, found);
}

/* Whatever the first field is, it ends with a digit or a >, and no letter or digit follows. */
static const char *end_of_first_field(const char *line)
{
    for (const char *at = line; *at; at++) {
        bool may_end = isdigit((unsigned char)*at) || *at == '>';
        if (may_end && !isalnum((unsigned char)at[1]) && at[1] != '.' && at[1] != '-')
            return at + 1;
    }
    return "";
}

struct pms_error *pms_saved_weigh_separated(struct pms_saved *saved,
                                            enum pms_saved_evidence *evidence,
                                            const char **separator)
{
    static const char *const usual[] = {";", "\t", "|", ","};
    *evidence = PMS_EVIDENCE_NONE;
    PMS_TRY(pms_saved_retake_line(saved));
    if (is_comment(saved->line.bytes))
        return NULL;
    const char *rest = end_of_first_field(saved->line.bytes);
    char other[LONGEST_SEPARATOR + 1] = "";
    memcpy(other, rest, strnlen(rest, LONGEST_SEPARATOR));
    for (size_t i = 0; !*evidence && i < PMS_LENGTH(usual); i++)
        PMS_TRY(try_separator(saved, usual[i], true, evidence, separator));
    for (size_t length = strlen(other); !*evidence && length; other[--length] = '\0')
        PMS_TRY(try_separator(saved, other, false, evidence, separator));
    return NULL;
}
