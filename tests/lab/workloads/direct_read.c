/*
 * usage: direct_read [--no-system-calls]
 * Prints the instructions that a meter counts around loops of two instructions, which go round a
 * thousand, a million and ten million times. With the option, a system call kills the program.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <pmuscope/region.h>

/* Leaves only what printing the result and exiting need. */
static bool forbid_system_calls(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof(steps) / sizeof(steps[0]), steps};
    return prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &filter) == 0;
}

static __attribute__((noinline)) double measure(struct pms_meter *meter, long iterations)
{
    double instructions;
    pms_meter_reset(meter);
    pms_meter_start(meter);
    do
        __asm__ volatile("" : "+r"(iterations));
    while (--iterations);
    pms_meter_stop(meter);
    pms_meter_read(meter, &instructions, 1);
    return instructions;
}

int main(int argc, __attribute__((unused)) char **argv)
{
    struct pms_meter *meter;
    if (pms_meter_open("instructions:u", &meter) || (argc > 1 && !forbid_system_calls()))
        return 1;
    char line[100];
    int length = snprintf(line, sizeof(line), "%.0f %.0f %.0f\n", measure(meter, 1000),
                          measure(meter, 1000000), measure(meter, 10000000));
    _exit(write(STDOUT_FILENO, line, length) == length ? 0 : 1);
}
