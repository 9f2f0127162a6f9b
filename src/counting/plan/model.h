/* What one PMU can count at once, and what each event asks of it, from its rules. */
#pragma once

#include "counting/plan/fit.h"
#include "counting/plan/plan.h"

struct pms_model {
    const struct pms_pmu *pmu;
    enum pms_counter_source source;
    uint64_t counters;      /* all that it has */
    uint64_t watchdog;      /* the one that the NMI watchdog holds, or 0 */
    uint64_t safe;          /* those that the planner's own groups may use */
    uint64_t table_general; /* the mask with which the PMU's table says "any" */
    uint64_t group_size;
    bool greedy;
    const struct pms_rule *fixed_events, *counter_masks, *shared_registers, *quotas, *leaders;
};

PMS_MUST_USE struct pms_error *pms_model_load(struct pms_context *context, struct pms_arena *arena,
                                              const struct pms_pmu *pmu, struct pms_model *model);

struct pms_demand {
    struct pms_need need;
    const char *leader; /* the name of the event that must lead its group, or NULL */
    bool unplaceable;   /* its table names only counters that the PMU is not known to have */
};

PMS_MUST_USE struct pms_error *pms_model_demand(const struct pms_model *model, const char *generic,
                                                const struct pms_encoding *encoding,
                                                struct pms_demand *demand);
