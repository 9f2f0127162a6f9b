#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "base/suggest.h"
#include "cli/commands.h"
#include "cli/messages.h"

static int print_usage(FILE *stream, int status)
{
    fputs("usage: pmuscope COMMAND [OPTIONS]\n\nHardware performance counters on Linux.\n\n",
          stream);
    for (const struct command *command = commands; command->name; command++)
        fprintf(stream, "  %-12s%s\n", command->name, command->summary);
    fputs("\n'pmuscope COMMAND --help' lists a command's options.\n", stream);
    return status;
}

/* Helpers lie beside this executable in a build, and in libexec once installed. */
static struct pms_error *become_helper(const char *helper, char **argv)
{
    char self[PATH_MAX] = "", path[PATH_MAX + 64];
    char *slash =
        readlink("/proc/self/exe", self, sizeof(self) - 1) > 0 ? strrchr(self, '/') : NULL;
    if (slash)
        *slash = '\0';
    const char *const folders[] = {"", "/../libexec/pmuscope"};
    for (size_t i = 0; slash && i < PMS_LENGTH(folders); i++) {
        snprintf(path, sizeof(path), "%s%s/pmuscope-%s", self, folders[i], helper);
        execv(path, argv);
    }
    snprintf(path, sizeof(path), PMS_LIBEXEC "/pmuscope-%s", helper);
    execv(path, argv);
    return pms_error_system(errno, "cannot run %s", path);
}

static int run(const struct command *command, int argc, char **argv)
{
    bool needs_helper = !command->main;
    struct pms_error *error =
        !needs_helper && cli_needs_libraries ? cli_needs_libraries(argv, &needs_helper) : NULL;
    if (error || needs_helper)
        return cli_fail(error ?: become_helper(command->helper, argv));
    return command->main(argc - 1, argv + 1);
}

static bool is_only_in_perf(const char *name)
{
    static const char *const names[] = {
        "annotate", "bench",     "buildid-cache", "buildid-list", "config", "daemon",
        "data",     "diff",      "evlist",        "ftrace",       "inject", "iostat",
        "kallsyms", "kmem",      "kvm",           "kwork",        "lock",   "probe",
        "sched",    "timechart", "top",           "trace",
    };
    for (size_t i = 0; i < PMS_LENGTH(names); i++)
        if (pms_equal(names[i], name))
            return true;
    return false;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return print_usage(stderr, CLI_EXIT_USAGE);
    if (pms_equal(argv[1], "--version") || pms_equal(argv[1], "version"))
        return puts("pmuscope " PMS_VERSION) < 0;
    if (pms_equal(argv[1], "--help") || pms_equal(argv[1], "-h") || pms_equal(argv[1], "help")) {
        if (argc == 2)
            return print_usage(stdout, 0);
        argv[1] = argv[2];
        argv[2] = "--help";
    }

    struct pms_suggestion nearest = {.typed = argv[1]};
    for (const struct command *command = commands; command->name; command++) {
        if (pms_equal(command->name, argv[1]))
            return run(command, argc, argv);
        pms_suggestion_offer(&nearest, command->name);
    }
    if (is_only_in_perf(argv[1]))
        cli_note("'%s' is a command of perf that pmuscope does not have", argv[1]);
    else if (nearest.best[0])
        cli_note("'%s' is not a command; did you mean '%s'?", argv[1], nearest.best);
    else
        cli_note("'%s' is not a command; see 'pmuscope --help'", argv[1]);
    return CLI_EXIT_USAGE;
}
