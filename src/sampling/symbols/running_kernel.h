/* Single addresses from /proc/kallsyms, which is read only as far as needed. 0 when hidden. */
#pragma once

#include <stdio.h>

#include "base/common.h"

PMS_DEFINE_OWNED(FILE, fclose)

/* Of the symbol that marks the start of the kernel's code, which `*name` is set to. */
uint64_t pms_running_kernel_start(const char **name);

uint64_t pms_running_kernel_symbol(const char *name);
