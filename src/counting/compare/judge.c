/* Verdicts, and the gate that fails a build. */
#include <math.h>

#include "base/suggest.h"
#include "counting/compare/compare.h"

static struct pms_error *check_known(const struct pms_comparison *comparison, const char *subject)
{
    struct pms_suggestion nearest = {.typed = subject};
    PMS_FOR_EACH (measure, &comparison->measures) {
        if (pms_same_subject(measure->subject, subject))
            return NULL;
        pms_suggestion_offer(&nearest, measure->subject);
    }
    bool near = nearest.best[0];
    return pms_error_new(PMS_ERROR_NOT_FOUND, "the runs hold no event or metric '%s'%s%s%s",
                         subject, near ? "; did you mean '" : "", nearest.best, near ? "'?" : "");
}

struct pms_error *pms_comparison_gate(struct pms_comparison *comparison, const char *subject)
{
    PMS_FOR_EACH (measure, &comparison->measures)
        measure->gated |= pms_same_subject(measure->subject, subject);
    return check_known(comparison, subject);
}

struct pms_error *pms_comparison_direct(struct pms_comparison *comparison, const char *subject,
                                        bool higher_is_better)
{
    PMS_FOR_EACH (measure, &comparison->measures)
        if (pms_same_subject(measure->subject, subject))
            measure->higher_is_better = higher_is_better;
    return check_known(comparison, subject);
}

size_t pms_measure_values(const struct pms_comparison *comparison,
                          const struct pms_measure *measure)
{
    size_t values = 0;
    for (size_t i = 0; i < comparison->candidates.count; i++)
        values += measure->readings[i].runs.count > 0;
    return values;
}

struct pms_error *pms_comparison_gate_usual(struct pms_comparison *comparison)
{
    static const char *const usual[] = {"instructions", "instructions:u", "cpu_time", "task-clock"};
    for (size_t i = 0; i < PMS_LENGTH(usual); i++)
        PMS_FOR_EACH (measure, &comparison->measures)
            if (pms_same_subject(measure->subject, usual[i]) &&
                pms_measure_values(comparison, measure) == comparison->candidates.count)
                return pms_comparison_gate(comparison, usual[i]);
    return pms_error_new(PMS_ERROR_NOT_FOUND, "the runs have neither instructions nor CPU time in "
                                              "common; name the measures to judge with -e or -M");
}

static const char *find_mismatch(const struct pms_measure *measure,
                                 const struct pms_candidate_measure *reading)
{
    const struct pms_candidate_measure *baseline = measure->readings;
    if (!reading->runs.count)
        return reading->reason ?: "not measured";
    if (!baseline->runs.count)
        return baseline->reason ?: "not measured in the baseline";
    if (!pms_equal(baseline->unit, reading->unit))
        return "its unit differs from the baseline's";
    if (baseline->user_only != reading->user_only)
        return "only one side counted the kernel's share";
    if (baseline->runs_without_value || reading->runs_without_value)
        return "some runs gave it no value, and the rest may not be typical";
    if (measure->kind == PMS_MEASURE_USAGE && pms_equal(measure->unit, "bytes") &&
        reading != baseline &&
        PMS_MAX(baseline->runs.mean, reading->runs.mean) < PMS_LEAST_JUDGED_MEMORY)
        return "not judged below 2 MiB, where it is mostly that of starting a command";
    return NULL;
}

static void judge(const struct pms_comparison *comparison, const struct pms_measure *measure,
                  struct pms_candidate_measure *reading)
{
    const struct pms_candidate_measure *baseline = measure->readings;
    reading->change = (struct pms_change){NAN, NAN, NAN};
    reading->reason = find_mismatch(measure, reading);
    if (reading->reason)
        return;
    if (reading == baseline) {
        reading->verdict = PMS_VERDICT_BASELINE;
        return;
    }
    reading->change = pms_change_between(baseline->runs, reading->runs, comparison->confidence);
    if (isnan(reading->change.low)) {
        reading->reason = "one run shows no spread; save several with 'pmuscope stat -r 10'";
        return;
    }
    /* A count or a time cannot fall below nothing. */
    if (measure->kind != PMS_MEASURE_METRIC)
        reading->change.low = PMS_MAX(reading->change.low, -1);
    double least_harm = measure->higher_is_better ? -reading->change.high : reading->change.low;
    double most_harm = measure->higher_is_better ? -reading->change.low : reading->change.high;
    reading->verdict = least_harm > 0  ? PMS_VERDICT_WORSE
                       : most_harm < 0 ? PMS_VERDICT_BETTER
                                       : PMS_VERDICT_NOISE;
    /* An exact change that equals the limit must not exceed it by rounding. */
    reading->regressed =
        comparison->has_limit && measure->gated && least_harm > comparison->limit + 1e-12;
}

void pms_comparison_judge(struct pms_comparison *comparison)
{
    PMS_FOR_EACH (measure, &comparison->measures)
        for (size_t i = 0; i < comparison->candidates.count; i++)
            judge(comparison, measure, &measure->readings[i]);
}

/* On mixed cores a metric has a row for each core type, and the runs may have used only one. */
static bool is_judged_elsewhere(const struct pms_comparison *comparison,
                                const struct pms_measure *unused)
{
    PMS_FOR_EACH (measure, &comparison->measures)
        if (pms_equal(measure->subject, unused->subject) && pms_measure_values(comparison, measure))
            return true;
    return false;
}

struct pms_error *pms_comparison_outcome(const struct pms_comparison *comparison, bool *regressed)
{
    const struct pms_measure *unjudged = NULL;
    size_t candidate = 0;
    *regressed = false;
    PMS_FOR_EACH (measure, &comparison->measures) {
        if (!comparison->has_limit || !measure->gated ||
            (!pms_measure_values(comparison, measure) && is_judged_elsewhere(comparison, measure)))
            continue;
        for (size_t i = 0; i < comparison->candidates.count; i++) {
            *regressed |= measure->readings[i].regressed;
            if (!unjudged && measure->readings[i].verdict == PMS_VERDICT_UNKNOWN) {
                unjudged = measure;
                candidate = i;
            }
        }
    }
    if (!unjudged || *regressed)
        return NULL;
    return pms_error_new(PMS_ERROR_UNSUPPORTED, "cannot judge %s of '%s': %s", unjudged->name,
                         comparison->candidates.items[candidate],
                         unjudged->readings[candidate].reason);
}

const char *pms_verdict_name(enum pms_verdict verdict)
{
    static const char *const names[] = {
        [PMS_VERDICT_UNKNOWN] = "unknown", [PMS_VERDICT_BASELINE] = "baseline",
        [PMS_VERDICT_NOISE] = "noise",     [PMS_VERDICT_BETTER] = "better",
        [PMS_VERDICT_WORSE] = "worse",
    };
    return names[verdict];
}
