/* The measures of several commands or saved runs side by side, each against the first. */
#pragma once

#include "base/intern.h"
#include "counting/compare/interval.h"
#include "counting/saved/totals.h"

#define PMS_MAX_CANDIDATES 64

enum pms_verdict {
    PMS_VERDICT_UNKNOWN, /* no value, too few runs, or not measured in the same way */
    PMS_VERDICT_BASELINE,
    PMS_VERDICT_NOISE,
    PMS_VERDICT_BETTER,
    PMS_VERDICT_WORSE,
};

/* A command's peak memory includes that of the process forked to run it, which is below this. */
#define PMS_LEAST_JUDGED_MEMORY (2 << 20)

/* One measure of one candidate. */
struct pms_candidate_measure {
    struct pms_summary runs; /* a count of 0 means no value */
    size_t runs_without_value;
    const char *unit;
    const char *reason; /* why the verdict is unknown, or NULL */
    bool user_only;
    double coverage;
    struct pms_change change;
    enum pms_verdict verdict;
    bool regressed; /* gated, and worse than the limit with confidence */
};

struct pms_measure {
    const char *name;    /* as shown: the subject, with its scope or PMU where rows repeat */
    const char *subject; /* the event or metric */
    const char *unit;
    enum { PMS_MEASURE_USAGE, PMS_MEASURE_EVENT, PMS_MEASURE_METRIC } kind;
    bool higher_is_better, gated;
    struct pms_candidate_measure *readings; /* one for each candidate */
};

/* Start with {.capacity = candidates, .confidence = 0.95}. */
struct pms_comparison {
    size_t capacity;
    double confidence;
    bool has_limit;
    double limit; /* the fraction by which a gated measure may be worse */
    struct pms_strings candidates;
    PMS_VECTOR(struct pms_measure) measures;
    struct pms_intern keys, notes;
    struct pms_arena arena;
};

/* Whether two names are the same event or metric, as "cs" and "Context-Switches" are. */
bool pms_same_subject(const char *a, const char *b);

/* Adds the next candidate. Copies what it needs of the result. A run that failed is an error. */
PMS_MUST_USE struct pms_error *pms_comparison_add(struct pms_comparison *comparison,
                                                  const char *name,
                                                  const struct pms_result *result);

/* The same for a file, which may give a measure's mean and spread without its single runs. */
PMS_MUST_USE struct pms_error *pms_comparison_add_saved(struct pms_comparison *comparison,
                                                        const char *name,
                                                        const struct pms_saved_runs *saved);

/* Gates the measures of this event or metric; PMS_ERROR_NOT_FOUND if there is none. */
PMS_MUST_USE struct pms_error *pms_comparison_gate(struct pms_comparison *comparison,
                                                   const char *subject);

/* Gates instructions if every candidate has them, or else CPU time. */
PMS_MUST_USE struct pms_error *pms_comparison_gate_usual(struct pms_comparison *comparison);

/* Overrides the direction that a measure's name suggests. */
PMS_MUST_USE struct pms_error *pms_comparison_direct(struct pms_comparison *comparison,
                                                     const char *subject, bool higher_is_better);

/* Fills in the changes and verdicts, once every candidate is added. */
void pms_comparison_judge(struct pms_comparison *comparison);

/* Whether a gated measure regressed. Failing that, it is an error if one could not be judged. */
PMS_MUST_USE struct pms_error *pms_comparison_outcome(const struct pms_comparison *comparison,
                                                      bool *regressed);

/* How many candidates have a value. */
size_t pms_measure_values(const struct pms_comparison *comparison,
                          const struct pms_measure *measure);

const char *pms_verdict_name(enum pms_verdict verdict);

void pms_comparison_release(struct pms_comparison *comparison);
