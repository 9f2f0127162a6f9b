#include <errno.h>
#include <signal.h>
#include <sys/file.h>
#include <time.h>

#include "base/clock.h"
#include "cli/tables/tables.h"
#include "hardware/catalog/layers.h"
#include "render/escape.h"

/* The file's or folder's name, without what only says how it is packed. */
static const char *natural_name(struct pms_arena *arena, const char *path)
{
    static const char *const suffixes[] = {".gz",  ".xz",   ".bz2",   ".zst", ".tgz",
                                           ".tar", ".json", ".plist", ".xml"};
    if (pms_ends_with(path, "/pmu-events/arch") || pms_ends_with(path, "/pmu-events"))
        return "linux";
    const char *base = pms_path_name(path);
    base += strspn(base, ".");
    char *name = pms_arena_strndup(arena, base, strnlen(base, PMS_LONGEST_TABLE_NAME - 10));
    for (size_t i = 0; name && i < PMS_LENGTH(suffixes); i++)
        if (pms_ends_with(name, suffixes[i]))
            name[strlen(name) - strlen(suffixes[i])] = '\0';
    return name && !*name ? "table" : name;
}

/* Adding from one place again replaces its table; another place of the same name does not. */
static struct pms_error *pick_name(struct pms_arena *arena, const char *folder, const char *path,
                                   const char *origin, const char **name)
{
    PMS_SCOPED(pms_vector_release) struct pms_strings names = {0};
    PMS_TRY(pms_store_names(arena, folder, &names));
    const char *holder;
    PMS_FOR_EACH (taken, &names) {
        *name = *taken;
        PMS_TRY(pms_store_origin(arena, folder, *name, &holder));
        if (pms_equal(holder, origin))
            return NULL;
    }
    const char *natural = *name = PMS_NEED(natural_name(arena, path));
    for (unsigned number = 2;; number++) {
        PMS_TRY(pms_store_origin(arena, folder, *name, &holder));
        if (!*holder)
            return NULL;
        *name = PMS_NEED(pms_arena_printf(arena, "%s-%u", natural, number));
    }
}

static struct pms_error *announce(const char *name, const struct pms_table_draft *draft)
{
    PMS_SCOPED(pms_sink_release) struct pms_sink sink = {0};
    PMS_TRY(pms_sink_open(&sink, NULL, PMS_SINK_STREAM, STDOUT_FILENO));
    pms_text_add(&sink.text, "added ");
    pms_escape_terminal(&sink.text, name);
    size_t events = draft->row_counts[PMS_ROW_EVENT], metrics = draft->row_counts[PMS_ROW_METRIC];
    pms_text_printf(&sink.text, ": %zu event%s and %zu metric%s\n", events, events == 1 ? "" : "s",
                    metrics, metrics == 1 ? "" : "s");
    return pms_sink_close(&sink);
}

static struct pms_error *install(const struct addition *addition, struct readings *readings,
                                 const struct pms_text *index, const char **name)
{
    const char *folder = addition->into;
    if (!folder)
        PMS_TRY(added_folder(&readings->arena, &folder));
    PMS_TRY(pms_folder_create(AT_FDCWD, folder));
    /* Only so that two imports do not pick one name. */
    PMS_CLOSED int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0)
        return pms_error_system(errno, "cannot open %s", folder);
    flock(lock, LOCK_EX);
    const char *origin = readings->sources->origin;
    if (!*name)
        PMS_TRY(pick_name(&readings->arena, folder, addition->origin ? addition->path : origin,
                          origin, name));
    /* A package has no date, so that it builds the same each time. */
    struct timespec now = {0};
    if (!addition->into)
        clock_gettime(CLOCK_REALTIME, &now);
    /* Past a limit on file size, fail as on a full disk, and clean up. */
    signal(SIGXFSZ, SIG_IGN);
    return pms_store_put(folder, *name, readings->sources,
                         (uint64_t)now.tv_sec * PMS_SECOND + (uint64_t)now.tv_nsec, index);
}

struct pms_error *add_table(const struct addition *addition)
{
    PMS_SCOPED(readings_release) struct readings readings = {0};
    PMS_TRY(readings_begin(&readings, 1));
    PMS_TRY(pms_sources_gather(readings.sources, addition->path, addition->origin));
    PMS_TRY(readings_read_next(&readings, false));
    PMS_TRY(pms_draft_require_rows(readings.drafts));
    PMS_TRY(note_problems(readings.drafts));
    PMS_SCOPED(pms_loaded_index_release) struct pms_loaded_index loaded = {0};
    PMS_TRY(pms_loaded_index_compile(&loaded, readings.drafts));
    const char *name = addition->name;
    PMS_TRY(install(addition, &readings, &loaded.compiled, &name));
    PMS_TRY(announce(name, readings.drafts));
    bool applies = true;
    if (!addition->into)
        PMS_TRY(pms_index_applies(&loaded.index, addition->machine, &applies));
    if (!applies)
        cli_note("%s is for other processors than this machine's, and is used only for those",
                 name);
    return NULL;
}

struct settings {
    const char *name, *into;
    struct cli_context context;
};

static struct pms_error *add_each(const struct settings *settings, char *const *paths, int *status)
{
    PMS_OWNED(pms_machine_free) struct pms_machine *machine = NULL;
    PMS_TRY(pms_machine_open(settings->context.machine, &machine));
    for (; *paths; paths++)
        *status |= cli_fail(
            add_table(&(struct addition){*paths, NULL, settings->name, settings->into, machine}));
    return NULL;
}

int tables_add_main(int argc, char **argv)
{
    static const struct cli_option options[] = {
        {0, "name", "NAME", cli_set_string, offsetof(struct settings, name),
         "keep it under this name, replacing any table that has it"},
        {0, "into", "DIR", cli_set_string, offsetof(struct settings, into),
         "for a package: write into DIR, to be installed as /usr/share/pmuscope"},
        {0},
    };
    static const struct cli_option_group groups[] = {
        {options}, {cli_machine_options, offsetof(struct settings, context)}, {0}};
    static const struct cli_syntax syntax = {
        "tables add",
        "[OPTIONS] PATH...",
        "Install tables from a file, a folder or a tarball: perf's JSON, Apple's kpep files, "
        "Intel's perfmon files, or Arm's event lists and telemetry specifications.",
        groups,
        .takes_operands = true,
    };
    struct settings settings = {0};
    char **paths;
    int status = cli_parse(&syntax, argc, argv, &settings, &paths);
    if (status != CLI_PROCEED)
        return status;
    if (!*paths)
        return cli_misuse(&syntax, "name a file, a folder or a tarball");
    if (settings.name && paths[1])
        return cli_misuse(&syntax, "--name is for one path");
    status = 0;
    return cli_fail(add_each(&settings, paths, &status)) ?: status;
}
