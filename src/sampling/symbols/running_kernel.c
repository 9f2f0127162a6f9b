#include "sampling/symbols/running_kernel.h"

#include "base/parse.h"

enum { LONGEST_LINE = 1024 };

static uint64_t find_first(const char *const *names, const char **found)
{
    PMS_OWNED(fclose) FILE *kallsyms = fopen("/proc/kallsyms", "re");
    for (char line[LONGEST_LINE]; kallsyms && fgets(line, sizeof(line), kallsyms);) {
        const char *name = strrchr(pms_trim(line), ' ');
        for (const char *const *wanted = names; name && *wanted; wanted++) {
            if (pms_equal(name + 1, *wanted)) {
                *found = *wanted;
                return strtoull(line, NULL, 16);
            }
        }
    }
    return 0;
}

uint64_t pms_running_kernel_start(const char **name)
{
    return find_first((const char *const[]){"_text", "_stext", NULL}, name);
}

uint64_t pms_running_kernel_symbol(const char *name)
{
    return find_first((const char *const[]){name, NULL}, &name);
}
