/* Families and instances, by name alone. */
#include <ctype.h>
#include <fnmatch.h>

#include "hardware/machine/pmu.h"

#define DIGITS "0123456789"

/* A number, or an address of three or more hexadecimal digits. */
static bool is_instance(const char *text)
{
    size_t length = strlen(text);
    if (!strpbrk(text, DIGITS))
        return false;
    return strspn(text, length >= 3 ? DIGITS "abcdef" : DIGITS) == length;
}

size_t pms_pmu_family_length(const char *name)
{
    const char *last = strrchr(name, '_');
    return last && last > name && is_instance(last + 1) ? (size_t)(last - name) : strlen(name);
}

static const char *without_uncore(const char *name)
{
    static const char prefix[] = "uncore_";
    return strncasecmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : name;
}

static bool tokens_match(const char *pattern, const char *name)
{
    for (;;) {
        size_t length = strcspn(pattern, ",");
        if (!length || strncasecmp(pattern, name, length) != 0)
            return false;
        pattern += length;
        name += length;
        /* "ddr" means ddr0 too, but "cha_1" does not mean cha_10. */
        if (!isdigit((unsigned char)pattern[-1]))
            name += strspn(name, DIGITS);
        if (!*pattern)
            return !*name || (*name == '_' && is_instance(name + 1));
        if (*name != '_')
            return false;
        pattern++;
        name++;
    }
}

bool pms_pmu_name_matches(const char *pattern, const char *name)
{
    if (strpbrk(pattern, "*?["))
        return fnmatch(pattern, name, FNM_CASEFOLD) == 0 ||
               fnmatch(pattern, without_uncore(name), FNM_CASEFOLD) == 0;
    return tokens_match(without_uncore(pattern), without_uncore(name));
}
