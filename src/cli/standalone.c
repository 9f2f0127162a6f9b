/*
 * Linked into the static executable that holds every command. That is copied to machines with other
 * C libraries, where loading one of their shared objects could crash it. So it loads none.
 */
#include <netdb.h>
#include <nss.h>
#include <stddef.h>

void *load_nothing(void) __asm__("__wrap_dlopen");
__typeof__(getaddrinfo) resolve_without_modules __asm__("__wrap_getaddrinfo");
__typeof__(getaddrinfo) resolve __asm__("__real_getaddrinfo");

void *load_nothing(void)
{
    return NULL;
}

/* These two sources of names are part of the C library; nsswitch.conf may name modules. */
int resolve_without_modules(const char *host, const char *service, const struct addrinfo *hints,
                            struct addrinfo **found)
{
    __nss_configure_lookup("hosts", "files dns");
    return resolve(host, service, hints, found);
}
