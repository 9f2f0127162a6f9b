#include "counting/compare/trial.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/parse.h"
#include "counting/session/session.h"

enum { USUAL_RUNS = 10, MOST_QUICK_RUNS = 500, QUICK_SECONDS = 2, LAST_WORDS = 1000 };

struct rounds {
    const struct pms_trial *trial;
    const struct pms_strings *commands;
    struct pms_repeat *repeats;
    char ***argvs;
    int null;
    /* Kept until the next is open, since closing a tracepoint's last event takes a long time. */
    struct pms_session *session;
    const char *not_counting; /* why, once it is known that nothing can be counted */
    struct pms_arena arena;
};

static void rounds_release(struct rounds *rounds)
{
    pms_session_free(rounds->session);
    pms_close(&rounds->null);
    pms_arena_release(&rounds->arena);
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
static struct pms_error *unless_times_suffice(struct rounds *rounds, struct pms_error *refusal)
{
    PMS_OWNED(pms_error_free) struct pms_error *error = refusal;
    if (!error || rounds->session || !rounds->trial->counts_optional ||
        (pms_error_code(error) != PMS_ERROR_PERMISSION &&
         pms_error_code(error) != PMS_ERROR_UNSUPPORTED))
        return PMS_TAKE(error);
    rounds->not_counting = PMS_NEED(pms_arena_printf(
        &rounds->arena, "Only times and memory were measured: %s", pms_error_message(error)));
    return NULL;
}

/* A shell's own work would blur the change, so one is used only if needed, and then for all. */
static struct pms_error *prepare_commands(struct rounds *rounds)
{
    bool shell = false;
    PMS_FOR_EACH (command, rounds->commands)
        shell |= needs_shell(*command);
    rounds->argvs = PMS_NEED(pms_arena_new(&rounds->arena, char **, rounds->commands->count));
    for (size_t i = 0; i < rounds->commands->count; i++) {
        const char *command = rounds->commands->items[i];
        PMS_SCOPED(pms_vector_release) struct pms_strings words = {0};
        PMS_TRY(pms_split(&rounds->arena, command, " \t", &words));
        if (!words.count)
            return pms_error_new(PMS_ERROR_INVALID, "command %zu is empty", i + 1);
        PMS_TRY(pms_vector_push(&words, NULL));
        const char *by_shell[] = {"/bin/sh", "-c", command, NULL};
        rounds->argvs[i] =
            PMS_NEED(pms_arena_copy(&rounds->arena, shell ? by_shell : words.items,
                                    shell ? PMS_LENGTH(by_shell) : words.count, sizeof(char *)));
        PMS_TRY(unless_times_suffice(rounds, pms_command_check_countable(rounds->argvs[i][0])));
    }
    return NULL;
}

static struct pms_error *open_session(struct rounds *rounds, pid_t child)
{
    if (rounds->not_counting)
        return NULL;
    struct pms_session *session = NULL;
    struct pms_target target = {sizeof(target), .child = child};
    struct pms_error *error = pms_session_open(rounds->trial->request, &target, &session);
    if (error)
        return unless_times_suffice(rounds, error);
    pms_session_free(rounds->session);
    rounds->session = session;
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

static struct pms_error *keep_run(struct rounds *rounds, struct pms_usage usage,
                                  struct pms_repeat *repeat)
{
    if (rounds->not_counting) {
        struct pms_result bare = {.usage = usage, .notes = {&rounds->not_counting, 1}};
        return pms_repeat_add(repeat, &bare);
    }
    const struct pms_result *result;
    pms_session_set_usage(rounds->session, usage);
    PMS_TRY(pms_session_read(rounds->session, &result));
    return pms_repeat_add(repeat, result);
}

/* Only a warm-up keeps what the command says, to explain a failure: keeping it takes time. */
static struct pms_error *run_once(struct rounds *rounds, size_t index, bool warm_up)
{
    bool quiet = !rounds->trial->show_output;
    PMS_CLOSED int errors = quiet && warm_up ? memfd_create("stderr", MFD_CLOEXEC) : -1;
    struct pms_workload_options options = {
        .argv = rounds->argvs[index],
        /* Otherwise the first run would use up the input, and the rest would have less to do. */
        .stdin_fd = rounds->null,
        .stdout_fd = quiet ? rounds->null : STDERR_FILENO,
        .stderr_fd = !quiet        ? 0
                     : errors >= 0 ? errors
                                   : rounds->null,
    };
    struct pms_runner *runner = rounds->trial->runner;
    const struct pms_workload *workload = &runner->workload;
    PMS_TRY(pms_runner_prepare(runner, options));
    PMS_TRY(open_session(rounds, workload->pid));
    PMS_TRY(pms_runner_start(runner));
    while (!runner->over)
        pms_runner_wait(runner, -1, PMS_NEVER);
    if (runner->stop_signal)
        return pms_error_new(PMS_ERROR_SYSTEM, "stopped by a signal; nothing was compared");
    if (rounds->session)
        PMS_TRY(pms_session_stop(rounds->session));
    if (workload->status != 0)
        return describe_failure(rounds->commands->items[index], workload, errors);
    return warm_up ? NULL : keep_run(rounds, workload->usage, &rounds->repeats[index]);
}

/* The number of rounds never depends on the results, which would bias the intervals. */
static double share_done(const struct pms_trial *trial, bool warm_up, double done, uint64_t start)
{
    if (warm_up || trial->runs)
        return done / (double)(warm_up ? trial->warm_ups : trial->runs);
    double time = (double)(pms_now() - start) / (QUICK_SECONDS * PMS_SECOND);
    return PMS_MIN(done / USUAL_RUNS, PMS_MAX(time, done / MOST_QUICK_RUNS));
}

static struct pms_error *run_rounds(struct rounds *rounds, bool warm_up)
{
    const struct pms_trial *trial = rounds->trial;
    size_t count = rounds->commands->count;
    uint64_t start = pms_now();
    for (size_t runs = 0;; runs++) {
        double done = share_done(trial, warm_up, (double)runs / (double)count, start);
        if (done >= 1 && runs % count == 0)
            return NULL;
        trial->progress(warm_up ? "warming up" : "measuring", PMS_MIN(done, 0.999));
        PMS_TRY(run_once(rounds, runs % count, warm_up));
    }
}

struct pms_error *pms_trial_run(const struct pms_trial *trial, const struct pms_strings *commands,
                                struct pms_repeat *repeats)
{
    PMS_SCOPED(rounds_release) struct rounds rounds = {trial, commands, repeats};
    rounds.null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (rounds.null < 0)
        return pms_error_system(errno, "cannot open /dev/null");
    PMS_TRY(prepare_commands(&rounds));
    struct pms_error *error = trial->warm_ups ? run_rounds(&rounds, true) : NULL;
    if (!error)
        error = run_rounds(&rounds, false);
    trial->progress("", 1);
    for (size_t i = 0; !error && i < commands->count; i++)
        error = pms_repeat_finish(&repeats[i]);
    return error;
}
