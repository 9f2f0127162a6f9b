#include "counting/serve/exporter.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "counting/serve/http.h"
#include "hardware/tables/store.h"
#include "kernel/cgroup.h"

/* Clients, and the search for cgroups, must never find the descriptors used up by counters. */
static bool lacks_descriptors(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    PMS_CLOSED int lowest_free = dup(STDERR_FILENO);
    rlim_t reserve = PMS_MIN(limit.rlim_cur / 2, PMS_MAX_CONNECTIONS + 2 * PMS_DEEPEST_CGROUP);
    return lowest_free < 0 || (rlim_t)lowest_free + reserve > limit.rlim_cur;
}

static struct pms_error *open_source(const struct pms_exporter *exporter, const char *cgroup,
                                     bool keep_failed, struct pms_series_source *source)
{
    struct pms_target target = exporter->target;
    struct pms_session_options options = exporter->options;
    target.cgroups = NULL;
    target.all_cpus |= cgroup != NULL;
    options.keep_failed = keep_failed;
    return pms_series_source_open(source, exporter->request, &target, options, cgroup);
}

static struct pms_error *add_source(struct pms_exporter *exporter, const char *cgroup,
                                    bool keep_failed)
{
    PMS_SCOPED(pms_series_source_release) struct pms_series_source source = {0};
    PMS_TRY(open_source(exporter, cgroup, keep_failed, &source));
    if (exporter->started)
        pms_series_source_check_start(&source);
    if (keep_failed && lacks_descriptors())
        return pms_error_new(PMS_ERROR_LIMIT, "too few descriptors are left");
    PMS_TRY(pms_vector_push(&exporter->sources, source));
    source = (struct pms_series_source){0};
    return NULL;
}

struct pms_error *pms_exporter_start(struct pms_exporter *exporter)
{
    if (!exporter->target.cgroups)
        return add_source(exporter, NULL, false);
    PMS_TRY(pms_exporter_follow_cgroups(exporter));
    exporter->started = true;
    return NULL;
}

/* Scopes, such as threads, come and go, so each line is given once. */
static struct pms_error *add_once(struct pms_intern *given, struct pms_text *outcome, size_t start)
{
    size_t id, known = given->entries.count;
    PMS_TRY(pms_text_check(outcome));
    PMS_TRY(pms_intern_add(given, outcome->bytes + start, outcome->length - start, &id));
    outcome->length = id < known ? start : outcome->length;
    return NULL;
}

/* Tables that cannot be read are passed over, and others may then give the same names. */
static struct pms_error *list_readable_tables(struct pms_text *outcome)
{
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    PMS_SCOPED(pms_vector_release) struct pms_strings folders = {0};
    PMS_TRY(pms_store_folders(&arena, &folders));
    PMS_FOR_EACH (folder, &folders)
        if (faccessat(AT_FDCWD, *folder, R_OK | X_OK, AT_EACCESS) == 0)
            pms_text_printf(outcome, "%s\n", *folder);
    return NULL;
}

struct pms_error *pms_exporter_rehearse(const struct pms_exporter *exporter,
                                        struct pms_text *outcome)
{
    PMS_SCOPED(pms_series_source_release) struct pms_series_source source = {0};
    PMS_SCOPED(pms_intern_release) struct pms_intern given = {0};
    const struct pms_result *result;
    /* No cgroup need match yet, so the root shows whether counting can work at all. */
    PMS_TRY(open_source(exporter, exporter->target.cgroups ? "/" : NULL, false, &source));
    PMS_TRY(pms_session_peek_interval(source.session, &result));
    PMS_TRY(list_readable_tables(outcome));
    PMS_FOR_EACH (count, &result->counts) {
        size_t start = outcome->length;
        pms_text_printf(outcome, "%s %s %d %d\n", count->event, count->pmu ?: "",
                        count->status == PMS_UNSUPPORTED, count->user_only);
        PMS_TRY(add_once(&given, outcome, start));
    }
    PMS_FOR_EACH (metric, &result->metrics) {
        size_t start = outcome->length;
        pms_text_printf(outcome, "%s\n", metric->metric ?: "");
        PMS_TRY(add_once(&given, outcome, start));
    }
    return NULL;
}

/* A removed cgroup's files vanish, even if another of the same name has been made since. */
static bool still_exists(const struct pms_series_source *source)
{
    int fd = pms_session_watched(source->session)->cgroups.items[0].fd;
    return faccessat(fd, "cgroup.procs", F_OK, 0) == 0;
}

static void drop_source(struct pms_exporter *exporter, size_t index)
{
    pms_series_source_release(&exporter->sources.items[index]);
    exporter->sources.items[index] = exporter->sources.items[--exporter->sources.count];
}

/* Drops an earlier cgroup of this name. */
static bool is_counted(struct pms_exporter *exporter, const char *name)
{
    for (size_t i = 0; i < exporter->sources.count; i++) {
        if (!pms_equal(exporter->sources.items[i].cgroup, name))
            continue;
        if (still_exists(&exporter->sources.items[i]))
            return true;
        drop_source(exporter, i);
        break;
    }
    return false;
}

struct pms_error *pms_exporter_greet_cgroup(struct pms_exporter *exporter, const char *name)
{
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    PMS_SCOPED(pms_vector_release) struct pms_strings names = {0};
    if (pms_equal(name, "/"))
        return pms_exporter_follow_cgroups(exporter);
    PMS_TRY(pms_cgroups_match_below(&arena, exporter->target.cgroups, name, &names));
    /* The next search tries again, and counts those that fail. */
    PMS_FOR_EACH (found, &names)
        if (!is_counted(exporter, *found))
            pms_error_free(add_source(exporter, *found, true));
    return NULL;
}

struct pms_error *pms_exporter_follow_cgroups(struct pms_exporter *exporter)
{
    if (!exporter->target.cgroups)
        return NULL;
    for (size_t i = exporter->sources.count; i--;)
        if (!still_exists(&exporter->sources.items[i]))
            drop_source(exporter, i);
    PMS_SCOPED(pms_intern_release) struct pms_intern known = {0};
    size_t id;
    PMS_FOR_EACH (source, &exporter->sources)
        PMS_TRY(pms_intern_add(&known, source->cgroup, strlen(source->cgroup), &id));
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    PMS_SCOPED(pms_vector_release) struct pms_strings names = {0};
    PMS_TRY(pms_cgroups_match(&arena, exporter->target.cgroups, false, &names));
    exporter->failed_cgroups = 0;
    bool full = false;
    PMS_FOR_EACH (name, &names) {
        if (pms_intern_find(&known, *name, strlen(*name)) != PMS_NONE)
            continue;
        /* Once the descriptors have run out, the rest would fail too. */
        PMS_OWNED(pms_error_free)
        struct pms_error *error =
            full ? NULL : pms_error_ignore(add_source(exporter, *name, true), PMS_ERROR_NOT_FOUND);
        full |= error && pms_error_code(error) == PMS_ERROR_LIMIT;
        exporter->failed_cgroups += full || error;
    }
    return NULL;
}

bool pms_exporter_lost_cpu(const struct pms_exporter *exporter)
{
    PMS_FOR_EACH (source, &exporter->sources)
        if (pms_session_lost_cpu(source->session))
            return true;
    return false;
}

struct pms_error *pms_exporter_check_target(const struct pms_exporter *exporter)
{
    bool of_tasks = exporter->target.processes || exporter->target.threads;
    if (of_tasks && !pms_watched_alive(pms_session_watched(exporter->sources.items[0].session)))
        return pms_error_new(PMS_ERROR_NOT_FOUND, "what was being watched has ended");
    return NULL;
}

struct pms_error *pms_exporter_end_window(struct pms_exporter *exporter)
{
    PMS_FOR_EACH (source, &exporter->sources)
        PMS_TRY(pms_series_source_end_window(source));
    return NULL;
}

struct pms_error *pms_exporter_scrape(struct pms_exporter *exporter, struct pms_text *out)
{
    struct pms_error *error = NULL;
    for (size_t i = 0; !error && i < exporter->sources.count; i++)
        error = pms_series_source_scrape(&exporter->sources.items[i], &exporter->families);
    pms_families_write(&exporter->families, out);
    if (exporter->target.cgroups)
        pms_text_printf(
            out,
            "# HELP pmuscope_cgroups_failed Matching cgroups that could not be opened.\n"
            "# TYPE pmuscope_cgroups_failed gauge\npmuscope_cgroups_failed %zu\n",
            exporter->failed_cgroups);
    return error ? error : pms_text_check(out);
}

void pms_exporter_release(struct pms_exporter *exporter)
{
    PMS_FOR_EACH (source, &exporter->sources)
        pms_series_source_release(source);
    pms_vector_release(&exporter->sources);
    pms_families_release(&exporter->families);
    exporter->started = false;
}
