#include "base/cpuset.h"

#include "base/parse.h"

static bool parse_range(char *range, uint64_t *first, uint64_t *last)
{
    char *dash = strchr(range, '-');
    if (dash)
        *dash = '\0';
    return pms_parse_unsigned(pms_trim(range), first) &&
           pms_parse_unsigned(pms_trim(dash ? dash + 1 : range), last) && *first <= *last &&
           *last < PMS_MAX_CPUS;
}

struct pms_error *pms_cpuset_parse(struct pms_arena *arena, const char *text,
                                   struct pms_cpuset *set)
{
    uint64_t words[PMS_MAX_CPUS / 64] = {0};
    size_t count = 0;
    PMS_FREED char *copy = PMS_NEED(strdup(text));
    for (char *rest = copy; rest;) {
        char *range = pms_trim(strsep(&rest, ","));
        uint64_t first, last;
        if (!*range)
            continue;
        if (!parse_range(range, &first, &last))
            return pms_error_new(PMS_ERROR_INVALID,
                                 "'%.60s' is not a list of CPUs below %d, such as 0-3,8", text,
                                 PMS_MAX_CPUS);
        for (uint64_t cpu = first; cpu <= last; cpu++) {
            count += !(words[cpu / 64] >> cpu % 64 & 1);
            words[cpu / 64] |= UINT64_C(1) << cpu % 64;
        }
    }
    int *cpus = PMS_NEED(pms_arena_new(arena, int, count));
    *set = (struct pms_cpuset){cpus, count};
    for (size_t word = 0; word < PMS_LENGTH(words); word++)
        for (uint64_t bits = words[word]; bits; bits &= bits - 1)
            *cpus++ = (int)word * 64 + __builtin_ctzll(bits);
    return NULL;
}

struct pms_error *pms_cpuset_intersect(struct pms_arena *arena, struct pms_cpuset a,
                                       struct pms_cpuset b, struct pms_cpuset *both)
{
    int *cpus = PMS_NEED(pms_arena_new(arena, int, PMS_MIN(a.count, b.count)));
    *both = (struct pms_cpuset){cpus, 0};
    PMS_FOR_EACH (cpu, &a)
        if (pms_cpuset_has(b, *cpu))
            cpus[both->count++] = *cpu;
    return NULL;
}

bool pms_cpuset_has(struct pms_cpuset set, int cpu)
{
    return set.count && bsearch(&cpu, set.items, set.count, sizeof(int), pms_compare_ints);
}

void pms_cpuset_format(struct pms_cpuset set, struct pms_text *text)
{
    for (size_t first = 0, last = 0; first < set.count; first = ++last) {
        while (last + 1 < set.count && set.items[last + 1] == set.items[last] + 1)
            last++;
        if (first)
            pms_text_char(text, ',');
        pms_text_signed(text, set.items[first]);
        if (last > first)
            pms_text_printf(text, "-%d", set.items[last]);
    }
}
