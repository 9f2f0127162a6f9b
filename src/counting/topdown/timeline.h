/* A self-contained page: the top-down tree, if there is one, and charts over time. */
#pragma once

#include "counting/topdown/topdown.h"

/* Past this many intervals, neighbours are merged. */
#define PMS_MAX_TIMELINE_POINTS 1024

struct pms_timeline;

PMS_MUST_USE struct pms_error *pms_timeline_new(struct pms_timeline **timeline);
void pms_timeline_free(struct pms_timeline *timeline);
PMS_DEFINE_OWNED(struct pms_timeline, pms_timeline_free)

/* In the place of the command line. The title must outlive the timeline. */
void pms_timeline_set_title(struct pms_timeline *timeline, const char *title);

/* Copies what the charts need of one interval. */
PMS_MUST_USE struct pms_error *pms_timeline_add(struct pms_timeline *timeline,
                                                const struct pms_result *interval);

/* `total` covers the whole run. `topdown` may be NULL. `target` is as for pms_topdown_print(). */
PMS_MUST_USE struct pms_error *pms_timeline_write(const struct pms_timeline *timeline,
                                                  const struct pms_topdown *topdown,
                                                  const struct pms_result *total,
                                                  const char *target, struct pms_text *out);
