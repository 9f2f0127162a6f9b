#include "hardware/tables/intel_names.h"

#include "base/parse.h"
#include "hardware/expr/expr.h"

struct translation {
    const char *intel, *ours;
};

static const struct translation events[] = {
    {"TOPDOWN.SLOTS:perf_metrics", "slots"},
    {"PERF_METRICS.RETIRING", "topdown\\-retiring"},
    {"PERF_METRICS.BAD_SPECULATION", "topdown\\-bad\\-spec"},
    {"PERF_METRICS.FRONTEND_BOUND", "topdown\\-fe\\-bound"},
    {"PERF_METRICS.BACKEND_BOUND", "topdown\\-be\\-bound"},
    {"PERF_METRICS.HEAVY_OPERATIONS", "topdown\\-heavy\\-ops"},
    {"PERF_METRICS.BRANCH_MISPREDICTS", "topdown\\-br\\-mispredict"},
    {"PERF_METRICS.FETCH_LATENCY", "topdown\\-fetch\\-lat"},
    {"PERF_METRICS.MEMORY_BOUND", "topdown\\-mem\\-bound"},
    /* Linux counts in steps of 2^-32 joules, and the formulas expect the registers' own. */
    {"FREERUN_PKG_ENERGY_STATUS", "(power@energy\\-pkg@ / 4294967296 / 61e-6)"},
    {"UNC_PKG_ENERGY_STATUS", "(power@energy\\-pkg@ / 4294967296 / 61e-6)"},
    {"FREERUN_DRAM_ENERGY_STATUS", "(power@energy\\-ram@ / 4294967296 / 15.6e-6)"},
    {0},
};

static const struct translation constants[] = {
    {"HYPERTHREADING_ON", "#smt_on"},
    {"THREADS_PER_CORE", "(1 + #smt_on)"},
    {"SOCKET_COUNT", "#num_packages"},
    {"CORES_PER_SOCKET", "(#num_cores / #num_packages)"},
    {"NUM_CPUS", "#num_cpus_online"},
    {"system.sockets[0].cpus.count * system.socket_count", "#num_cpus_online"},
    {"CHAS_PER_SOCKET", "source_count(UNC_CHA_CLOCKTICKS)"},
    {"DURATIONTIMEINSECONDS", "duration_time"},
    {"DURATIONTIMEINMILLISECONDS", "(duration_time * 1000)"},
    {"TSC", "TSC"},
    {0},
};

/* Each is followed by a number. */
static const struct translation suffix_terms[] = {
    {"ocr_msr_val=", "offcore_rsp"},
    {"eq", "eq"},
    {"c", "cmask"},
    {"e", "edge"},
    {"i", "inv"},
    {"u", "umask"},
    {0},
};

static const struct translation suffix_modifiers[] = {
    {"SUP", "k"}, {"USER", "u"}, {"retire_latency", "R"}, {"percore", ""}, {"one_unit", ""}, {0},
};

static const char *translate(const struct translation *list, const char *name)
{
    while (list->intel && !pms_equal_any_case(list->intel, name))
        list++;
    return list->ours;
}

static struct pms_error *read_suffix(const char *suffix, bool uncore, struct pms_text *terms,
                                     struct pms_text *modifiers)
{
    const char *modifier = translate(suffix_modifiers, suffix);
    if (modifier) {
        pms_text_add(modifiers, modifier);
        return NULL;
    }
    for (const struct translation *term = suffix_terms; term->intel; term++) {
        uint64_t value;
        if (pms_starts_with(suffix, term->intel) &&
            pms_parse_unsigned(suffix + strlen(term->intel), &value)) {
            /* The uncore drivers have another name for the counter mask. */
            const char *name = uncore && pms_equal(term->ours, "cmask") ? "thresh" : term->ours;
            pms_text_printf(terms, "%s%s=0x", terms->length ? "," : "", name);
            pms_text_hex(terms, value);
            return NULL;
        }
    }
    return pms_error_new(PMS_ERROR_UNSUPPORTED, "the event suffix ':%.100s' is unknown", suffix);
}

static struct pms_error *spell_event(const char *written, struct pms_text *name)
{
    PMS_FREED char *copy = PMS_NEED(strdup(written));
    PMS_SCOPED(pms_text_release) struct pms_text terms = {0};
    PMS_SCOPED(pms_text_release) struct pms_text modifiers = {0};
    char *rest = copy;
    pms_text_add(name, strsep(&rest, ":"));
    while (rest)
        PMS_TRY(
            read_suffix(strsep(&rest, ":"), pms_starts_with(written, "UNC_"), &terms, &modifiers));
    if (terms.length)
        pms_text_printf(name, "/%s/", pms_text_string(&terms));
    else if (modifiers.length)
        pms_text_char(name, ':');
    pms_text_append(name, modifiers.bytes, modifiers.length);
    PMS_TRY(pms_text_check(&terms));
    PMS_TRY(pms_text_check(&modifiers));
    return pms_text_check(name);
}

struct pms_error *pms_intel_event(const char *written, struct pms_text *out)
{
    const char *known = translate(events, written);
    if (known) {
        pms_text_add(out, known);
        return NULL;
    }
    PMS_SCOPED(pms_text_release) struct pms_text name = {0};
    PMS_TRY(spell_event(written, &name));
    bool one_unit = strstr(written, ":one_unit");
    pms_text_add(out, one_unit ? "(" : "");
    pms_expr_escape(out, pms_text_string(&name));
    if (one_unit) {
        pms_text_add(out, " / source_count(");
        pms_expr_escape(out, pms_text_string(&name));
        pms_text_add(out, ") / #num_packages)");
    }
    return NULL;
}

struct pms_error *pms_intel_constant(const char *name, enum pms_intel_tsc tsc, struct pms_text *out)
{
    static const char *const meanings[] = {
        [PMS_TSC_FREQUENCY] = "#system_tsc_freq",
        [PMS_TSC_TICKS_OF_ONE_CPU] = "(#system_tsc_freq * duration_time)",
        [PMS_TSC_TICKS_OF_ALL_CPUS] = "TSC",
    };
    double number;
    const char *ours = pms_parse_real(name, &number) ? name : translate(constants, name);
    if (pms_equal(name, "SYSTEM_TSC_FREQ"))
        ours = meanings[tsc];
    if (!ours)
        return pms_error_new(PMS_ERROR_UNSUPPORTED, "the constant '%.100s' is unknown", name);
    pms_text_add(out, ours);
    return NULL;
}
