#include "counting/saved/label.h"

#include <limits.h>

#include "base/common.h"

/* Moves past a prefix and the number after it, if they come next. */
static bool take(const char **text, const char *prefix, int *number)
{
    const char *digits = *text;
    for (; *prefix; prefix++, digits++)
        if (*digits != *prefix)
            return false;
    char first = digits[*digits == '-'];
    if (first < '0' || first > '9')
        return false;
    char *end;
    long parsed = strtol(digits, &end, 10);
    if (parsed < -1 || parsed > INT_MAX)
        return false;
    *number = (int)parsed;
    *text = end;
    return true;
}

static enum pms_scope_kind take_kind(const char **text, struct pms_label *label)
{
    int id;
    if (take(text, "CPU", &id))
        return PMS_SCOPE_CPU;
    if (take(text, "N", &label->node))
        return PMS_SCOPE_NODE;
    label->has_socket = take(text, "S", &label->socket);
    if (!label->has_socket)
        return PMS_SCOPE_THREAD;
    label->has_die = take(text, "-D", &label->die);
    if (take(text, "-CLS", &id))
        return PMS_SCOPE_CLUSTER;
    if (take(text, "-C", &id))
        return PMS_SCOPE_CORE;
    if (take(text, "-L", &id))
        return take(text, "-ID", &id) ? PMS_SCOPE_CACHE : PMS_SCOPE_THREAD;
    return label->has_die ? PMS_SCOPE_DIE : PMS_SCOPE_SOCKET;
}

struct pms_label pms_label_parse(const char *text)
{
    struct pms_label label = {PMS_SCOPE_ALL};
    if (pms_equal(text, "all"))
        return label;
    label.kind = take_kind(&text, &label);
    return *text || label.kind == PMS_SCOPE_THREAD ? (struct pms_label){PMS_SCOPE_THREAD} : label;
}
