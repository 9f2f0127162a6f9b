#include "counting/saved/perf_json.h"

#include <stdio.h>

#include "base/cpuset.h"

enum key {
    VALUE,
    UNIT,
    EVENT,
    RUNNING,
    PERCENT,
    TIME,
    CPUS,
    CGROUP,
    REASON,
    COUNTERS,
    CPU,
    FIRST_SCOPE
};

static const char *const keys[] = {
    "counter-value",
    "unit",
    "event",
    "event-runtime",
    "pcnt-running",
    "interval",
    "aggregate-number",
    "cgroup",
    "reason",
    "counters",
    "cpu",
    "core",
    "die",
    "socket",
    "node",
    "cache",
    "cluster",
    "thread",
};

/* The text of each key's value, or NULL. */
struct members {
    const char *of[PMS_LENGTH(keys)];
};

static double number_of(const struct members *members, enum key key, double otherwise)
{
    double value;
    return members->of[key] && pms_saved_parse_decimal(members->of[key], &value) ? value
                                                                                 : otherwise;
}

static const char *scope_of(const struct members *members, char *label, size_t size)
{
    const char *cpu = members->of[CPU];
    if (cpu && (*cpu < '0' || *cpu > '9'))
        return cpu;
    if (cpu) {
        snprintf(label, size, "CPU%s", cpu);
        return label;
    }
    for (size_t key = FIRST_SCOPE; key < PMS_LENGTH(keys); key++)
        if (members->of[key])
            return members->of[key];
    return "all";
}

static struct pms_error *add_row(struct pms_saved *saved, const struct members *members,
                                 bool *later)
{
    const char *const *of = members->of;
    if (!of[VALUE])
        return NULL;
    if (!of[EVENT] || !*of[EVENT])
        return pms_saved_mistake(saved, "a count has no \"event\"");
    char label[32];
    double time = number_of(members, TIME, -1),
           cpus = number_of(members, of[CPUS] ? CPUS : COUNTERS, -1);
    struct pms_perf_row row = {
        {.scope = scope_of(members, label, sizeof(label)),
         .cgroup = of[CGROUP] && *of[CGROUP] ? of[CGROUP] : NULL,
         .event = of[EVENT],
         .unit = of[UNIT] ? of[UNIT] : "",
         .reason = of[REASON],
         .value = number_of(members, VALUE, -1),
         .cpus = cpus > 0 ? (unsigned)PMS_MIN(cpus, PMS_MAX_CPUS) : 0},
        .has_time = time >= 0,
        .time = PMS_MAX(time, 0),
    };
    if (row.count.value < 0 && !pms_saved_parse_value(of[VALUE], true, true, &row.count))
        return pms_saved_mistake(saved, "the value of %.100s is not a count: '%.40s'", of[EVENT],
                                 of[VALUE]);
    pms_saved_set_coverage(&row.count, number_of(members, RUNNING, 0),
                           number_of(members, PERCENT, 100));
    /* perf lists a scope even where the event has no counter in it. */
    if (cpus == 0 && row.count.status != PMS_COUNTED)
        return NULL;
    return pms_saved_add_perf_row(saved, row, later);
}

struct pms_error *pms_saved_read_perf_object(struct pms_saved *saved, json_object *object,
                                             bool *later)
{
    struct members members = {0};
    for (size_t key = 0; key < PMS_LENGTH(keys); key++) {
        json_object *member = NULL;
        if (json_object_object_get_ex(object, keys[key], &member) && member)
            members.of[key] = PMS_NEED(json_object_get_string(member));
    }
    return add_row(saved, &members, later);
}

static char *skip_blanks(char *at)
{
    while (*at == ' ' || *at == '\t')
        at++;
    return at;
}

/* Cuts off a quoted string in place. NULL if there is none, or it has an escape. */
static char *cut_string(char **at)
{
    if (**at != '"')
        return NULL;
    char *start = *at + 1, *end = start;
    while (*end && *end != '"' && *end != '\\')
        end++;
    if (*end != '"')
        return NULL;
    *end = '\0';
    *at = end + 1;
    return start;
}

/* A number ends at a blank, a brace, or a comma that no digit follows. */
static char *bare_end(char *at)
{
    while (*at && *at != ' ' && *at != '}' && *at != '{' && *at != '[' &&
           (*at != ',' || (at[1] >= '0' && at[1] <= '9')))
        at++;
    return at;
}

static void set_member(struct members *members, const char *name, const char *value)
{
    for (size_t key = 0; key < PMS_LENGTH(keys); key++)
        if (name[0] == keys[key][0] && name[1] == keys[key][1] && pms_equal(name, keys[key]))
            members->of[key] = value;
}

static bool cut_members(char *at, struct members *members)
{
    for (bool past_counts = false;;) {
        at = skip_blanks(at);
        const char *name = cut_string(&at);
        if (!name || *(at = skip_blanks(at)) != ':')
            return past_counts;
        past_counts |= *name == 'm' && pms_starts_with(name, "metric");
        at = skip_blanks(at + 1);
        bool quoted = *at == '"';
        const char *value = quoted ? cut_string(&at) : at;
        if (!value)
            return false;
        char *end = quoted ? at : bare_end(at);
        at = skip_blanks(end);
        char next = *at++;
        *end = '\0';
        set_member(members, name,
                   !quoted && *value == 'n' && pms_equal(value, "null") ? NULL : value);
        if (next != ',')
            return next == '}' ? !at[strspn(at, ", \t")] : !next && past_counts;
        past_counts |= members->of[PERCENT] != NULL;
    }
}

struct pms_error *pms_saved_read_perf_line(struct pms_saved *saved, bool *flat, bool *later)
{
    struct members members = {0};
    *flat = cut_members(skip_blanks(saved->line.bytes) + 1, &members);
    return *flat ? add_row(saved, &members, later) : NULL;
}
