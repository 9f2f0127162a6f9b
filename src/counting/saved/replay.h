/* Computes metrics from saved counts. */
#pragma once

#include "counting/metric/metric.h"
#include "counting/saved/saved.h"
#include "render/json.h"

struct pms_replay;

struct pms_replay_options {
    struct pms_context *context;
    bool carried;     /* the context's machine is the one in the file */
    bool whole_cores; /* as for pms_metrics_bind(), where the file does not say */
    bool of_task;     /* the opposite, likewise */
};

/* Binds the selected metrics to the events of the first result. Free `replay` even on failure. */
PMS_MUST_USE struct pms_error *pms_replay_new(const struct pms_saved *saved,
                                              const struct pms_result *first,
                                              struct pms_replay_options options,
                                              struct pms_metrics *metrics,
                                              struct pms_replay **replay);
void pms_replay_free(struct pms_replay *replay);
PMS_DEFINE_OWNED(struct pms_replay, pms_replay_free)

/* The same counts with the selected metrics in the place of the saved ones, until the next call. */
PMS_MUST_USE struct pms_error *pms_replay_evaluate(struct pms_replay *replay,
                                                   const struct pms_result *saved,
                                                   const struct pms_result **result);

/* Whether a later result has the events and the machine that the metrics were bound to. */
bool pms_replay_suits(struct pms_replay *replay, const struct pms_result *result);

/* Whether the file has since come to a run from another machine. */
bool pms_replay_left_machine(const struct pms_replay *replay);

/* Whether some event has rows for several PMUs. */
bool pms_replay_splits_pmus(const struct pms_replay *replay);

/* Writes the key "machine" of an open document. */
PMS_MUST_USE struct pms_error *pms_replay_describe_machine(struct pms_replay *replay,
                                                           struct pms_json *json);

/* Whether evaluating files some of perf's counts under another scope, where their devices sit. */
bool pms_replay_moves_counts(const struct pms_replay *replay);
