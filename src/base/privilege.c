#include "base/privilege.h"

#include <limits.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/parse.h"

int pms_proxy_socket(void)
{
    const char *text = secure_getenv(PMS_PROXY_VARIABLE);
    uint64_t number;
    return text && pms_parse_unsigned(text, &number) && number <= INT_MAX ? (int)number : -1;
}

/* An ambient capability is inheritable too, which some programs would turn into a real one. */
static void withhold_if_ambient(int capability)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, capability, 0, 0) != 1)
        return;
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_LOWER, capability, 0, 0);
    if (syscall(SYS_capget, &header, sets) != 0)
        return;
    sets[CAP_TO_INDEX(capability)].inheritable &= ~CAP_TO_MASK(capability);
    syscall(SYS_capset, &header, sets);
}

void pms_withhold_privilege(void)
{
    withhold_if_ambient(CAP_PERFMON);
    withhold_if_ambient(CAP_SYS_ADMIN);
    int proxy = pms_proxy_socket();
    if (proxy < 0)
        return;
    close(proxy);
    unsetenv(PMS_PROXY_VARIABLE);
}
