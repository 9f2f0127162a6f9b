#include "hardware/tables/tools.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/parse.h"
#include "base/privilege.h"

enum { LONGEST_COMPLAINT = 400 };

/* With a file capability the environment chooses neither the tool nor what the tool runs. */
static int start(pid_t *child, const posix_spawn_file_actions_t *actions, char *const *argv)
{
    pms_withhold_capabilities();
    if (!getauxval(AT_SECURE))
        return posix_spawnp(child, argv[0], actions, NULL, argv, environ);
    static const char *const folders[] = {"/usr/bin", "/bin"};
    char *const plain[] = {"PATH=/usr/bin:/bin", NULL};
    int failure = ENOENT;
    for (size_t i = 0; i < PMS_LENGTH(folders) && failure == ENOENT; i++) {
        char path[64];
        snprintf(path, sizeof(path), "%s/%s", folders[i], argv[0]);
        failure = posix_spawn(child, path, actions, NULL, argv, plain);
    }
    return failure;
}

static int spawn(const char *const *argv, int output, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure)
        return failure;
    failure = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO && !failure; fd++)
        failure = posix_spawn_file_actions_adddup2(&actions, output, fd);
    if (!failure)
        failure = start(child, &actions, (char *const *)argv);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* Keeps the first line of what the tool says, and reads on so that it is never held up. */
static void read_complaint(int fd, char *complaint)
{
    char rest[4096];
    size_t length = 0;
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(fd, rest, sizeof(rest)))) > 0;) {
        size_t kept = PMS_MIN((size_t)got, LONGEST_COMPLAINT - length);
        memcpy(complaint + length, rest, kept);
        length += kept;
    }
    complaint[length] = '\0';
    complaint[strcspn(complaint, "\n")] = '\0';
}

struct pms_error *pms_tool_run(const char *const *argv, bool quiet)
{
    int ends[2] = {-1, -1};
    if (quiet && pipe2(ends, O_CLOEXEC) != 0)
        return pms_error_system(errno, "cannot run %s", argv[0]);
    PMS_CLOSED int said = ends[0];
    pid_t child;
    int failure = spawn(argv, quiet ? ends[1] : STDERR_FILENO, &child), status;
    pms_close(&ends[1]);
    if (failure)
        return pms_error_system(failure, "cannot run %s", argv[0]);
    char complaint[LONGEST_COMPLAINT + 1] = "";
    if (quiet)
        read_complaint(said, complaint);
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return pms_error_system(errno, "cannot wait for %s", argv[0]);
    if (status == 0)
        return NULL;
    return *complaint ? pms_error_new(PMS_ERROR_INVALID, "%s", complaint)
                      : pms_error_new(PMS_ERROR_INVALID, "%s failed", argv[0]);
}

struct pms_error *pms_scratch_create(char **path)
{
    const char *parent = secure_getenv("TMPDIR");
    parent = parent && *parent == '/' ? parent : "/tmp";
    char *template;
    if (asprintf(&template, "%s/pmuscope-XXXXXX", parent) < 0)
        return pms_error_no_memory();
    *path = mkdtemp(template);
    if (*path)
        return NULL;
    struct pms_error *error = pms_error_system(errno, "cannot create a folder in %s", parent);
    free(template);
    return error;
}

void pms_scratch_remove(char **path)
{
    if (*path)
        pms_remove_tree(*path);
    free(PMS_TAKE(*path));
}
