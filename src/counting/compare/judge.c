/* Each candidate's change from the baseline, and its verdict. */
#include <math.h>

#include "counting/compare/compare.h"

size_t pms_measure_values(const struct pms_comparison *comparison,
                          const struct pms_measure *measure)
{
    size_t values = 0;
    for (size_t i = 0; i < comparison->candidates.count; i++)
        values += measure->readings[i].runs.count > 0;
    return values;
}

static const char *find_mismatch(const struct pms_measure *measure,
                                 const struct pms_candidate_measure *reading)
{
    const struct pms_candidate_measure *baseline = measure->readings;
    if (reading->reason || !reading->runs.count)
        return reading->reason ?: "not measured";
    if (baseline->reason || !baseline->runs.count)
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

static struct pms_error *estimate(const struct pms_comparison *comparison,
                                  struct pms_measure *measure, size_t candidate)
{
    struct pms_candidate_measure *baseline = measure->readings, *reading = baseline + candidate;
    if (!baseline->values.count || !reading->values.count) {
        reading->found.change =
            pms_change_between(baseline->runs, reading->runs, comparison->confidence);
        return NULL;
    }
    struct pms_contest contest = {baseline->values, reading->values,
                                  comparison->in_rounds[0] && comparison->in_rounds[candidate],
                                  measure->higher_is_better, comparison->confidence};
    return pms_estimate_change(&contest, &reading->found);
}

static struct pms_error *judge(const struct pms_comparison *comparison, struct pms_measure *measure,
                               size_t candidate)
{
    struct pms_candidate_measure *reading = &measure->readings[candidate];
    struct pms_change *change = &reading->found.change;
    *change = (struct pms_change){NAN, NAN, NAN, NAN};
    reading->reason = find_mismatch(measure, reading);
    if (reading->reason)
        return NULL;
    if (candidate == 0) {
        reading->verdict = PMS_VERDICT_BASELINE;
        return NULL;
    }
    PMS_TRY(estimate(comparison, measure, candidate));
    if (isnan(change->low)) {
        reading->reason = "one run shows no spread; save several with 'pmuscope stat -r 10'";
        return NULL;
    }
    /* A count or a time cannot fall below nothing. */
    if (measure->kind != PMS_MEASURE_METRIC)
        change->low = PMS_MAX(change->low, -1);
    struct pms_change harm = pms_harm(*change, measure->higher_is_better);
    reading->verdict = harm.low > 0    ? PMS_VERDICT_WORSE
                       : harm.high < 0 ? PMS_VERDICT_BETTER
                                       : PMS_VERDICT_NOISE;
    pms_comparison_decide(comparison, measure, candidate);
    return NULL;
}

struct pms_error *pms_comparison_judge(struct pms_comparison *comparison)
{
    PMS_FOR_EACH (measure, &comparison->measures)
        for (size_t i = 0; i < comparison->candidates.count; i++)
            PMS_TRY(judge(comparison, measure, i));
    return NULL;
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
