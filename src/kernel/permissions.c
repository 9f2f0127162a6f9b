#include "kernel/permissions.h"

#include <errno.h>
#include <linux/capability.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/parse.h"
#include "kernel/procfs.h"
#include "kernel/syscall.h"

static struct pms_error *read_privileges(struct pms_machine *machine,
                                         struct pms_permissions *access)
{
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    const char *text;
    uint64_t effective = 0;
    PMS_TRY(pms_task_field(&arena, 0, "CapEff:", &text));
    if (text)
        pms_parse_hex(text, &effective);
    PMS_TRY(pms_machine_value(machine, "proc/self/uid_map", &text));
    access->user_namespace = text && !pms_ends_with(text, " 4294967295");
    access->has_admin = !access->user_namespace && effective >> CAP_SYS_ADMIN & 1;
    access->has_perfmon =
        access->has_admin || (!access->user_namespace && effective >> CAP_PERFMON & 1);

    int reach = pms_perf_reach();
    PMS_TRY(pms_task_field(&arena, 0, "Seccomp:", &text));
    access->filtered = reach != 0 && text && pms_equal(text, "2");
    access->missing = reach != 0 && !access->filtered;
    return NULL;
}

static bool refuses_own_user_space(void)
{
    union pms_attr attr;
    pms_attr_init(&attr, &(struct pms_encoding){
                             .type = PERF_TYPE_SOFTWARE,
                             .config = {PERF_COUNT_SW_DUMMY},
                             .modifiers = {.exclude_kernel = true, .exclude_hv = true},
                         });
    attr.fields.disabled = true;
    PMS_CLOSED int fd = pms_perf_open(&attr, (struct pms_open_site){0, -1, -1}, -1);
    return fd == -EACCES || fd == -EPERM;
}

struct pms_error *pms_permissions_probe(struct pms_machine *machine, struct pms_permissions *access)
{
    *access = (struct pms_permissions){.paranoid = 2, .refuses_all = refuses_own_user_space()};
    const char *text;
    int64_t level;
    PMS_TRY(pms_machine_value(machine, "proc/sys/kernel/perf_event_paranoid", &text));
    if (text && pms_parse_signed(text, &level))
        access->paranoid = (int)level;
    PMS_TRY(pms_machine_value(machine, "proc/sys/kernel/nmi_watchdog", &text));
    access->watchdog = text && !pms_equal(text, "0");
    return read_privileges(machine, access);
}

bool pms_in_virtual_machine(void)
{
#ifdef __x86_64__
    unsigned eax, ebx, ecx, edx;
    __cpuid(1, eax, ebx, ecx, edx);
    return ecx >> 31;
#else
    return access("/sys/hypervisor/type", F_OK) == 0 ||
           access("/sys/firmware/qemu_fw_cfg", F_OK) == 0;
#endif
}
