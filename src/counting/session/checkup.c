#include "counting/session/checkup.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "counting/session/session.h"
#include "kernel/opener.h"
#include "kernel/permissions.h"

static const char whole_cpus[] = "whole CPUs";

static const struct trial {
    const char *topic, *events, *success;
    struct pms_target target;
} trials[] = {
    {"own programs", "page-faults", "can be counted, in user space and in the kernel"},
    {"hardware events", "cycles,instructions", "cycles and instructions count"},
    {"cache events", "LLC-loads,LLC-load-misses", "last-level loads and misses count"},
    {whole_cpus, "cpu-clock", "-a and -C work", {.all_cpus = true}},
    {"cgroups", "cpu-clock", "-G and --for-each-cgroup work", {.cgroups = "/"}},
    {"tracepoints", "sched:sched_process_exec", "can be counted"},
};

static struct pms_error *find(struct pms_checkup *checkup, const char *topic,
                              enum pms_checkup_grade verdict, const char *detail)
{
    char *copy = PMS_NEED(detail ? pms_arena_strdup(&checkup->arena, detail) : NULL);
    return pms_vector_push(&checkup->findings, (struct pms_checkup_item){topic, verdict, copy});
}

static struct pms_error *count_briefly(struct pms_context *context, const struct trial *trial,
                                       struct pms_checkup *checkup)
{
    PMS_OWNED(pms_request_free) struct pms_request *request = NULL;
    PMS_OWNED(pms_session_free) struct pms_session *session = NULL;
    struct pms_target target = trial->target;
    target.size = sizeof(target);
    PMS_TRY(pms_request_new(context, &request));
    PMS_TRY(pms_request_add_events(request, trial->events));
    PMS_TRY(pms_session_open_with(request, &target,
                                  &(struct pms_session_options){.keep_failed = true}, &session));
    PMS_TRY(pms_session_start(session));
    for (uint64_t end = pms_now() + PMS_MILLISECOND; pms_now() < end;)
        continue;
    const struct pms_result *result;
    PMS_TRY(pms_session_read(session, &result));
    bool user_only = false;
    PMS_FOR_EACH (count, &result->counts) {
        if (count->reason && !count->idle)
            return find(checkup, trial->topic,
                        count->status == PMS_COUNTED ? PMS_LIMITED : PMS_FAILS, count->reason);
        user_only |= count->user_only;
    }
    return find(checkup, trial->topic, user_only ? PMS_LIMITED : PMS_WORKS,
                user_only ? pms_user_only_note : trial->success);
}

static struct pms_error *check_uncore(struct pms_context *context, struct pms_checkup *checkup)
{
    const struct pms_strings *names;
    PMS_TRY(pms_machine_pmu_names(context->machine, &names));
    PMS_SCOPED(pms_text_release) struct pms_text families = {0};
    const char *last = "";
    PMS_FOR_EACH (name, names) {
        const struct pms_pmu *pmu;
        PMS_TRY(pms_machine_pmu(context->machine, *name, &pmu));
        if (!pmu || pmu->kind != PMS_PMU_UNCORE || pms_equal(pmu->family, last))
            continue;
        pms_text_printf(&families, "%s%s", *last ? ", " : "", pmu->family);
        last = pmu->family;
    }
    PMS_TRY(pms_text_check(&families));
    if (!*last)
        return find(
            checkup, "uncore PMUs", PMS_FAILS,
            "none: virtual machines have none, and on bare metal their drivers must be loaded");
    pms_text_add(&families, "; counting them needs what whole CPUs need");
    enum pms_checkup_grade verdict = PMS_WORKS;
    PMS_FOR_EACH (finding, &checkup->findings)
        if (finding->topic == whole_cpus)
            verdict = finding->verdict;
    return find(checkup, "uncore PMUs", verdict, pms_text_string(&families));
}

static struct pms_error *check_settings(struct pms_context *context, struct pms_checkup *checkup)
{
    struct pms_arena *arena = &checkup->arena;
    struct pms_permissions access;
    PMS_TRY(pms_permissions_probe(context->machine, &access));
    PMS_TRY(find(checkup, "privileges",
                 access.refuses_all || access.filtered || access.missing ? PMS_FAILS
                 : access.has_perfmon || access.paranoid <= 0            ? PMS_WORKS
                                                                         : PMS_LIMITED,
                 pms_arena_printf(arena, "kernel.perf_event_paranoid is %d; this process has %s%s",
                                  access.paranoid,
                                  access.has_admin     ? "CAP_SYS_ADMIN"
                                  : access.has_perfmon ? "CAP_PERFMON"
                                                       : "neither CAP_PERFMON nor CAP_SYS_ADMIN",
                                  access.filtered ? ", and is behind a seccomp filter" : "")));
    const struct pms_pmus *cores;
    uint64_t takes_counter = 0;
    PMS_TRY(pms_machine_core_pmus(context->machine, &cores));
    PMS_TRY(pms_catalog_rule_number(context->catalog, cores->items[0], PMS_RULE_WATCHDOG_COUNTER,
                                    &takes_counter));
    access.watchdog &= takes_counter != 0;
    PMS_TRY(find(checkup, "NMI watchdog", access.watchdog ? PMS_LIMITED : PMS_WORKS,
                 access.watchdog ? "holds a counter; 'sudo sysctl kernel.nmi_watchdog=0' frees it"
                                 : "holds no counter"));
    struct rlimit limit = {0};
    struct pms_cpuset cpus;
    getrlimit(RLIMIT_NOFILE, &limit);
    PMS_TRY(pms_machine_online_cpus(context->machine, &cpus));
    unsigned long long events = limit.rlim_max / PMS_MAX(cpus.count, 1);
    enum { AMPLE_EVENTS = 128 };
    return find(checkup, "descriptor limit", events < AMPLE_EVENTS ? PMS_LIMITED : PMS_WORKS,
                pms_arena_printf(arena,
                                 "the hard limit of %llu allows about %llu events on every CPU%s",
                                 (unsigned long long)limit.rlim_max, events,
                                 events < AMPLE_EVENTS ? "; raise 'ulimit -Hn'" : ""));
}

static struct pms_error *check_tables(struct pms_context *context, struct pms_checkup *checkup)
{
    const char *id, *advice;
    PMS_TRY(pms_machine_cpu_id(context->machine, -1, &id));
    PMS_TRY(pms_catalog_advice(context->catalog, &advice));
    return find(checkup, "event tables", advice ? PMS_LIMITED : PMS_WORKS,
                advice ? advice : pms_arena_printf(&checkup->arena, "%s has its table", id));
}

struct pms_error *pms_checkup_run(struct pms_context *context, struct pms_checkup *checkup)
{
    PMS_TRY(check_settings(context, checkup));
    for (size_t i = 0; i < PMS_LENGTH(trials); i++) {
        PMS_OWNED(pms_error_free)
        struct pms_error *error = count_briefly(context, &trials[i], checkup);
        if (error && pms_error_is_mishap(error))
            return PMS_TAKE(error);
        if (error)
            PMS_TRY(find(checkup, trials[i].topic, PMS_FAILS, pms_error_message(error)));
    }
    PMS_TRY(check_uncore(context, checkup));
    return check_tables(context, checkup);
}

void pms_checkup_release(struct pms_checkup *checkup)
{
    pms_vector_release(&checkup->findings);
    pms_arena_release(&checkup->arena);
}
