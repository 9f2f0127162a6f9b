/* What a metric keeps of the built-in one that it replaces, so that adding a table takes nothing.
 */
#include "hardware/catalog/state.h"

#define SAMPLE_MARK "Sample with:"

static bool has_level(const char *groups)
{
    return strstr(groups, "TopdownL") || strstr(groups, "PipelineL");
}

static struct pms_error *join(struct pms_arena *arena, const char **text, const char *separator,
                              const char *more, size_t length)
{
    *text = PMS_NEED(
        pms_arena_printf(arena, "%s%s%.*s", *text, **text ? separator : "", (int)length, more));
    return NULL;
}

struct pms_error *pms_metric_inherit(struct pms_arena *arena,
                                     const struct pms_catalog_row *built_in, bool is_users,
                                     struct pms_defined_metric *metric)
{
    /* A finding quotes this, and the vendors' wording tells a newcomer little. */
    if (*built_in->brief && (!is_users || !*metric->brief)) {
        metric->description = *metric->description ? metric->description : metric->brief;
        metric->brief = built_in->brief;
    }
    if (has_level(built_in->groups) && !has_level(metric->groups))
        PMS_TRY(join(arena, &metric->groups, ";", built_in->groups, strlen(built_in->groups)));
    const char *sample = strstr(built_in->description, SAMPLE_MARK);
    if (!sample || strstr(metric->description, SAMPLE_MARK))
        return NULL;
    const char *end = strstr(sample, ". ");
    return join(arena, &metric->description, " ", sample,
                end ? (size_t)(end - sample) + 1 : strlen(sample));
}
