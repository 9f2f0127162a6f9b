#include <linux/perf_event.h>
#include <stdio.h>

#include "base/parse.h"
#include "hardware/machine/state.h"

enum { TYPE_FROM_SYSFS = -1 };

/* The PMUs of the kernel itself. Those whose types are part of its ABI need no sysfs. */
static const struct kernel_pmu {
    const char *name;
    int type;
} kernel_pmus[] = {
    {"software", PERF_TYPE_SOFTWARE},     {"tracepoint", PERF_TYPE_TRACEPOINT},
    {"breakpoint", PERF_TYPE_BREAKPOINT}, {"kprobe", TYPE_FROM_SYSFS},
    {"uprobe", TYPE_FROM_SYSFS},
};

static const struct kernel_pmu *find_kernel_pmu(const char *name)
{
    for (size_t i = 0; i < PMS_LENGTH(kernel_pmus); i++)
        if (pms_equal(kernel_pmus[i].name, name))
            return &kernel_pmus[i];
    return NULL;
}

const char *pms_pmu_kind_name(enum pms_pmu_kind kind)
{
    static const char *const names[] = {[PMS_PMU_CORE] = "core",
                                        [PMS_PMU_UNCORE] = "uncore",
                                        [PMS_PMU_SOFTWARE] = "software",
                                        [PMS_PMU_OTHER] = "other"};
    return names[kind];
}

void pms_pmu_state_release(struct pms_pmu_state *state)
{
    pms_vector_release(&state->fields);
    pms_vector_release(&state->event_names);
    pms_intern_release(&state->event_files);
}

struct pms_error *pms_machine_pmu_names(struct pms_machine *machine,
                                        const struct pms_strings **names)
{
    return pms_machine_listing(machine, PMS_PMU_FOLDER, names);
}

static struct pms_error *read_cpus(struct pms_machine *machine, struct pms_pmu *pmu,
                                   const char *file, bool *present)
{
    const char *list;
    PMS_TRY(pms_machine_read(machine, &list, PMS_PMU_FOLDER "/%s/%s", pmu->name, file));
    *present = list;
    struct pms_error *error = list ? pms_cpuset_parse(&machine->arena, list, &pmu->cpus) : NULL;
    return error ? pms_error_wrap(error, "the %s file of PMU %s", file, pmu->name) : NULL;
}

static struct pms_error *classify(struct pms_machine *machine, struct pms_pmu *pmu)
{
    bool present;
    pmu->kind = PMS_PMU_CORE;
    if (pms_equal(pmu->name, "cpu"))
        return NULL;
    PMS_TRY(read_cpus(machine, pmu, "cpumask", &present));
    if (present) {
        /* A PMU that traces into an AUX buffer follows tasks; its mask says where it exists. */
        pmu->kind = pms_starts_with(pmu->name, "arm_spe") ? PMS_PMU_OTHER : PMS_PMU_UNCORE;
        return NULL;
    }
    PMS_TRY(read_cpus(machine, pmu, "cpus", &present));
    pmu->kind = present ? PMS_PMU_CORE : PMS_PMU_OTHER;
    return NULL;
}

static struct pms_error *read_type(struct pms_machine *machine, const char *name, int64_t *type)
{
    const char *text;
    PMS_TRY(pms_machine_read(machine, &text, PMS_PMU_FOLDER "/%s/type", name));
    if (text && (!pms_parse_signed(text, type) || *type < 0 || *type > INT32_MAX))
        return pms_error_new(PMS_ERROR_INVALID, "the type of PMU %s is not a number: '%.40s'", name,
                             text);
    return NULL;
}

static struct pms_error *read_pmu(struct pms_machine *machine, const char *name,
                                  struct pms_pmu_state **state)
{
    const struct kernel_pmu *builtin = find_kernel_pmu(name);
    int64_t type = builtin ? builtin->type : TYPE_FROM_SYSFS;
    if (type == TYPE_FROM_SYSFS)
        PMS_TRY(read_type(machine, name, &type));
    if (type == TYPE_FROM_SYSFS)
        return NULL;
    struct pms_pmu pmu = {.type = (uint32_t)type, .kind = PMS_PMU_SOFTWARE};
    pmu.name = PMS_NEED(pms_arena_strdup(&machine->arena, name));
    if (!builtin)
        PMS_TRY(classify(machine, &pmu));
    size_t length = pms_pmu_family_length(name);
    /* The end of armv8_cortex_a53 is no address. */
    if (pmu.kind == PMS_PMU_CORE && strpbrk(name + length, "abcdef"))
        length = strlen(name);
    pmu.family = PMS_NEED(pms_arena_strndup(&machine->arena, name, length));
    *state = PMS_NEED(pms_arena_new(&machine->arena, struct pms_pmu_state, 1));
    **state = (struct pms_pmu_state){.pmu = pmu, .machine = machine};
    return NULL;
}

struct pms_error *pms_machine_pmu(struct pms_machine *machine, const char *name,
                                  const struct pms_pmu **pmu)
{
    size_t length = strlen(name), id = pms_intern_find(&machine->pmu_ids, name, length);
    if (id == PMS_NONE) {
        struct pms_pmu_state *state = NULL;
        if (length && length <= NAME_MAX && name[0] != '.' && !strchr(name, '/'))
            PMS_TRY(read_pmu(machine, name, &state));
        PMS_TRY(pms_vector_reserve(&machine->pmus, 1));
        PMS_TRY(pms_intern_add(&machine->pmu_ids, name, length, &id));
        PMS_TRY(pms_vector_push(&machine->pmus, state));
    }
    *pmu = machine->pmus.items[id] ? &machine->pmus.items[id]->pmu : NULL;
    return NULL;
}

struct pms_error *pms_machine_match_pmus(struct pms_machine *machine, const char *pattern,
                                         struct pms_pmus *pmus)
{
    const struct pms_pmu *pmu;
    PMS_TRY(pms_machine_pmu(machine, pattern, &pmu));
    if (pmu)
        return pms_vector_push(pmus, pmu);
    const struct pms_strings *names;
    PMS_TRY(pms_machine_pmu_names(machine, &names));
    PMS_FOR_EACH (name, names) {
        if (!pms_pmu_name_matches(pattern, *name))
            continue;
        PMS_TRY(pms_machine_pmu(machine, *name, &pmu));
        if (pmu)
            PMS_TRY(pms_vector_push(pmus, pmu));
    }
    return NULL;
}

/* A family holds core PMUs or none, so most of a server's PMUs need not be touched. */
static struct pms_error *find_core_types(struct pms_machine *machine, struct pms_pmus *cores)
{
    const struct pms_strings *names;
    PMS_TRY(pms_machine_pmu_names(machine, &names));
    const char *other = "";
    PMS_FOR_EACH (name, names) {
        size_t length = pms_pmu_family_length(*name);
        if (pms_starts_with(*name, "uncore_") || find_kernel_pmu(*name) ||
            (length == pms_pmu_family_length(other) && strncmp(*name, other, length) == 0))
            continue;
        const char *cpus;
        const struct pms_pmu *pmu = NULL;
        PMS_TRY(pms_machine_read(machine, &cpus, PMS_PMU_FOLDER "/%s/cpus", *name));
        if (cpus)
            PMS_TRY(pms_machine_pmu(machine, *name, &pmu));
        if (!pmu || pmu->kind != PMS_PMU_CORE)
            other = *name;
        else if (pmu->cpus.count)
            PMS_TRY(pms_vector_push(cores, pmu));
    }
    return NULL;
}

/* In the order of their CPUs, which puts cpu_core before cpu_atom. */
static int compare_first_cpus(const void *a, const void *b)
{
    const struct pms_pmu *const *first = a, *const *second = b;
    return PMS_COMPARE((*first)->cpus.items[0], (*second)->cpus.items[0]);
}

static struct pms_error *find_core_pmus(struct pms_machine *machine, struct pms_pmus *cores)
{
    const struct pms_pmu *only;
    PMS_TRY(pms_machine_pmu(machine, "cpu", &only));
    if (only)
        return pms_vector_push(cores, only);
    PMS_TRY(find_core_types(machine, cores));
    pms_vector_sort(cores, compare_first_cpus);
    if (cores->count)
        return NULL;
    machine->absent_core.machine = machine;
    machine->absent_core.pmu = (struct pms_pmu){.name = "cpu",
                                                .family = "cpu",
                                                .type = PERF_TYPE_RAW,
                                                .kind = PMS_PMU_CORE,
                                                .absent = true};
    return pms_vector_push(cores, &machine->absent_core.pmu);
}

struct pms_error *pms_machine_core_pmus(struct pms_machine *machine, const struct pms_pmus **pmus)
{
    *pmus = &machine->core_pmus;
    struct pms_error *error = (*pmus)->count ? NULL : find_core_pmus(machine, &machine->core_pmus);
    if (error)
        machine->core_pmus.count = 0;
    return error;
}

struct pms_error *pms_pmu_value(const struct pms_pmu *pmu, const char *path, const char **value)
{
    struct pms_machine_path full;
    snprintf(full.text, sizeof(full.text), PMS_PMU_FOLDER "/%s/%s", pmu->name, path);
    PMS_TRY(pms_machine_value(pms_pmu_state(pmu)->machine, full.text, value));
    if (*value || !pms_starts_with(path, "device/"))
        return NULL;
    /* A snapshot has device/. In sysfs the PMU is a link to a folder inside its device's. */
    snprintf(full.text, sizeof(full.text), PMS_PMU_FOLDER "/%s/../%s", pmu->name,
             path + strlen("device/"));
    return pms_machine_value(pms_pmu_state(pmu)->machine, full.text, value);
}

struct pms_error *pms_pmu_identifier(const struct pms_pmu *pmu, const char **identifier)
{
    PMS_TRY(pms_pmu_value(pmu, "identifier", identifier));
    if (*identifier)
        return NULL;
    /* Some drivers name the file after their own attribute. */
    char file[NAME_MAX + sizeof("_pmu_identifier")];
    snprintf(file, sizeof(file), "%s_pmu_identifier", pmu->family);
    return pms_pmu_value(pmu, file, identifier);
}
