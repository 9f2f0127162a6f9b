#include "counting/compare/trial.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/parse.h"
#include "counting/session/session.h"
#include "kernel/workload.h"

enum { USUAL_RUNS = 10, MOST_QUICK_RUNS = 500, QUICK_SECONDS = 2, LAST_WORDS = 1000 };

struct runner {
    const struct pms_trial *trial;
    const struct pms_strings *commands;
    struct pms_repeat *repeats;
    char ***argvs;
    int null;
    struct rlimit file_limit;
    /* Kept until the next is open, since closing a tracepoint's last event takes a long time. */
    struct pms_session *session;
    const char *not_counting; /* why, once it is known that nothing can be counted */
    struct pms_arena arena;
};

static void runner_release(struct runner *runner)
{
    pms_session_free(runner->session);
    pms_close(&runner->null);
    pms_arena_release(&runner->arena);
}

static bool needs_shell(const char *command)
{
    static const char *const builtins[] = {":", ".", "cd", "command", "eval", "exec", "exit"};
    command += strspn(command, " \t");
    size_t first = strcspn(command, " \t");
    for (size_t i = 0; i < PMS_LENGTH(builtins); i++)
        if (strlen(builtins[i]) == first && pms_starts_with(command, builtins[i]))
            return true;
    return strpbrk(command, "|&;<>()$`\\\"'*?[#~!{\n") || memchr(command, '=', first);
}

/* Turns a refusal to count into a note, if no event was asked for and none was counted yet. */
static struct pms_error *unless_times_suffice(struct runner *runner, struct pms_error *refusal)
{
    PMS_OWNED(pms_error_free) struct pms_error *error = refusal;
    if (!error || runner->session || !runner->trial->counts_optional ||
        (pms_error_code(error) != PMS_ERROR_PERMISSION &&
         pms_error_code(error) != PMS_ERROR_UNSUPPORTED))
        return PMS_TAKE(error);
    runner->not_counting = PMS_NEED(pms_arena_printf(
        &runner->arena, "Only times and memory were measured: %s", pms_error_message(error)));
    return NULL;
}

/* A shell's own work would blur the change, so one is used only if needed, and then for all. */
static struct pms_error *prepare_commands(struct runner *runner)
{
    bool shell = false;
    PMS_FOR_EACH (command, runner->commands)
        shell |= needs_shell(*command);
    runner->argvs = PMS_NEED(pms_arena_new(&runner->arena, char **, runner->commands->count));
    for (size_t i = 0; i < runner->commands->count; i++) {
        const char *command = runner->commands->items[i];
        PMS_SCOPED(pms_vector_release) struct pms_strings words = {0};
        PMS_TRY(pms_split(&runner->arena, command, " \t", &words));
        if (!words.count)
            return pms_error_new(PMS_ERROR_INVALID, "command %zu is empty", i + 1);
        PMS_TRY(pms_vector_push(&words, NULL));
        const char *by_shell[] = {"/bin/sh", "-c", command, NULL};
        runner->argvs[i] =
            PMS_NEED(pms_arena_copy(&runner->arena, shell ? by_shell : words.items,
                                    shell ? PMS_LENGTH(by_shell) : words.count, sizeof(char *)));
        PMS_TRY(unless_times_suffice(runner, pms_command_check_countable(runner->argvs[i][0])));
    }
    return NULL;
}

static struct pms_error *open_session(struct runner *runner, pid_t child)
{
    if (runner->not_counting)
        return NULL;
    struct pms_session *session = NULL;
    struct pms_target target = {sizeof(target), .child = child};
    struct pms_error *error = pms_session_open(runner->trial->request, &target, &session);
    if (error)
        return unless_times_suffice(runner, error);
    pms_session_free(runner->session);
    runner->session = session;
    return pms_session_start(session);
}

static struct pms_error *describe_failure(const char *command, const struct pms_workload *workload,
                                          int errors)
{
    char said[LAST_WORDS + 1] = "";
    off_t size = errors < 0 ? 0 : lseek(errors, 0, SEEK_END);
    if (size > 0 && pread(errors, said, LAST_WORDS, PMS_MAX(size - LAST_WORDS, 0)) < 0)
        said[0] = '\0';
    const char *words = pms_trim(said);
    return pms_error_new(PMS_ERROR_INVALID, "'%s' %s %d%s%s", command,
                         workload->signal ? "was ended by signal" : "failed with exit status",
                         workload->signal ?: workload->status, *words ? ":\n" : "", words);
}

static struct pms_error *keep_run(struct runner *runner, struct pms_usage usage,
                                  struct pms_repeat *repeat)
{
    if (runner->not_counting) {
        struct pms_result bare = {.usage = usage, .notes = {&runner->not_counting, 1}};
        return pms_repeat_add(repeat, &bare);
    }
    const struct pms_result *result;
    pms_session_set_usage(runner->session, usage);
    PMS_TRY(pms_session_read(runner->session, &result));
    return pms_repeat_add(repeat, result);
}

/* Only a warm-up keeps what the command says, to explain a failure: keeping it takes time. */
static struct pms_error *run_once(struct runner *runner, size_t index, bool warm_up)
{
    bool quiet = !runner->trial->show_output;
    PMS_CLOSED int errors = quiet && warm_up ? memfd_create("stderr", MFD_CLOEXEC) : -1;
    struct pms_workload_options options = {
        .argv = runner->argvs[index],
        .file_limit = &runner->file_limit,
        .stdout_fd = quiet ? runner->null : STDERR_FILENO,
        .stderr_fd = !quiet        ? 0
                     : errors >= 0 ? errors
                                   : runner->null,
    };
    PMS_SCOPED(pms_workload_release) struct pms_workload workload = {0};
    PMS_TRY(pms_workload_fork(&workload, &options));
    PMS_TRY(open_session(runner, workload.pid));
    PMS_TRY(pms_workload_start(&workload));
    pms_workload_wait(&workload, true);
    if (runner->session)
        PMS_TRY(pms_session_stop(runner->session));
    if (workload.status != 0)
        return describe_failure(runner->commands->items[index], &workload, errors);
    return warm_up ? NULL : keep_run(runner, workload.usage, &runner->repeats[index]);
}

/* The number of rounds never depends on the results, which would bias the intervals. */
static double share_done(const struct pms_trial *trial, bool warm_up, double rounds, uint64_t start)
{
    if (warm_up || trial->runs)
        return rounds / (double)(warm_up ? trial->warm_ups : trial->runs);
    double time = (double)(pms_now() - start) / (QUICK_SECONDS * PMS_SECOND);
    return PMS_MIN(rounds / USUAL_RUNS, PMS_MAX(time, rounds / MOST_QUICK_RUNS));
}

static struct pms_error *run_rounds(struct runner *runner, bool warm_up)
{
    const struct pms_trial *trial = runner->trial;
    size_t count = runner->commands->count;
    uint64_t start = pms_now();
    for (size_t runs = 0;; runs++) {
        double done = share_done(trial, warm_up, (double)runs / (double)count, start);
        if (done >= 1 && runs % count == 0)
            return NULL;
        trial->progress(warm_up ? "warming up" : "measuring", PMS_MIN(done, 0.999));
        PMS_TRY(run_once(runner, runs % count, warm_up));
    }
}

struct pms_error *pms_trial_run(const struct pms_trial *trial, const struct pms_strings *commands,
                                struct pms_repeat *repeats)
{
    PMS_SCOPED(runner_release) struct runner runner = {trial, commands, repeats};
    runner.null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (runner.null < 0)
        return pms_error_system(errno, "cannot open /dev/null");
    getrlimit(RLIMIT_NOFILE, &runner.file_limit);
    PMS_TRY(prepare_commands(&runner));
    struct pms_error *error = trial->warm_ups ? run_rounds(&runner, true) : NULL;
    if (!error)
        error = run_rounds(&runner, false);
    trial->progress("", 1);
    for (size_t i = 0; !error && i < commands->count; i++)
        error = pms_repeat_finish(&repeats[i]);
    return error;
}
