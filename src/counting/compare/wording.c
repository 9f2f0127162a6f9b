#include "counting/compare/wording.h"

#include <math.h>

size_t pms_candidate_runs(const struct pms_comparison *comparison, size_t candidate)
{
    size_t runs = 0;
    PMS_FOR_EACH (measure, &comparison->measures)
        runs = PMS_MAX(runs, measure->readings[candidate].runs.count);
    return runs;
}

void pms_word_mean(const struct pms_measure *measure, const struct pms_candidate_measure *reading,
                   struct pms_text *out)
{
    if (!reading->runs.count) {
        pms_text_char(out, '-');
        return;
    }
    const char *unit = reading->unit;
    double value = reading->runs.mean;
    if (measure->kind == PMS_MEASURE_USAGE && pms_equal(unit, "bytes")) {
        unit = "MiB";
        value /= 1 << 20;
    } else if (measure->kind == PMS_MEASURE_USAGE && !(measure->readings->runs.mean >= 1)) {
        unit = "ms";
        value *= 1000;
    }
    double size = fabs(value);
    pms_text_grouped(out, value,
                     size >= 1000 || size == 0 ? 0
                     : size >= 100             ? 1
                     : size >= 10              ? 2
                                               : 3);
    if (*unit)
        pms_text_printf(out, " %s", unit);
}

/* Instruction counts can differ, with confidence, by far less than a tenth of a percent. */
static void add_percent(double fraction, bool sign, struct pms_text *out)
{
    double percent = 100 * fraction, size = fabs(percent);
    if (sign && percent != 0)
        pms_text_char(out, percent > 0 ? '+' : '-');
    if (isinf(size))
        pms_text_add(out, "inf");
    else
        pms_text_fixed(out, size,
                       size >= 100 || size == 0 ? 0
                       : size >= 1              ? 1
                       : size >= 0.1            ? 2
                                                : 3);
    pms_text_char(out, '%');
}

void pms_word_spread(const struct pms_candidate_measure *reading, struct pms_text *out)
{
    if (reading->runs.count < 2 || reading->runs.mean == 0)
        return;
    pms_text_add(out, "± ");
    add_percent(reading->runs.stddev / reading->runs.mean, false, out);
}

void pms_word_change(const struct pms_candidate_measure *reading, struct pms_text *out)
{
    if (!isnan(reading->change.estimate))
        add_percent(reading->change.estimate, true, out);
}

void pms_word_interval(const struct pms_candidate_measure *reading, struct pms_text *out)
{
    if (isnan(reading->change.low))
        return;
    if (reading->change.low == -INFINITY && reading->change.high == INFINITY) {
        pms_text_add(out, "unbounded");
        return;
    }
    add_percent(reading->change.low, true, out);
    pms_text_add(out, " to ");
    add_percent(reading->change.high, true, out);
}

const char *pms_word_verdict(const struct pms_candidate_measure *reading)
{
    if (reading->regressed)
        return "REGRESSED";
    if (reading->verdict == PMS_VERDICT_NOISE)
        return "within noise";
    return reading->verdict == PMS_VERDICT_BASELINE ? "" : pms_verdict_name(reading->verdict);
}

void pms_word_confidence(const struct pms_comparison *comparison, struct pms_text *out)
{
    pms_text_real(out, 100 * comparison->confidence);
    pms_text_add(out, "% interval");
}

/* What deserves saying about a measure, or NULL. */
static const char *remark_on(const struct pms_comparison *comparison,
                             const struct pms_measure *measure)
{
    const char *remark = NULL;
    for (size_t i = 0; i < comparison->candidates.count; i++) {
        const struct pms_candidate_measure *reading = &measure->readings[i];
        if (reading->reason)
            return reading->reason;
        if (reading->coverage < 0.999)
            remark = "estimated, since the events took turns on the counters";
    }
    return remark ?: measure->higher_is_better ? "higher is taken as better" : NULL;
}

/* Names the measures from `first` on that share its remark. */
static const struct pms_measure *add_remark(const struct pms_comparison *comparison,
                                            const struct pms_measure *first, struct pms_text *line)
{
    const char *remark = remark_on(comparison, first);
    const struct pms_measure *next = first, *last = pms_vector_last(&comparison->measures);
    for (; remark && next <= last && pms_equal(remark_on(comparison, next) ?: "", remark); next++)
        pms_text_printf(line, "%s%s", next == first ? "" : ", ", next->name);
    if (remark)
        pms_text_printf(line, ": %s", remark);
    return remark ? next : first + 1;
}

static void add_outcome(const struct pms_comparison *comparison, struct pms_text *line)
{
    bool regressed;
    PMS_OWNED(pms_error_free)
    struct pms_error *unjudged = pms_comparison_outcome(comparison, &regressed);
    if (unjudged || !comparison->has_limit)
        return;
    const char *separator = regressed ? "Failed on " : "Passed on ";
    PMS_FOR_EACH (measure, &comparison->measures) {
        bool listed = measure->gated && !regressed;
        for (size_t i = 0; i < comparison->candidates.count; i++)
            listed |= measure->readings[i].regressed;
        if (listed) {
            pms_text_printf(line, "%s%s", separator, measure->name);
            separator = ", ";
        }
    }
    pms_text_add(line, regressed ? ": shown" : ": not shown");
    pms_text_add(line, " to be worse by more than ");
    pms_text_real(line, 100 * comparison->limit);
    pms_text_char(line, '%');
}

void pms_word_remarks(const struct pms_comparison *comparison, struct pms_sink *out,
                      void (*print)(struct pms_sink *out, const char *paragraph))
{
    PMS_FOR_EACH (note, &comparison->notes.entries)
        print(out, note->bytes);
    PMS_SCOPED(pms_text_release) struct pms_text line = {0};
    for (size_t i = 0; i < comparison->measures.count; line.length = 0) {
        const struct pms_measure *measures = comparison->measures.items;
        i = (size_t)(add_remark(comparison, &measures[i], &line) - measures);
        if (line.length)
            print(out, pms_text_string(&line));
    }
    add_outcome(comparison, &line);
    if (line.length)
        print(out, pms_text_string(&line));
    out->text.failed |= line.failed;
}
