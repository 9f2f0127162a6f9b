/* Reads back what `stat --format csv` wrote. */
#include "base/parse.h"
#include "counting/saved/separated.h"

enum column {
    TIME,
    SCOPE,
    CGROUP,
    KIND,
    NAME,
    PMU,
    STATUS,
    VALUE,
    UNIT,
    RAW,
    COVERAGE,
    STDDEV,
    MARK,
    REASON,
};

const char *pms_saved_table_separator(const char *line)
{
    static const char *const separators[] = {",", ";", "\t"};
    static const char *const names[] = {"time", "scope", "cgroup", "kind", "name", "pmu"};
    for (size_t i = 0; i < PMS_LENGTH(separators); i++) {
        const char *at = line;
        size_t column = 0;
        for (; column < PMS_LENGTH(names); column++) {
            at += strspn(at, "\" ");
            if (strncasecmp(at, names[column], strlen(names[column])) != 0)
                break;
            at += strlen(names[column]);
            at += strspn(at, "\" ");
            if (*at++ != *separators[i])
                break;
        }
        if (column == PMS_LENGTH(names))
            return separators[i];
    }
    return NULL;
}

static const char *field(const struct pms_saved *saved, enum column column)
{
    return column < saved->fields.count ? saved->fields.items[column] : "";
}

static const char *optional(const struct pms_saved *saved, enum column column)
{
    return *field(saved, column) ? field(saved, column) : NULL;
}

static const char *scope_of(const struct pms_saved *saved)
{
    return pms_equal_any_case(field(saved, SCOPE), "all") ? "all" : field(saved, SCOPE);
}

/* NaN for an empty cell. */
static struct pms_error *read_number(const struct pms_saved *saved, enum column column, bool whole,
                                     double *value)
{
    const char *text = field(saved, column);
    bool negative = *text == '-';
    struct pms_count count = {.value = PMS_NO_VALUE};
    if (*text && !pms_saved_parse_value(text + negative, whole, *saved->separator == ',', &count))
        return pms_saved_mistake(saved, "'%.40s', in the row of %.100s, is not a number", text,
                                 field(saved, NAME));
    *value = negative ? -count.value : count.value;
    return NULL;
}

static struct pms_error *add_count(struct pms_saved *saved, double value, double coverage)
{
    struct pms_count count = {
        scope_of(saved),
        optional(saved, CGROUP),
        field(saved, NAME),
        optional(saved, PMU),
        .value = value,
        .coverage = coverage,
        .unit = field(saved, UNIT),
        .reason = optional(saved, REASON),
        .user_only = pms_equal_any_case(field(saved, MARK), "user-only"),
    };
    double raw = 0;
    PMS_TRY(read_number(saved, RAW, true, &raw));
    count.raw = pms_saved_round(raw);
    /* A spreadsheet may save 5420 as 5.420, which a mean can be too. The raw count tells which. */
    if (!*count.unit && raw > value * coverage * 500)
        PMS_TRY(read_number(saved, VALUE, true, &count.value));
    PMS_TRY(pms_saved_set_status(saved, &count, field(saved, STATUS)));
    return pms_saved_add_count(saved, count);
}

static struct pms_error *add_metric(struct pms_saved *saved, double value, double coverage)
{
    bool ok = pms_equal_any_case(field(saved, STATUS), "ok");
    return pms_saved_add_metric(
        saved,
        (struct pms_metric_value){scope_of(saved), optional(saved, CGROUP), field(saved, NAME),
                                  optional(saved, PMU),
                                  __builtin_isnan(value) ? PMS_METRIC_MISSING_INPUT
                                  : ok                   ? PMS_METRIC_OK
                                                         : PMS_METRIC_OUT_OF_RANGE,
                                  value, field(saved, UNIT), optional(saved, REASON), coverage,
                                  pms_equal_any_case(field(saved, MARK), "over-threshold")});
}

static struct pms_error *read_row(struct pms_saved *saved, bool is_count, bool *complete)
{
    struct pms_result *result = &saved->result;
    double time = 0, value = 0, coverage = 0;
    PMS_TRY(read_number(saved, TIME, false, &time));
    bool is_interval = time >= 0;
    *complete = (result->counts.count || result->metrics.count) &&
                (is_interval != result->is_interval || (is_interval && time != result->time) ||
                 (is_count && result->metrics.count));
    if (*complete) {
        saved->at = saved->line_start;
        return NULL;
    }
    result->is_interval = is_interval;
    result->time = is_interval ? time : 0;
    PMS_TRY(read_number(saved, VALUE, false, &value));
    PMS_TRY(read_number(saved, COVERAGE, false, &coverage));
    if (!*field(saved, NAME) || !(coverage >= 0 && coverage <= 1))
        return pms_saved_mistake(saved, "a row needs a name, and a coverage from 0 to 1");
    return (is_count ? add_count : add_metric)(saved, value, coverage);
}

struct pms_error *pms_saved_read_table(struct pms_saved *saved, bool *found)
{
    saved->from_perf = false;
    for (bool complete = false; !complete && pms_saved_take_line(saved);) {
        bool is_header = pms_saved_table_separator(saved->line.bytes);
        PMS_TRY(pms_saved_cut_line(saved, saved->separator));
        bool is_count = pms_equal_any_case(field(saved, KIND), "count");
        if (is_count || pms_equal_any_case(field(saved, KIND), "metric"))
            PMS_TRY(read_row(saved, is_count, &complete));
        else
            PMS_TRY(pms_saved_form_changes(saved, &complete));
        *found = saved->result.counts.count || saved->result.metrics.count;
        complete |= is_header && *found;
    }
    return NULL;
}
