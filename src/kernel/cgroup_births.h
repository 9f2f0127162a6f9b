/* Tells of each new cgroup as it is made. */
#pragma once

#include "kernel/cgroup.h"

struct pms_watched_folder {
    int descriptor; /* inotify's */
    char *name;
};

/* Start with {-1}. */
struct pms_cgroup_births {
    int fd; /* readable when there is news */
    char *root;
    PMS_VECTOR(struct pms_watched_folder) folders; /* in the order of their descriptors */
};

/* Past the kernel's limit on watches, some births go untold. */
PMS_MUST_USE struct pms_error *pms_cgroup_births_open(struct pms_cgroup_births *births);

/* Appends the new cgroups, which may have others below them already; "/" if news was lost. */
PMS_MUST_USE struct pms_error *pms_cgroup_births_read(struct pms_cgroup_births *births,
                                                      struct pms_arena *arena,
                                                      struct pms_strings *names);

void pms_cgroup_births_release(struct pms_cgroup_births *births);
