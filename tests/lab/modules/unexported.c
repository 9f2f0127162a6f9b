// SPDX-License-Identifier: MIT OR GPL-2.0-only
#include "unexported.h"

#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/module.h>

struct unexported unexported;
EXPORT_SYMBOL(unexported);

int unexported_find(void)
{
    /* The function that finds symbols is not exported either, but a probe tells its address. */
    struct kprobe probe = {.symbol_name = "kallsyms_lookup_name", .flags = KPROBE_FLAG_DISABLED};
    int error = register_kprobe(&probe);
    if (error)
        return error;
    typeof(kallsyms_lookup_name) *find = (void *)probe.addr;
    unregister_kprobe(&probe);

#define FIND(name)                                                                                 \
    unexported.name = (void *)find(#name);                                                         \
    if (!unexported.name)                                                                          \
        panic("lab: the kernel has no " #name);
    UNEXPORTED_SYMBOLS(FIND)
    return 0;
}
