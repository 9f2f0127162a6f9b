/*
 * The events, metrics and rules that tables give for one machine, from mapped indexes. Names match
 * in any letter case. Strings live as long as the catalog, and are "" where the table is silent.
 */
#pragma once

#include "hardware/rule/rule.h"

struct pms_catalog;

struct pms_defined_event {
    const char *name;  /* NULL when a lookup finds nothing */
    const char *terms; /* "event=0xc0,umask=0x1", for the PMU's format fields */
    const char *brief, *description, *topic;
    const char *unit;
    double scale;
    uint64_t period;         /* the default for sampling, or 0 */
    uint64_t counters;       /* bit n: may use general counter n */
    uint64_t fixed_counters; /* bit n: may use fixed counter n. Both 0: the table does not say */
    unsigned char precise;   /* 1: may be sampled precisely; 2: must be */
    bool per_package, deprecated;
    const char *sysfs_name; /* it has no number of its own, and is this event of the driver */
    const char *source;     /* the table it came from, for messages */
};

enum pms_metric_grouping {
    PMS_GROUP_ALWAYS,
    PMS_GROUP_NEVER,
    PMS_GROUP_UNLESS_WATCHDOG,
    PMS_GROUP_UNLESS_SMT,
};

struct pms_defined_metric {
    const char *name;                   /* NULL when a lookup finds nothing */
    const char *expression, *threshold; /* in the language of expr/, whatever the table's format */
    const char *groups;                 /* separated by ';' */
    const char *brief, *description;
    const char *unit;
    double scale;
    enum pms_metric_grouping grouping;
    const char *pmu; /* the core PMU it is for on mixed cores, or the family of an uncore one */
    const char *source;
};

struct pms_defined_events PMS_VECTOR_OF(struct pms_defined_event);
struct pms_defined_metrics PMS_VECTOR_OF(struct pms_defined_metric);

/* The definition that wins for this PMU. */
PMS_MUST_USE struct pms_error *pms_catalog_event(struct pms_catalog *catalog,
                                                 const struct pms_pmu *pmu, const char *name,
                                                 struct pms_defined_event *event);

/* The first event with these terms, which for a bare number are spelled "event=0x8d". */
PMS_MUST_USE struct pms_error *pms_catalog_event_by_terms(struct pms_catalog *catalog,
                                                          const struct pms_pmu *pmu,
                                                          const char *terms,
                                                          struct pms_defined_event *event);

/* The event's mean retirement latency in cycles, which a table may give; else NaN. */
PMS_MUST_USE struct pms_error *pms_catalog_latency(struct pms_catalog *catalog,
                                                   const struct pms_pmu *pmu, const char *name,
                                                   double *cycles);

/* Appends the machine's PMUs for which a table has this event, and reads no others. */
PMS_MUST_USE struct pms_error *pms_catalog_event_pmus(struct pms_catalog *catalog, const char *name,
                                                      struct pms_pmus *pmus);

/* Why an event or metric that the tables have is not on this machine, as a sentence; or NULL. */
PMS_MUST_USE struct pms_error *pms_catalog_absence(struct pms_catalog *catalog, const char *name,
                                                   const char **reason);

/* Appends every event of the PMU, each name once. */
PMS_MUST_USE struct pms_error *pms_catalog_events(struct pms_catalog *catalog,
                                                  const struct pms_pmu *pmu,
                                                  struct pms_defined_events *events);

/* Appends the winning definition: none, one, or on mixed cores one for each core type. */
PMS_MUST_USE struct pms_error *pms_catalog_metric(struct pms_catalog *catalog, const char *name,
                                                  struct pms_defined_metrics *metrics);

/* Appends a group's metrics, or all of the machine's for NULL: the winning table's first. */
PMS_MUST_USE struct pms_error *pms_catalog_metrics(struct pms_catalog *catalog, const char *group,
                                                   struct pms_defined_metrics *metrics);

/* "" when the group has no description. */
PMS_MUST_USE struct pms_error *pms_catalog_group_description(struct pms_catalog *catalog,
                                                             const char *group, const char **text);

/*
 * A rule is a table row {"Rule": NAME, "Value": TEXT}, chosen by mapfile, Unit and Compat as an
 * event is. Where none applies the rule is a zeroed one, never NULL. It lives as long as the
 * catalog, and asking again costs little.
 */
PMS_MUST_USE struct pms_error *pms_catalog_rule(struct pms_catalog *catalog,
                                                const struct pms_pmu *pmu, enum pms_rule_id id,
                                                const struct pms_rule **rule);

/* For a rule that is a number or a flag. Leaves `number` alone where none applies. */
PMS_MUST_USE struct pms_error *pms_catalog_rule_number(struct pms_catalog *catalog,
                                                       const struct pms_pmu *pmu,
                                                       enum pms_rule_id id, uint64_t *number);

/* How to get the table that this machine lacks, as one sentence; NULL when it lacks none. */
PMS_MUST_USE struct pms_error *pms_catalog_advice(struct pms_catalog *catalog, const char **advice);

/* Whether a CPU's identity matches a mapfile's pattern, by that architecture's rules. */
PMS_MUST_USE struct pms_error *pms_cpu_id_matches(const char *pattern, const char *id,
                                                  bool *matches);
