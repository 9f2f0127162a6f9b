#include "cli/serve/privileges.h"

#include <errno.h>
#include <grp.h>
#include <linux/securebits.h>
#include <sys/prctl.h>

#include "base/privilege.h"

#define NOBODY 65534

/* None is inheritable, which ends the ambient ones too. */
static struct pms_error *set_capabilities(uint64_t effective, uint64_t permitted)
{
    return pms_capabilities_set((struct pms_capabilities){effective, permitted})
               ? NULL
               : pms_error_system(errno, "cannot give up capabilities");
}

/* Sets `enough` if these will do. Until `permitted` shrinks, the others can be had back. */
static struct pms_error *try_with(const struct serve_needs *needs, uint64_t kept,
                                  uint64_t permitted, bool *enough)
{
    PMS_TRY(set_capabilities(kept, permitted));
    *enough = needs->still_counts(needs->owner);
    return set_capabilities(permitted, permitted);
}

/* What counting needs depends on the kernel, its settings and the events, so it is tried out. */
static struct pms_error *find_needed(const struct serve_needs *needs, uint64_t permitted,
                                     uint64_t *kept, bool *enough)
{
    static const int doubtful[] = {CAP_SYS_ADMIN, CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH};
    uint64_t least = PMS_CAPABILITY(CAP_PERFMON) |
                     (needs->private_folders ? PMS_CAPABILITY(CAP_DAC_READ_SEARCH) : 0) |
                     (needs->other_processes ? PMS_CAPABILITY(CAP_SYS_PTRACE) : 0);
    *kept = least &= permitted;
    PMS_TRY(try_with(needs, least, permitted, enough));
    if (*enough)
        return NULL;
    for (size_t i = 0; i < PMS_LENGTH(doubtful); i++)
        *kept |= PMS_CAPABILITY(doubtful[i]) & permitted;
    PMS_TRY(try_with(needs, *kept, permitted, enough));
    for (size_t i = 0; *enough && i < PMS_LENGTH(doubtful); i++) {
        uint64_t fewer = (*kept & ~PMS_CAPABILITY(doubtful[i])) | least;
        bool spare = false;
        if (fewer != *kept)
            PMS_TRY(try_with(needs, fewer, permitted, &spare));
        *kept = spare ? fewer : *kept;
    }
    return NULL;
}

/* A user namespace may have no such user, and a container may not allow the change. */
static bool try_out_nobody(void)
{
    /* Or access() would ignore the capabilities of any user but root. */
    prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP, 0, 0, 0);
    return geteuid() == 0 && setgroups(0, NULL) == 0 && setresgid(NOBODY, NOBODY, NOBODY) == 0 &&
           setresuid(NOBODY, NOBODY, 0) == 0;
}

static struct pms_error *settle_on_user(uid_t user)
{
    if (prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) != 0 || setresuid(user, user, user) != 0)
        return pms_error_system(errno, "cannot change to user %u", user);
    return NULL;
}

struct pms_error *serve_drop_privileges(const struct serve_needs *needs)
{
    struct pms_capabilities held;
    uint64_t kept = 0;
    bool enough = false;
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return pms_error_system(errno, "cannot give up privileges");
    if (!pms_capabilities_get(&held))
        return pms_error_system(errno, "cannot read this process's capabilities");
    uint64_t permitted = held.permitted;
    if (!permitted)
        return NULL;
    bool as_nobody = try_out_nobody();
    PMS_TRY(find_needed(needs, permitted, &kept, &enough));
    if (as_nobody)
        PMS_TRY(settle_on_user(enough ? NOBODY : 0));
    if (as_nobody && !enough)
        PMS_TRY(find_needed(needs, permitted, &kept, &enough));
    PMS_TRY(set_capabilities(permitted, permitted));
    /* Without CAP_SETPCAP this fails, and no_new_privs has to do. */
    for (unsigned long capability = 0; capability < 64; capability++)
        if (!(kept & PMS_CAPABILITY(capability)))
            prctl(PR_CAPBSET_DROP, capability, 0, 0, 0);
    return set_capabilities(kept, kept);
}
