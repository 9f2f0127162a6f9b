#include "counting/saved/text.h"

#include <ctype.h>

#include "base/clock.h"
#include "counting/saved/implied.h"
#include "counting/saved/pasted.h"
#include "counting/saved/text_line.h"

enum {
    MOST_JOINED_LINES = 8,
    HANGING_INDENT = 24, /* with which pmuscope continues a long row */
};

/* A value such as 1.234, which was read as a thousand and more. */
struct doubt {
    size_t row, line_start;
    struct pms_printed_number number;
};

/* The lines of one run or interval. */
struct block {
    struct pms_saved *saved;
    bool complete;
    bool headed, ended; /* it has had its heading, and its elapsed time */
    bool proven;        /* no program's own output would look like this */
    bool after_row;     /* no other text has come since the heading or the last row */
    bool after_blank;
    bool has_gaps; /* between its rows, where another run may have lost its heading */
    enum { CLOSED, OPEN, OPEN_IN_RATIO } last_row; /* whether later lines may add to it */
    bool last_is_metric;
    double cpus_utilized; /* beside the first row that has it */
    /* Among the rows with a rate beside them, the one that shows its clock most precisely. */
    struct {
        double msec, error; /* the error is a share */
    } rate_clock;
    PMS_VECTOR(struct doubt) doubts;
};

static void release_block(struct block *block)
{
    pms_vector_release(&block->doubts);
}

/* Replaces saved->line from `keep` on with the clean form of the line that starts at `start`. */
static void clean_line(struct pms_saved *saved, size_t start, size_t keep)
{
    const char *raw = saved->contents.bytes + start;
    struct pms_text *line = &saved->line;
    line->length = keep;
    pms_pasted_clean(raw, strcspn(raw, "\r\n"), line);
    while (line->length > keep && line->bytes[line->length - 1] == ' ')
        line->length--;
    pms_text_string(line);
    if (line->failed)
        return;
    char *added = line->bytes + keep;
    size_t skipped = pms_pasted_quoting(added);
    skipped += pms_pasted_margin(added + skipped, saved->text.margin ?: "");
    memmove(added, added + skipped, line->length - keep - skipped + 1);
    line->length -= skipped;
}

static bool is_cut_short(const struct block *block, const char *line, const char *next)
{
    const char *bracket = strrchr(line, '(');
    if (bracket && !strchr(bracket, ')'))
        return strspn(bracket, "( +-0123456789.,%") == strlen(bracket);
    if (pms_ends_with(line, " #") || pms_ends_with(line, "<not") ||
        pms_ends_with(line, " seconds") || pms_ends_with(line, " seconds time"))
        return true;
    bool in_rows = block->headed && !block->ended && !block->saved->result.is_interval;
    return in_rows && !line[strspn(line, " 0123456789.,'")] &&
           isalpha((unsigned char)next[strspn(next, " ")]);
}

/* Takes the next line, with those that a narrow window or a mail program broke off it. */
static bool take_whole_line(struct block *block)
{
    struct pms_saved *saved = block->saved;
    struct pms_text *line = &saved->line;
    if (!pms_saved_skip_line(saved))
        return false;
    size_t first = saved->line_start, first_length = saved->line_length;
    clean_line(saved, first, 0);
    for (size_t joined = 0; joined < MOST_JOINED_LINES && line->length; joined++) {
        size_t length = line->length, at = saved->at;
        const char *next = saved->contents.bytes + at;
        if (line->failed || at >= saved->contents.length)
            break;
        bool hangs = saved->text.own && strspn(next, " ") >= HANGING_INDENT;
        if (!hangs && !is_cut_short(block, line->bytes, next + pms_pasted_quoting(next)))
            break;
        pms_saved_skip_line(saved);
        pms_text_add(line, hangs ? "" : " ");
        clean_line(saved, at + (hangs ? HANGING_INDENT : 0), hangs ? length : length + 1);
    }
    saved->line_start = first;
    saved->line_length = first_length;
    return !line->failed;
}

static void leave_for_next(struct block *block)
{
    block->complete = true;
    block->saved->at = block->saved->line_start;
}

static bool holds_anything(const struct block *block)
{
    const struct pms_result *result = &block->saved->result;
    return result->counts.count || result->metrics.count || (block->headed && block->ended);
}

static void discard(struct block *block)
{
    pms_saved_begin_result(block->saved);
    block->doubts.count = 0;
    block->rate_clock.msec = 0;
    block->last_row = CLOSED;
    block->ended = false;
}

static struct pms_error *keep_span(struct pms_saved *saved, const char *start, size_t length,
                                   const char **kept)
{
    *kept = PMS_NEED(pms_arena_strndup(&saved->result.arena, start, length));
    return pms_saved_keep(saved, kept);
}

static struct pms_error *take_title(struct pms_saved *saved, struct pms_saved_heading heading)
{
    const char *title = heading.title, *end = title + heading.title_length;
    if (heading.kind == PMS_HEADING_PERF && end - title > 1 && *title == '\'' && end[-1] == '\'') {
        title++;
        end--;
    }
    PMS_TRY(keep_span(saved, title, (size_t)(end - title), &saved->title));
    saved->title_is_new = true;
    saved->target = pms_saved_target_of(saved->title);
    if (saved->target == PMS_TARGET_UNSAID)
        saved->target = PMS_TARGET_TASKS;
    return NULL;
}

static struct pms_error *read_heading(struct block *block, struct pms_saved_heading heading)
{
    struct pms_saved *saved = block->saved;
    if (!block->proven)
        discard(block);
    if (holds_anything(block)) {
        leave_for_next(block);
        return NULL;
    }
    /* The heading itself may have lost the margin of the lines before it. */
    saved->text.margin = NULL;
    clean_line(saved, saved->line_start, 0);
    PMS_TRY(pms_text_check(&saved->line));
    const char *line = saved->line.bytes;
    heading = pms_saved_heading_parse(line);
    size_t margin = heading.margin;
    while (margin && line[margin - 1] == ' ')
        margin--;
    PMS_TRY(keep_span(saved, line, margin, &saved->text.margin));
    saved->text.own = heading.kind == PMS_HEADING_OWN;
    saved->text.has_headings = block->headed = block->proven = block->after_row = true;
    saved->text.cgroup = NULL;
    block->ended = false;
    saved->text.spacing = PMS_SPACING_UNSEEN;
    saved->text.decimal_mark = saved->text.own ? '.' : 0;
    saved->stated.runs = pms_text_stated_runs(line);
    return heading.title ? take_title(saved, heading) : NULL;
}

static void read_footer(struct block *block, const struct pms_saved_footer *footer)
{
    struct pms_saved *saved = block->saved;
    struct pms_usage *usage = &saved->result.usage;
    bool is_elapsed = !__builtin_isnan(footer->elapsed);
    if (saved->result.is_interval || (is_elapsed == block->ended))
        return;
    block->ended = block->proven = true;
    block->last_row = CLOSED;
    saved->text.decimal_mark = footer->decimal_mark ?: saved->text.decimal_mark;
    if (is_elapsed) {
        usage->elapsed = footer->elapsed;
        saved->stated.elapsed_error = footer->elapsed_error;
    }
    if (!__builtin_isnan(footer->user))
        usage->user = footer->user;
    if (!__builtin_isnan(footer->system))
        usage->system = footer->system;
}

static struct pms_error *apply_remarks(struct block *block, const struct pms_text_remarks *remarks)
{
    struct pms_saved *saved = block->saved;
    bool has_share = !__builtin_isnan(remarks->percent);
    saved->text.decimal_mark = remarks->decimal_mark ?: saved->text.decimal_mark;
    /* The share is the last thing that perf prints of a row. */
    block->last_row = has_share ? CLOSED : remarks->has_ratio ? OPEN_IN_RATIO : block->last_row;
    if (remarks->percent > 100)
        return pms_saved_mistake(saved, "an event cannot be counted %g%% of the time",
                                 remarks->percent);
    if (block->last_is_metric) {
        struct pms_metric_value *metric = pms_vector_last(&saved->result.metrics);
        metric->coverage = has_share ? remarks->percent / 100 : metric->coverage;
        metric->status = remarks->out_of_range ? PMS_METRIC_OUT_OF_RANGE : metric->status;
        metric->over_threshold |= remarks->over_threshold;
        return NULL;
    }
    struct pms_count *count = pms_vector_last(&saved->result.counts);
    if (has_share)
        pms_saved_set_coverage(count, 0, remarks->percent);
    if (remarks->in_part)
        count->reason = "the saved text says that some of it was not counted";
    if (__builtin_isnan(remarks->spread))
        return NULL;
    PMS_TRY(pms_vector_resize(&saved->stated.errors, saved->result.counts.count));
    /* perf prints no spread where there is none, so 0.00% and a mean of 0 are both rounded. */
    double spread = remarks->spread > 0 || saved->text.own ? remarks->spread : 0.005;
    *pms_vector_last(&saved->stated.errors) =
        (count->value > 0 ? count->value : 0.5) * spread / 100;
    return NULL;
}

static bool is_decorated(const struct pms_text_row *row)
{
    return row->remarks.has_ratio || row->remarks.percent >= 0 || row->remarks.spread >= 0 ||
           row->perf.count.status != PMS_COUNTED || row->exact_time;
}

static bool names_event(const struct pms_saved *saved, const char *name)
{
    size_t length = strlen(name);
    return pms_intern_find(&saved->text.events, name, length) != PMS_NONE ||
           pms_text_is_event(name, length);
}

/* "3 errors" has the form of a row, so one without remarks must stand and be spaced as rows do. */
static bool is_believed(const struct block *block, const struct pms_text_row *row)
{
    const struct pms_saved *saved = block->saved;
    const struct pms_count *count = &row->perf.count;
    enum pms_text_spacing spacing = saved->text.spacing;
    bool in_rows = !block->ended && (block->headed || holds_anything(block)) &&
                   (!holds_anything(block) || row->perf.has_time == saved->result.is_interval);
    bool aligned = row->gap > 1 || (row->indent > 1 && (*count->unit || saved->text.own));
    if (is_decorated(row) || (row->perf.has_time && saved->text.own))
        return true;
    if (in_rows && (aligned || (block->after_row && spacing != PMS_SPACING_WIDE)))
        return true;
    return (aligned || *count->unit || spacing == PMS_SPACING_NARROW) &&
           names_event(saved, count->event);
}

/* pmuscope prints metrics after the counts, and always with decimals. */
static bool is_metric(const struct block *block, const struct pms_text_row *row)
{
    const struct pms_count *count = &row->perf.count;
    if (row->missing_input || !block->saved->text.own || !row->number.decimal_mark)
        return row->missing_input;
    if (pms_text_is_event(count->event, strlen(count->event)))
        return false;
    return !*count->unit || strpbrk(count->unit, "%/") || pms_equal(count->unit, "ns") ||
           block->saved->result.metrics.count ||
           (block->after_blank && block->saved->result.counts.count);
}

static struct pms_error *add_metric(struct pms_saved *saved, const struct pms_text_row *row)
{
    const struct pms_count *count = &row->perf.count;
    saved->result.is_interval = row->perf.has_time;
    saved->result.time = row->perf.time;
    return pms_saved_add_metric(
        saved,
        (struct pms_metric_value){
            count->scope, count->cgroup, count->event, count->pmu,
            row->missing_input ? PMS_METRIC_MISSING_INPUT : PMS_METRIC_OK, count->value,
            count->unit, row->missing_input ? "it had no value when it was saved" : NULL, 1});
}

static void note_rate(struct block *block, const struct pms_text_row *row)
{
    double value = row->number.value, rate = row->remarks.rate;
    if (!(value > 0 && rate > 0) || *row->perf.count.unit)
        return;
    double error = 1 / value + row->remarks.rate_step / rate;
    if (!block->rate_clock.msec || error < block->rate_clock.error) {
        block->rate_clock.msec = value / rate * 1000;
        block->rate_clock.error = error;
    }
}

static struct pms_error *add_count(struct block *block, struct pms_text_row *row)
{
    struct pms_saved *saved = block->saved;
    struct pms_count *count = &row->perf.count;
    PMS_TRY(pms_intern_add(&saved->text.events, count->event, strlen(count->event), &(size_t){0}));
    if (row->number.doubtful_mark)
        PMS_TRY(pms_vector_push(&block->doubts, (struct doubt){saved->result.counts.count,
                                                               saved->line_start, row->number}));
    if (!*count->unit && pms_saved_is_clock(count->event) && row->number.decimal_mark)
        count->unit = "msec";
    if (__builtin_isnan(block->cpus_utilized))
        block->cpus_utilized = row->remarks.cpus_utilized;
    note_rate(block, row);
    pms_saved_set_coverage(count, 0, 100);
    count->idle &= !saved->text.own;
    PMS_TRY(pms_saved_add_perf_row(saved, row->perf, &(bool){false}));
    saved->from_perf = !saved->text.own;
    return NULL;
}

static struct pms_error *read_row(struct block *block, struct pms_text_row *row)
{
    struct pms_saved *saved = block->saved;
    const struct pms_result *result = &saved->result;
    struct pms_count *count = &row->perf.count;
    if (holds_anything(block) && (block->ended || row->perf.has_time != result->is_interval ||
                                  row->perf.time != result->time)) {
        leave_for_next(block);
        return NULL;
    }
    block->ended = false;
    block->proven |= is_decorated(row) || row->perf.has_time;
    block->has_gaps |=
        result->counts.count && !saved->text.own && (block->after_blank || !block->after_row);
    block->after_row = true;
    block->last_row = CLOSED;
    if (!*count->unit && !saved->text.own)
        saved->text.spacing = row->gap > 1 ? PMS_SPACING_WIDE : PMS_SPACING_NARROW;
    saved->text.decimal_mark = row->number.decimal_mark ?: saved->text.decimal_mark;
    /* perf lists a scope even where the event has no counter in it. */
    if (row->no_cpus && count->status != PMS_COUNTED)
        return NULL;
    count->cgroup = count->cgroup ?: saved->text.cgroup;
    block->last_is_metric = is_metric(block, row);
    PMS_TRY(block->last_is_metric ? add_metric(saved, row) : add_count(block, row));
    block->last_row = OPEN;
    return apply_remarks(block, &row->remarks);
}

/* Further ratios of the last row, or its end, which was wrapped. */
static bool continues_row(const struct block *block, const char *line)
{
    if (block->last_row == CLOSED)
        return false;
    return pms_text_only_remarks(line) ||
           (block->last_row == OPEN_IN_RATIO && !block->saved->result.is_interval &&
            !strchr(line, '#') && isalpha((unsigned char)line[strspn(line, " %/")]));
}

static struct pms_error *read_other_line(struct block *block, const char *line)
{
    struct pms_saved *saved = block->saved;
    const char *words = line + strspn(line, " ");
    if (saved->text.own && pms_starts_with(words, "cgroup "))
        return keep_span(saved, words + strlen("cgroup "), strlen(words + strlen("cgroup ")),
                         &saved->text.cgroup);
    if (saved->text.own && pms_equal(words, "any cgroup"))
        saved->text.cgroup = NULL;
    if (pms_text_is_debug_message(line))
        return NULL;
    if (continues_row(block, line)) {
        struct pms_text_remarks remarks = pms_text_remarks_parse(line);
        return apply_remarks(block, &remarks);
    }
    block->last_row = CLOSED;
    bool in_rows = block->proven && !block->ended;
    if (in_rows && !pms_starts_with(words, "# ") && pms_saved_is_damaged_row(line))
        return pms_saved_mistake(saved, "expected a count, perhaps a unit, and an event: %.100s",
                                 words);
    /* A command line of several lines, or a wrapped one. */
    if (block->headed && !holds_anything(block))
        saved->stated.runs = saved->stated.runs ?: pms_text_stated_runs(line);
    else if (!strstr(line, " # "))
        block->after_row = false;
    return NULL;
}

/* Raw mail breaks long lines with an equals sign, even inside a name or a number. */
static bool is_broken_by_mail(const struct pms_text *line)
{
    enum { BROKEN_AT = 70 };
    return line->length >= BROKEN_AT && line->bytes[line->length - 1] == '=';
}

static struct pms_error *read_line(struct block *block)
{
    struct pms_saved *saved = block->saved;
    char *line = saved->line.bytes;
    struct pms_saved_footer footer;
    struct pms_text_row row;
    if (pms_saved_footer_parse(line, saved->text.own, &footer)) {
        read_footer(block, &footer);
        return NULL;
    }
    bool encoded = is_broken_by_mail(&saved->line);
    if (pms_text_row_parse(line, saved->text.own, &row)) {
        if (is_believed(block, &row))
            return encoded ? pms_saved_mistake(saved, "the row is cut by the '=' of encoded mail; "
                                                      "copy it from a mail reader, which joins it")
                           : read_row(block, &row);
        clean_line(saved, saved->line_start, 0);
    }
    struct pms_saved_heading heading = pms_saved_heading_parse(line);
    if (heading.kind != PMS_HEADING_NONE)
        return read_heading(block, heading);
    if (pms_starts_with(line, "# started on") && !block->proven)
        discard(block);
    PMS_TRY(pms_saved_form_changes(saved, &block->complete));
    if (block->complete)
        return NULL;
    clean_line(saved, saved->line_start, 0);
    PMS_TRY(pms_text_check(&saved->line));
    block->complete = pms_starts_with(saved->line.bytes, "# started on") && holds_anything(block);
    return read_other_line(block, saved->line.bytes);
}

/* perf prints no decimals, two or six, so three were typed if the mark is the decimal one. */
static struct pms_error *settle_doubt(struct pms_saved *saved, const struct doubt *doubt)
{
    struct pms_count *count = &saved->result.counts.items[doubt->row];
    char decimal = saved->text.decimal_mark, mark = doubt->number.doubtful_mark;
    bool is_whole = !*count->unit || pms_equal(count->unit, "ns");
    if (decimal ? decimal != mark : !pms_equal(count->unit, "msec"))
        return NULL;
    if (decimal && !is_whole) {
        count->value = doubt->number.as_decimal;
        pms_saved_set_coverage(count, 0, count->coverage * 100);
        return NULL;
    }
    saved->line_start = doubt->line_start;
    return pms_saved_mistake(saved,
                             "cannot tell whether the '%c' in the value of %.100s marks thousands "
                             "or decimals%s; write the value without it",
                             mark, count->event,
                             decimal ? ": elsewhere it marks decimals, but a count has none" : "");
}

/* Some versions print the clocks in nanoseconds, without a unit; the ratio beside one can tell. */
static void name_clock_units(const struct block *block)
{
    struct pms_result *result = &block->saved->result;
    double busy_ns = block->cpus_utilized * result->usage.elapsed * PMS_SECOND;
    const char *unit = NULL;
    PMS_FOR_EACH (count, &result->counts) {
        if (*count->unit || count->status != PMS_COUNTED || !pms_saved_is_clock(count->event))
            continue;
        unit = unit ?: busy_ns > 0 ? pms_saved_clock_unit(count->value, busy_ns) : NULL;
        count->unit = unit ?: "ns";
    }
}

/*
 * Under -r some versions, 6.1 among them, print the last run's counts, but divide them by the mean
 * clock for their rates. Older ones have rates that are off by a thousand times and more.
 */
static struct pms_error *detect_last_run(const struct block *block)
{
    enum { MOST_TIMES_OFF = 100 };
    struct pms_saved *saved = block->saved;
    const struct pms_count *clock = NULL;
    if (saved->stated.runs < 2 || saved->text.own || !block->rate_clock.msec)
        return NULL;
    PMS_FOR_EACH (count, &saved->result.counts) {
        bool is_clock = pms_saved_is_clock(count->event);
        if ((is_clock && clock) || count->cgroup || !pms_equal(count->scope, "all"))
            return NULL;
        clock = is_clock ? count : clock;
    }
    if (!clock || !(clock->value > 0) || !pms_equal(clock->unit, "msec"))
        return NULL;
    double ratio = block->rate_clock.msec / clock->value;
    saved->shows_last_run =
        ratio > 1.0 / MOST_TIMES_OFF && ratio < MOST_TIMES_OFF &&
        __builtin_fabs(ratio - 1) > block->rate_clock.error + 0.01 / clock->value;
    return saved->shows_last_run
               ? pms_vector_push(&saved->result.notes,
                                 "under -r this perf printed its last run's counts in the place of "
                                 "their means, so they are taken as one run; append single runs")
               : NULL;
}

struct pms_error *pms_saved_read_text(struct pms_saved *saved, bool *found)
{
    PMS_SCOPED(release_block) struct block block = {saved, .cpus_utilized = PMS_NO_VALUE};
    while (!block.complete && take_whole_line(&block)) {
        bool blank = !saved->line.length;
        if (!blank)
            PMS_TRY(read_line(&block));
        block.after_blank = blank;
    }
    if (!block.proven && (saved->text.has_headings || saved->form != PMS_SAVED_TEXT))
        discard(&block);
    PMS_FOR_EACH (doubt, &block.doubts)
        PMS_TRY(settle_doubt(saved, doubt));
    name_clock_units(&block);
    PMS_TRY(detect_last_run(&block));
    saved->bounds = block.headed && block.ended && !block.has_gaps ? PMS_RUN_ENCLOSED
                    : block.headed && saved->text.own              ? PMS_RUN_STARTED
                                                                   : PMS_RUN_UNMARKED;
    *found = holds_anything(&block);
    return NULL;
}

struct pms_error *pms_saved_weigh_text(struct pms_saved *saved, enum pms_saved_evidence *evidence)
{
    struct pms_text_row row;
    clean_line(saved, saved->line_start, 0);
    PMS_TRY(pms_text_check(&saved->line));
    *evidence = PMS_EVIDENCE_NONE;
    if (pms_saved_heading_parse(saved->line.bytes).kind != PMS_HEADING_NONE)
        *evidence = PMS_EVIDENCE_SURE;
    else if (!pms_text_row_parse(saved->line.bytes, false, &row))
        return NULL;
    else if (names_event(saved, row.perf.count.event))
        *evidence = is_decorated(&row) ? PMS_EVIDENCE_SURE : PMS_EVIDENCE_WEAK;
    else if (is_decorated(&row))
        *evidence = PMS_EVIDENCE_WEAK;
    return NULL;
}
