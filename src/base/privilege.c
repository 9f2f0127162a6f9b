#include "base/privilege.h"

#include <limits.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/parse.h"

bool pms_capabilities_get(struct pms_capabilities *sets)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct halves[_LINUX_CAPABILITY_U32S_3] = {0};
    bool got = syscall(SYS_capget, &header, halves) == 0;
    sets->effective = (uint64_t)halves[1].effective << 32 | halves[0].effective;
    sets->permitted = (uint64_t)halves[1].permitted << 32 | halves[0].permitted;
    sets->inheritable = (uint64_t)halves[1].inheritable << 32 | halves[0].inheritable;
    return got;
}

bool pms_capabilities_set(struct pms_capabilities sets)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct halves[_LINUX_CAPABILITY_U32S_3] = {
        {(uint32_t)sets.effective, (uint32_t)sets.permitted, (uint32_t)sets.inheritable},
        {sets.effective >> 32, sets.permitted >> 32, sets.inheritable >> 32}};
    return syscall(SYS_capset, &header, halves) == 0;
}

int pms_proxy_socket(void)
{
    const char *text = secure_getenv(PMS_PROXY_VARIABLE);
    uint64_t number;
    return text && pms_parse_unsigned(text, &number) && number <= INT_MAX ? (int)number : -1;
}

/* An ambient capability is inheritable too, which some programs would turn into a real one. */
static void withhold_if_ambient(int capability)
{
    struct pms_capabilities sets;
    if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, capability, 0, 0) != 1)
        return;
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_LOWER, capability, 0, 0);
    if (!pms_capabilities_get(&sets))
        return;
    sets.inheritable &= ~PMS_CAPABILITY(capability);
    pms_capabilities_set(sets);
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
