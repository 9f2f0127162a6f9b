#include "kernel/procfs.h"

#include <errno.h>
#include <stdio.h>

#include "base/file.h"
#include "base/parse.h"

enum { LONGEST_PROC_STAT = 16 << 20 };

/* Fields of /proc/PID/stat, counted from the state. */
enum { USER = 11, SYSTEM, THREADS = 17, TASK_FIELDS };

/* Fields of a CPU's line in /proc/stat, counted from its name. */
enum { CPU_USER = 1, CPU_NICE, CPU_SYSTEM, CPU_IRQ = 6, CPU_SOFTIRQ, CPU_FIELDS };

static void read_fields(char *line, double *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!line || !pms_parse_real(strsep(&line, " "), &fields[i]))
            fields[i] = 0;
}

static struct pms_cpu_time from_ticks(double user, double system)
{
    double ticks = (double)sysconf(_SC_CLK_TCK);
    return (struct pms_cpu_time){user / ticks, system / ticks};
}

bool pms_task_status(pid_t process, pid_t thread, struct pms_task_status *status)
{
    char line[1024];
    snprintf(line, sizeof(line), thread ? "/proc/%d/task/%d/stat" : "/proc/%d/stat", process,
             thread);
    errno = 0;
    PMS_CLOSED int fd = open(line, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, line, sizeof(line) - 1);
    line[PMS_MAX(length, 0)] = '\0';
    char *name = strchr(line, '('), *name_end = strrchr(line, ')');
    if (!name || !name_end || name_end < name || !name_end[1])
        return false;
    snprintf(status->name, sizeof(status->name), "%.*s", (int)(name_end - name - 1), name + 1);
    bool dead = name_end[2] == 'Z' || name_end[2] == 'X';
    double fields[TASK_FIELDS];
    read_fields(name_end + 2, fields, TASK_FIELDS);
    status->ended = dead && (thread || fields[THREADS] <= 1);
    status->time = from_ticks(fields[USER], fields[SYSTEM]);
    return true;
}

struct pms_error *pms_cpus_time(struct pms_cpuset cpus, struct pms_cpu_time *time)
{
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    PMS_TRY(pms_file_read(AT_FDCWD, "/proc/stat", LONGEST_PROC_STAT, &text));
    double user = 0, system = 0;
    for (char *rest = text.bytes; rest && pms_starts_with(rest, "cpu");) {
        char *line = strsep(&rest, "\n") + strlen("cpu");
        double fields[CPU_FIELDS];
        bool is_total = *line == ' ';
        read_fields(line, fields, CPU_FIELDS);
        if (is_total || !pms_cpuset_has(cpus, (int)fields[0]))
            continue;
        user += fields[CPU_USER] + fields[CPU_NICE];
        system += fields[CPU_SYSTEM] + fields[CPU_IRQ] + fields[CPU_SOFTIRQ];
    }
    *time = from_ticks(user, system);
    return NULL;
}

struct pms_error *pms_task_field(struct pms_arena *arena, pid_t task, const char *key,
                                 const char **value)
{
    char path[64];
    snprintf(path, sizeof(path), task ? "/proc/%d/status" : "/proc/self/status", task);
    PMS_TRY(pms_file_value(arena, AT_FDCWD, path, value));
    for (char *rest = (char *)PMS_TAKE(*value); rest && !*value;) {
        char *line = strsep(&rest, "\n");
        if (pms_starts_with(line, key))
            *value = pms_trim(line + strlen(key));
    }
    return NULL;
}
