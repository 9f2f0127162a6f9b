/* pmuscope list */
#include <fnmatch.h>

#include "cli/commands.h"
#include "cli/context.h"
#include "cli/hardware/list_output.h"
#include "cli/messages.h"

struct settings {
    struct cli_context context;
    struct cli_output output;
    struct list_style style;
    const char *pmu;
    bool deprecated;
    unsigned kinds; /* a bit for each kind that was asked for */
    struct pms_strings words;
};

#define STYLE(field) offsetof(struct settings, style.field)

static const struct cli_option options[] = {
    {'v', "long-desc", NULL, cli_set_true, STYLE(long_descriptions), "show the long descriptions"},
    {'d', "desc", NULL, cli_set_true, STYLE(descriptions), "show descriptions (the default)"},
    {0, "no-desc", NULL, cli_set_false, STYLE(descriptions), "show no descriptions"},
    {0, "details", NULL, cli_set_true, STYLE(details), "show terms and formulas"},
    {0, "raw-dump", NULL, cli_set_true, STYLE(names_only), "print only names, one a line"},
    {0, "deprecated", NULL, cli_set_true, offsetof(struct settings, deprecated),
     "include deprecated events"},
    {0, "unit", "PMU", cli_set_string, offsetof(struct settings, pmu),
     "show only what belongs to this PMU or family"},
    {0, "cputype", "PMU", cli_set_string, offsetof(struct settings, pmu), NULL},
    {0},
};

static const struct cli_syntax syntax = {
    .name = "list",
    .usage = "[OPTIONS] [KIND...] [WORD...]",
    .description = "List what this machine can count. A KIND is events, metrics, groups or pmus, "
                   "or among events hw, cache, sw, pmu or tracepoint. A WORD is searched for in "
                   "names and descriptions; one with * or ? must match a whole name.",
    .groups =
        (const struct cli_option_group[]){{options, 0},
                                          {cli_machine_options, offsetof(struct settings, context)},
                                          {cli_tables_options, offsetof(struct settings, context)},
                                          {cli_output_options, offsetof(struct settings, output)},
                                          {0}},
    .perf_only = "-j --json --debug",
    .takes_operands = true,
};

#define KIND(name) (1U << PMS_ITEM_##name)

static const struct {
    const char *word;
    unsigned kinds;
} kind_words[] = {
    {"events", KIND(METRIC) - 1},
    {"hw", KIND(HARDWARE)},
    {"hardware", KIND(HARDWARE)},
    {"cache", KIND(CACHE)},
    {"hwcache", KIND(CACHE)},
    {"sw", KIND(SOFTWARE) | KIND(TOOL)},
    {"software", KIND(SOFTWARE) | KIND(TOOL)},
    {"pmu", KIND(PMU_EVENT)},
    {"tracepoint", KIND(TRACEPOINT)},
    {"tracepoints", KIND(TRACEPOINT)},
    {"metric", KIND(METRIC)},
    {"metrics", KIND(METRIC)},
    {"groups", KIND(GROUP)},
    {"metricgroup", KIND(GROUP)},
    {"metricgroups", KIND(GROUP)},
    {"pmus", KIND(PMU)},
};

static struct pms_error *sort_operands(struct settings *settings, char **operands)
{
    for (; *operands; operands++) {
        unsigned kinds = 0;
        for (size_t i = 0; i < PMS_LENGTH(kind_words); i++)
            if (pms_equal(*operands, kind_words[i].word))
                kinds = kind_words[i].kinds;
        settings->kinds |= kinds;
        if (!kinds)
            PMS_TRY(pms_vector_push(&settings->words, *operands));
    }
    return NULL;
}

static bool mentions(const struct pms_inventory_item *entry, const char *word)
{
    const char *texts[] = {entry->name,  entry->other_name,  entry->pmu,
                           entry->brief, entry->description, entry->topics};
    bool glob = strpbrk(word, "*?[");
    for (size_t i = 0; i < (glob ? 2 : PMS_LENGTH(texts)); i++)
        if (texts[i] &&
            (glob ? fnmatch(word, texts[i], FNM_CASEFOLD) == 0 : !!strcasestr(texts[i], word)))
            return true;
    return false;
}

static bool belongs_to(const struct pms_inventory_item *entry, const char *pmu)
{
    return entry->pmu &&
           (pms_pmu_name_matches(pmu, entry->pmu) || pms_pmu_name_matches(entry->pmu, pmu) ||
            (pms_starts_with(entry->pmu, "cpu_") && pms_equal(entry->pmu + 4, pmu)));
}

static bool is_wanted(const struct settings *settings, const struct pms_inventory_item *entry)
{
    if (settings->pmu && !belongs_to(entry, settings->pmu))
        return false;
    bool hidden = entry->deprecated && !settings->deprecated;
    PMS_FOR_EACH (word, &settings->words)
        if (hidden ? pms_equal_any_case(entry->name, *word) : mentions(entry, *word))
            return true;
    return !hidden && !settings->words.count;
}

static struct pms_error *gather(const struct settings *settings, struct pms_context *context,
                                struct pms_inventory *inventory)
{
    for (enum pms_inventory_kind kind = 0; kind < PMS_ITEM_KINDS; kind++) {
        if (settings->kinds && !(settings->kinds >> kind & 1))
            continue;
        struct pms_error *error = pms_inventory_add(inventory, context, kind);
        /* Most users cannot read tracefs, and need hear so only when they ask for it. */
        if (kind == PMS_ITEM_TRACEPOINT && settings->kinds != KIND(TRACEPOINT))
            error = pms_error_ignore(pms_error_ignore(error, PMS_ERROR_NOT_FOUND),
                                     PMS_ERROR_PERMISSION);
        PMS_TRY(error);
    }
    size_t kept = 0;
    PMS_FOR_EACH (entry, &inventory->entries)
        if (is_wanted(settings, entry))
            inventory->entries.items[kept++] = *entry;
    inventory->entries.count = kept;
    return NULL;
}

static struct pms_error *list(struct settings *settings, char **operands)
{
    PMS_OWNED(pms_context_free) struct pms_context *context = NULL;
    PMS_SCOPED(pms_inventory_release) struct pms_inventory inventory = {0};
    PMS_SCOPED(pms_sink_release) struct pms_sink sink = {0};
    PMS_TRY(sort_operands(settings, operands));
    PMS_TRY(cli_context_open(&settings->context, &context));
    PMS_TRY(gather(settings, context, &inventory));
    PMS_TRY(pms_sink_open(&sink, settings->output.path, PMS_SINK_REPLACE, STDOUT_FILENO));
    PMS_TRY(list_write(&sink, settings->output.format, &settings->style, &inventory));
    PMS_TRY(pms_sink_close(&sink));
    if (settings->output.format != PMS_FORMAT_TEXT || settings->style.names_only)
        return NULL;
    const char *advice = NULL;
    if (!inventory.entries.count || (!settings->kinds && !settings->words.count))
        PMS_TRY(pms_catalog_advice(context->catalog, &advice));
    const char *news =
        inventory.entries.count ? "this processor has more events" : "nothing matches";
    if (advice || !inventory.entries.count)
        cli_note("%s%s%s", news, advice ? "\n" : "", advice ? advice : "");
    return NULL;
}

int list_main(int argc, char **argv)
{
    struct settings settings = {.style.descriptions = true};
    char **operands;
    int status = cli_parse(&syntax, argc, argv, &settings, &operands);
    if (status == CLI_PROCEED)
        status = cli_fail(list(&settings, operands));
    cli_context_release(&settings.context);
    pms_vector_release(&settings.words);
    return status;
}
