/* Which processor a CPU is, spelled as perf's mapfiles spell it. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/file.h"
#include "base/parse.h"
#include "hardware/machine/state.h"

enum { CPUINFO_HEAD = 1024, LONGEST_CPUINFO_VALUE = 63 };

struct cpuinfo_value {
    char text[LONGEST_CPUINFO_VALUE + 1];
};

/* The value of a key in the paragraph of /proc/cpuinfo that starts at `line`; "" when absent. */
static struct cpuinfo_value cpuinfo_value(const char *line, const char *key)
{
    struct cpuinfo_value value = {""};
    while (*line && *line != '\n' && *line != '\r') {
        if (pms_starts_with(line, key) &&
            sscanf(line + strlen(key), " :%*[ ]%63[^\r\n]", value.text) == 1)
            break;
        line = strchrnul(line, '\n');
        line += *line == '\n';
    }
    return value;
}

static uint64_t cpuinfo_number(const char *paragraph, const char *key)
{
    uint64_t number;
    return pms_parse_unsigned(cpuinfo_value(paragraph, key).text, &number) ? number : 0;
}

static struct pms_error *set_x86_id(struct pms_machine *machine, const char *vendor,
                                    uint64_t family, uint64_t model, uint64_t stepping)
{
    machine->x86_id = PMS_NEED(pms_arena_printf(
        &machine->arena, "%s-%" PRIu64 "-%" PRIX64 "-%" PRIX64, vendor, family, model, stepping));
    return NULL;
}

/* The kernel takes tens of microseconds for each CPU's paragraph of /proc/cpuinfo. */
static struct pms_error *identify_host(struct pms_machine *machine)
{
#ifdef __x86_64__
    unsigned vendor[4] = {0}, signature, unused[3];
    __cpuid(0, unused[0], vendor[0], vendor[2], vendor[1]);
    __cpuid(1, signature, unused[0], unused[1], unused[2]);
    unsigned family = signature >> 8 & 0xf, model = signature >> 4 & 0xf;
    if (family == 0xf)
        family += signature >> 20 & 0xff;
    if (family >= 6)
        model |= signature >> 12 & 0xf0;
    return set_x86_id(machine, (const char *)vendor, family, model, signature & 0xf);
#else
    machine->x86_id = "";
    return NULL;
#endif
}

struct cpuinfo_head {
    char text[CPUINFO_HEAD + 1];
};

/* On x86 the first paragraph says all there is to know, and a server has hundreds. */
static struct pms_error *read_cpuinfo_head(struct pms_machine *machine, struct cpuinfo_head *head)
{
    *head = (struct cpuinfo_head){""};
    if (machine->files) {
        const char *text = pms_memory_file(machine, "proc/cpuinfo");
        snprintf(head->text, sizeof(head->text), "%.*s", CPUINFO_HEAD, text ? text : "");
        return NULL;
    }
    struct pms_machine_path path;
    PMS_TRY(pms_machine_path(machine, &path, "proc/cpuinfo"));
    PMS_CLOSED int fd = open(path.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 ? errno != ENOENT : read(fd, head->text, CPUINFO_HEAD) < 0)
        return pms_error_system(errno, "cannot read %s", path.text);
    return NULL;
}

static struct pms_error *identify_snapshot(struct pms_machine *machine)
{
    struct cpuinfo_head head;
    PMS_TRY(read_cpuinfo_head(machine, &head));
    uint64_t family = cpuinfo_number(head.text, "cpu family");
    if (family)
        return set_x86_id(machine, cpuinfo_value(head.text, "vendor_id").text, family,
                          cpuinfo_number(head.text, "model"),
                          cpuinfo_number(head.text, "stepping"));
    machine->x86_id = "";
    return NULL;
}

/* For snapshots that lack the register files. 0 when unknown. */
static struct pms_error *midr_from_cpuinfo(struct pms_machine *machine, int cpu, uint64_t *midr)
{
    const char *cpuinfo;
    char heading[32];
    PMS_TRY(pms_machine_value(machine, "proc/cpuinfo", &cpuinfo));
    snprintf(heading, sizeof(heading), "processor\t: %d\n", cpu);
    const char *paragraph = cpuinfo ? strstr(cpuinfo, heading) : NULL;
    uint64_t implementer = paragraph ? cpuinfo_number(paragraph, "CPU implementer") : 0;
    *midr = !implementer ? 0
                         : implementer << 24 | cpuinfo_number(paragraph, "CPU variant") << 20 |
                               0xf << 16 | cpuinfo_number(paragraph, "CPU part") << 4 |
                               cpuinfo_number(paragraph, "CPU revision");
    return NULL;
}

static struct pms_error *read_midr(struct pms_machine *machine, int cpu, const char **id)
{
    char path[sizeof(PMS_CPU_FOLDER) + 64];
    snprintf(path, sizeof(path), PMS_CPU_FOLDER "/cpu%d/regs/identification/midr_el1", cpu);
    PMS_TRY(pms_machine_value(machine, path, id));
    if (*id)
        return NULL;
    uint64_t midr;
    PMS_TRY(midr_from_cpuinfo(machine, cpu, &midr));
    *id = midr ? PMS_NEED(pms_arena_printf(&machine->arena, "0x%016" PRIx64, midr)) : "";
    return NULL;
}

struct pms_error *pms_machine_cpu_id(struct pms_machine *machine, int cpu, const char **id)
{
    if (!machine->x86_id)
        PMS_TRY(pms_machine_is_host(machine) ? identify_host(machine) : identify_snapshot(machine));
    *id = machine->x86_id;
    if (**id)
        return NULL;
    if (cpu >= 0)
        return read_midr(machine, cpu, id);
    struct pms_cpuset online = {0};
    PMS_TRY(pms_error_ignore(pms_machine_online_cpus(machine, &online), PMS_ERROR_NOT_FOUND));
    return online.count ? read_midr(machine, online.items[0], id) : NULL;
}

struct pms_error *pms_machine_architecture(struct pms_machine *machine, const char **name)
{
    const char *id;
    PMS_TRY(pms_machine_cpu_id(machine, -1, &id));
    *name = *machine->x86_id ? "x86" : *id ? "arm64" : "";
    return NULL;
}

struct pms_error *pms_pmu_cpu_id(const struct pms_pmu *pmu, const char **id)
{
    bool own_cpus = pmu->kind == PMS_PMU_CORE && pmu->cpus.count;
    struct pms_machine *machine = pms_pmu_state(pmu)->machine;
    PMS_TRY(pms_machine_cpu_id(machine, own_cpus ? pmu->cpus.items[0] : -1, id));
    /* An Arm PMU lists its offline CPUs too, and those have no register files. */
    for (size_t i = 1; own_cpus && !**id && i < pmu->cpus.count; i++)
        PMS_TRY(pms_machine_cpu_id(machine, pmu->cpus.items[i], id));
    return NULL;
}

static double tsc_hertz_of_host(void)
{
#ifdef __x86_64__
    unsigned denominator, numerator, crystal, unused;
    if (__get_cpuid(0x15, &denominator, &numerator, &crystal, &unused) && denominator)
        return (double)crystal * numerator / denominator;
#endif
    return 0;
}

/* On x86 the kernel's delay loop reads the counter, so its BogoMIPS are twice the rate in MHz. */
static struct pms_error *tsc_hertz_of_kernel(double *hertz)
{
    *hertz = 0;
#ifdef __x86_64__
    /* The line comes after the flags, which are long. */
    char paragraph[4096] = "";
    PMS_CLOSED int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
    if ((fd < 0 || read(fd, paragraph, sizeof(paragraph) - 1) < 0) && pms_errno_is_mishap(errno))
        return pms_error_system(errno, "cannot read /proc/cpuinfo");
    double bogomips;
    if (strstr(paragraph, " constant_tsc") &&
        pms_parse_real(cpuinfo_value(paragraph, "bogomips").text, &bogomips))
        *hertz = bogomips / 2 * 1e6;
#endif
    return NULL;
}

struct pms_error *pms_machine_tsc_hertz(struct pms_machine *machine, double *hertz)
{
    const char *text = NULL, *unit = "";
    *hertz = pms_machine_is_host(machine) ? tsc_hertz_of_host() : 0;
    if (!pms_machine_is_host(machine))
        PMS_TRY(pms_machine_value(machine, PMS_TSC_FILE, &text));
    if (*hertz > 0 || (text && pms_parse_real(text, hertz)))
        return NULL;
    if (pms_machine_is_host(machine))
        PMS_TRY(tsc_hertz_of_kernel(hertz));
    if (*hertz > 0)
        return NULL;
    /* Older processors give it in their name: "... @ 2.10GHz". */
    struct cpuinfo_head head;
    PMS_TRY(read_cpuinfo_head(machine, &head));
    struct cpuinfo_value name = cpuinfo_value(head.text, "model name");
    const char *at = strstr(name.text, " @ ");
    double gigahertz = at ? pms_scan_real(at + 3, &unit) : 0;
    *hertz = pms_starts_with(unit, "GHz") ? gigahertz * 1e9 : 0;
    return NULL;
}
