/* A set of CPU numbers. A zeroed one is empty. */
#pragma once

#include "base/arena.h"
#include "base/text.h"

/* The most that Linux can be configured for. */
#define PMS_MAX_CPUS 8192

struct pms_cpuset {
    const int *items; /* ascending, without repeats; suits PMS_FOR_EACH */
    size_t count;
};

/* A list such as "0-3,8". An empty text is an empty set. */
PMS_MUST_USE struct pms_error *pms_cpuset_parse(struct pms_arena *arena, const char *text,
                                                struct pms_cpuset *set);

PMS_MUST_USE struct pms_error *pms_cpuset_intersect(struct pms_arena *arena, struct pms_cpuset a,
                                                    struct pms_cpuset b, struct pms_cpuset *both);

bool pms_cpuset_has(struct pms_cpuset set, int cpu);

/* Appends the list in the form that pms_cpuset_parse() reads. */
void pms_cpuset_format(struct pms_cpuset set, struct pms_text *text);
