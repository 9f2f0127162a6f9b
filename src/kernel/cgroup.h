/* The cgroup hierarchy that perf events follow. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"

#define PMS_DEEPEST_CGROUP 64

PMS_MUST_USE struct pms_error *pms_cgroup_root(struct pms_arena *arena, const char **root);

/* The name without the root, if it was given as a whole path. */
const char *pms_cgroup_below(const char *root, const char *name);

/*
 * Appends, once each, the cgroups that a list of names or regular expressions matches now. If
 * `required`, a pattern that matches none is an error.
 */
PMS_MUST_USE struct pms_error *pms_cgroups_match(struct pms_arena *arena, const char *patterns,
                                                 bool required, struct pms_strings *names);

/* The same, but regular expressions are tried only on `top` and the cgroups below it. */
PMS_MUST_USE struct pms_error *pms_cgroups_match_below(struct pms_arena *arena,
                                                       const char *patterns, const char *top,
                                                       struct pms_strings *names);

/* Visits `top`, and then the cgroups below it. The root's name is "/". */
typedef struct pms_error *pms_cgroup_visitor(void *owner, const char *name);
PMS_MUST_USE struct pms_error *pms_cgroups_walk(const char *root, const char *top,
                                                pms_cgroup_visitor *visit, void *owner);

/* The CPU time used in an open cgroup since it was made; NaN in version 1, which does not say. */
double pms_cgroup_cpu_seconds(int fd);
