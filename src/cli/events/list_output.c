#include "cli/events/list_output.h"

#include "base/parse.h"
#include "render/escape.h"
#include "render/json.h"

enum { DESCRIPTION_COLUMN = 36 };

static const struct {
    const char *word, *heading;
    const char *array, *name_key, *definition_key; /* in JSON */
} kinds[PMS_ENTRY_KINDS] = {
    [PMS_ENTRY_HARDWARE] = {"hardware", "Generic hardware events", "events", "event", "terms"},
    [PMS_ENTRY_CACHE] = {"cache", "Generic cache events", "events", "event", "terms"},
    [PMS_ENTRY_SOFTWARE] = {"software", "Software events", "events", "event", "terms"},
    [PMS_ENTRY_TOOL] = {"tool", "Measured by pmuscope", "events", "event", "terms"},
    [PMS_ENTRY_PMU_EVENT] = {"event", "Events of ", "events", "event", "terms"},
    [PMS_ENTRY_TRACEPOINT] = {"tracepoint", "Tracepoints", "events", "event", "terms"},
    [PMS_ENTRY_METRIC] = {"metric", "Metrics, for -M", "metrics", "metric", "expression"},
    [PMS_ENTRY_GROUP] = {"group", "Groups of metrics, for -M", "groups", "group", "metrics"},
    [PMS_ENTRY_PMU] = {"pmu", "PMUs", "pmus", "pmu", "terms"},
};

static const char *filled(const char *text)
{
    return text && *text ? text : NULL;
}

static bool starts_section(const struct pms_inventory_item *entry,
                           const struct pms_inventory *inventory)
{
    return entry == inventory->entries.items || entry[-1].kind != entry->kind ||
           (entry->kind == PMS_ENTRY_PMU_EVENT && !pms_equal(entry[-1].pmu, entry->pmu));
}

static void text_heading(struct pms_sink *sink, const struct pms_inventory_item *entry, bool first)
{
    pms_text_add(&sink->text, first ? "" : "\n");
    pms_sink_style(sink, PMS_BOLD);
    pms_text_add(&sink->text, kinds[entry->kind].heading);
    if (entry->kind == PMS_ENTRY_PMU_EVENT)
        pms_escape_terminal(&sink->text, entry->pmu);
    pms_sink_style(sink, PMS_PLAIN);
    pms_text_char(&sink->text, '\n');
}

/* A paragraph in the right-hand column, on the line that began at `*line` if there is room. */
static void text_paragraph(struct pms_text *out, size_t *line, const char *paragraph)
{
    if (!filled(paragraph))
        return;
    if (pms_text_width(out, *line) >= DESCRIPTION_COLUMN - 1) {
        pms_text_char(out, '\n');
        *line = out->length;
    }
    pms_text_align_left(out, *line, DESCRIPTION_COLUMN);
    /* Tables join long lists of events with bare semicolons, where a line could not break. */
    PMS_SCOPED(pms_text_release) struct pms_text spaced = {0};
    for (const char *end; (end = strchr(paragraph, ';')); paragraph = end + 1 + (end[1] == ' ')) {
        pms_text_append(&spaced, paragraph, (size_t)(end - paragraph));
        pms_text_add(&spaced, "; ");
    }
    pms_text_add(&spaced, paragraph);
    pms_escape_paragraph(out, pms_text_string(&spaced), DESCRIPTION_COLUMN, PMS_TEXT_WIDTH);
    out->failed |= spaced.failed;
    *line = out->length;
}

static void text_entry(struct pms_text *out, const struct list_style *style,
                       const struct pms_inventory_item *entry)
{
    size_t line = out->length;
    pms_text_add(out, "  ");
    pms_escape_terminal(out, entry->name);
    if (entry->other_name)
        pms_text_printf(out, " or %s", entry->other_name);
    if (entry->kind == PMS_ENTRY_METRIC && filled(entry->pmu)) {
        pms_text_add(out, " [");
        pms_escape_terminal(out, entry->pmu);
        pms_text_char(out, ']');
    }
    pms_text_add(out, entry->deprecated ? " (deprecated)" : "");
    pms_text_add(out, entry->unimplemented ? " (not implemented)" : "");
    const char *description = filled(entry->brief);
    if ((style->long_descriptions || !description) && filled(entry->description))
        description = entry->description;
    if (style->descriptions)
        text_paragraph(out, &line, description);
    if (style->details || (style->descriptions && (!description || entry->kind == PMS_ENTRY_GROUP)))
        text_paragraph(out, &line, entry->definition);
    if (out->length > line)
        pms_text_char(out, '\n');
}

static void csv_entry(struct pms_text *out, const struct pms_inventory_item *entry)
{
    const char *cells[] = {kinds[entry->kind].word,
                           entry->name,
                           entry->pmu,
                           entry->unimplemented ? "0" : "1",
                           entry->unit,
                           entry->topics,
                           entry->definition,
                           filled(entry->brief) ? entry->brief : entry->description};
    for (size_t i = 0; i < PMS_LENGTH(cells); i++) {
        pms_escape_csv(out, cells[i] ? cells[i] : "", ",");
        pms_text_char(out, i + 1 < PMS_LENGTH(cells) ? ',' : '\n');
    }
}

static void json_strings(struct pms_json *json, const char *key, const char *const *items,
                         size_t count)
{
    pms_json_begin_array(json, key);
    for (size_t i = 0; i < count; i++)
        pms_json_string(json, NULL, items[i]);
    pms_json_end_array(json);
}

static struct pms_error *json_words(struct pms_json *json, const char *key, const char *text,
                                    const char *separators)
{
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    PMS_SCOPED(pms_vector_release) struct pms_strings words = {0};
    PMS_TRY(pms_split(&arena, text, separators, &words));
    json_strings(json, key, words.items, words.count);
    return NULL;
}

static struct pms_error *json_entry(struct pms_json *json, const struct pms_inventory_item *entry)
{
    pms_json_begin_object(json, NULL);
    pms_json_string(json, kinds[entry->kind].name_key, entry->name);
    pms_json_string(json, "description", filled(entry->brief));
    if (entry->kind >= PMS_ENTRY_GROUP) {
        PMS_TRY(json_words(json, kinds[entry->kind].definition_key, entry->definition, " "));
    } else {
        pms_json_string(json, "long_description", filled(entry->description));
        pms_json_string(json, "pmu", filled(entry->pmu));
        pms_json_string(json, kinds[entry->kind].definition_key, filled(entry->definition));
        pms_json_string(json, "unit", filled(entry->unit));
    }
    if (entry->kind < PMS_ENTRY_METRIC) {
        pms_json_string(json, "kind", kinds[entry->kind].word);
        pms_json_string(json, "alias", entry->other_name);
        pms_json_string(json, "topic", filled(entry->topics));
        pms_json_bool(json, "deprecated", entry->deprecated);
        pms_json_bool(json, "implemented", !entry->unimplemented);
    } else if (entry->kind == PMS_ENTRY_METRIC) {
        PMS_TRY(json_words(json, "groups", entry->topics, ";"));
    } else if (entry->kind == PMS_ENTRY_PMU) {
        pms_json_string(json, "kind", pms_pmu_kind_name(entry->first->kind));
        json_strings(json, "instances", entry->instances, entry->instance_count);
    }
    pms_json_end_object(json);
    return NULL;
}

static struct pms_error *write_json(struct pms_sink *sink, const struct pms_inventory *inventory)
{
    struct pms_json json = pms_json_begin_document(&sink->text);
    size_t next = 0;
    /* Every kind of event shares the first array, which tracepoints end. */
    for (enum pms_inventory_kind kind = PMS_ENTRY_TRACEPOINT; kind < PMS_ENTRY_KINDS; kind++) {
        pms_json_begin_array(&json, kinds[kind].array);
        while (next < inventory->entries.count && inventory->entries.items[next].kind <= kind) {
            PMS_TRY(json_entry(&json, &inventory->entries.items[next++]));
            PMS_TRY(pms_sink_drain(sink));
        }
        pms_json_end_array(&json);
    }
    pms_json_end_document(&json);
    return NULL;
}

struct pms_error *list_write(struct pms_sink *sink, enum pms_format format,
                             const struct list_style *style, const struct pms_inventory *inventory)
{
    if (format == PMS_FORMAT_JSON)
        return write_json(sink, inventory);
    if (format == PMS_FORMAT_CSV)
        pms_text_add(&sink->text, "kind,name,pmu,implemented,unit,topics,definition,description\n");
    PMS_FOR_EACH (entry, &inventory->entries) {
        if (format == PMS_FORMAT_CSV) {
            csv_entry(&sink->text, entry);
        } else if (style->names_only) {
            pms_escape_terminal(&sink->text, entry->name);
            pms_text_char(&sink->text, '\n');
        } else {
            if (starts_section(entry, inventory))
                text_heading(sink, entry, entry == inventory->entries.items);
            text_entry(&sink->text, style, entry);
        }
        PMS_TRY(pms_sink_drain(sink));
    }
    return NULL;
}
