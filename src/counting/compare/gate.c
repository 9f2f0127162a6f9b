/* The gate that fails a build: which measures it judges, and what it decides. */
#include "base/suggest.h"
#include "counting/compare/compare.h"

/* Wall time moves by a few percent for reasons such as alignment, which a backstop must ignore. */
#define CLEARLY_WORSE 0.1
/* In seconds. Runs made at different times differ by this much with the machine's load alone. */
#define CLEARLY_LONGER 0.005
/* An exact change that equals the limit must not exceed it by rounding. */
#define ROUNDING 1e-12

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

/* A count that was cut short must stop the gate, and not hand its job to another measure. */
static bool is_countable_for_all(const struct pms_comparison *comparison,
                                 const struct pms_measure *measure)
{
    for (size_t i = 0; i < comparison->candidates.count; i++)
        if (!measure->readings[i].runs.count && !measure->readings[i].cut_short)
            return false;
    return pms_measure_values(comparison, measure);
}

struct pms_error *pms_comparison_gate_usual(struct pms_comparison *comparison)
{
    static const char *const usual[] = {"instructions", "instructions:u", "cpu_time", "task-clock",
                                        "task-clock:u"};
    PMS_FOR_EACH (measure, &comparison->measures)
        measure->backstop = pms_equal(measure->subject, "wall_time");
    for (size_t i = 0; i < PMS_LENGTH(usual); i++)
        PMS_FOR_EACH (measure, &comparison->measures)
            if (pms_same_subject(measure->subject, usual[i]) &&
                is_countable_for_all(comparison, measure))
                return pms_comparison_gate(comparison, usual[i]);
    return pms_error_new(PMS_ERROR_NOT_FOUND, "the runs have neither instructions nor CPU time in "
                                              "common; name the measures to judge with -e or -M");
}

void pms_comparison_decide(const struct pms_comparison *comparison, struct pms_measure *measure,
                           size_t candidate)
{
    struct pms_candidate_measure *baseline = measure->readings, *reading = baseline + candidate;
    struct pms_change harm = pms_harm(reading->found.change, measure->higher_is_better);
    double limit = comparison->limit + ROUNDING;
    if (!comparison->has_limit)
        return;
    if (measure->gated) {
        reading->decision = harm.low > limit     ? PMS_DECISION_FAIL
                            : harm.high <= limit ? PMS_DECISION_PASS
                                                 : PMS_DECISION_UNSURE;
    } else if (measure->backstop && harm.low > PMS_MAX(limit, CLEARLY_WORSE)) {
        bool together = comparison->in_rounds[0] && comparison->in_rounds[candidate];
        if (together || harm.low * baseline->runs.mean > CLEARLY_LONGER)
            reading->decision = PMS_DECISION_FAIL;
    }
    if (reading->decision == PMS_DECISION_UNSURE)
        reading->runs_needed =
            pms_runs_needed(harm, PMS_MAX(baseline->runs.count, reading->runs.count),
                            comparison->limit, comparison->confidence);
}

/* On mixed cores a metric has a row for each core type, and the runs may have used only one. */
static bool is_judged_elsewhere(const struct pms_comparison *comparison,
                                const struct pms_measure *unused)
{
    for (size_t i = 0; i < comparison->candidates.count; i++)
        if (unused->readings[i].cut_short)
            return false;
    PMS_FOR_EACH (measure, &comparison->measures)
        if (pms_equal(measure->subject, unused->subject) && pms_measure_values(comparison, measure))
            return true;
    return false;
}

static const char *find_obstacle(const struct pms_comparison *comparison,
                                 const struct pms_candidate_measure *reading)
{
    if (reading->decision == PMS_DECISION_UNSURE && comparison->needs_decision)
        return "its interval holds the limit, so more runs are needed";
    return reading->verdict == PMS_VERDICT_UNKNOWN ? reading->reason : NULL;
}

struct pms_error *pms_comparison_outcome(const struct pms_comparison *comparison, bool *regressed)
{
    *regressed = false;
    PMS_FOR_EACH (measure, &comparison->measures)
        for (size_t i = 0; i < comparison->candidates.count; i++)
            *regressed |= measure->readings[i].decision == PMS_DECISION_FAIL;
    PMS_FOR_EACH (measure, &comparison->measures) {
        if (*regressed || !comparison->has_limit || !measure->gated ||
            (!pms_measure_values(comparison, measure) && is_judged_elsewhere(comparison, measure)))
            continue;
        for (size_t i = 0; i < comparison->candidates.count; i++) {
            const char *obstacle = find_obstacle(comparison, &measure->readings[i]);
            if (obstacle)
                return pms_error_new(PMS_ERROR_UNSUPPORTED, "cannot judge %s of '%s': %s",
                                     measure->name, comparison->candidates.items[i], obstacle);
        }
    }
    return NULL;
}

const char *pms_decision_name(enum pms_decision decision)
{
    static const char *const names[] = {[PMS_DECISION_PASS] = "pass",
                                        [PMS_DECISION_FAIL] = "fail",
                                        [PMS_DECISION_UNSURE] = "cannot tell"};
    return names[decision];
}
