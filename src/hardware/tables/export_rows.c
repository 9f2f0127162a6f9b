#include <inttypes.h>

#include "hardware/tables/entry.h"
#include "hardware/tables/export.h"
#include "render/escape.h"

#include <ctype.h>

struct writer {
    struct pms_text *out;
    struct pms_text value;
    bool has_members;
};

static void writer_release(struct writer *writer)
{
    pms_text_release(&writer->value);
}

/* perf's values are all strings, and what is empty is left out. */
static void put(struct writer *writer, enum pms_entry_key key, const char *value)
{
    if (!*value)
        return;
    pms_text_printf(writer->out, "%s\n        \"%s\": ", writer->has_members ? "," : "",
                    pms_entry_key_name(key));
    pms_escape_json(writer->out, value);
    writer->has_members = true;
}

static void put_built(struct writer *writer, enum pms_entry_key key)
{
    put(writer, key, pms_text_string(&writer->value));
    writer->value.length = 0;
}

static void put_number(struct writer *writer, enum pms_entry_key key, uint64_t number)
{
    if (number)
        pms_text_unsigned(&writer->value, number);
    put_built(writer, key);
}

static struct pms_error *put_terms(struct writer *writer, const char *text)
{
    PMS_FREED char *copy = PMS_NEED(strdup(text));
    PMS_SCOPED(pms_text_release) struct pms_text filter = {0};
    bool taken[PMS_KEYS] = {[PMS_KEY_FILTER] = true};
    for (char *terms = copy; terms;) {
        const char *value, *term = pms_next_term(&terms, &value);
        uint64_t address = pms_register_of_term(term);
        enum pms_entry_key key = address ? PMS_KEY_MSR_VALUE : pms_entry_key_of_term(term);
        /* A second code, or a second value for a key, came from Filter and goes back there. */
        if (taken[key] || !*value) {
            pms_text_printf(&filter, "%s%s%s%s", filter.length ? "," : "", term, *value ? "=" : "",
                            value);
            continue;
        }
        taken[key] = taken[PMS_KEY_EVENT_CODE] = true;
        taken[PMS_KEY_CONFIG_CODE] = taken[PMS_KEY_EVENTID_CODE] = true;
        if (address)
            pms_text_printf(&writer->value, "0x%" PRIx64, address);
        put_built(writer, PMS_KEY_MSR_INDEX);
        put(writer, key, value);
    }
    put(writer, PMS_KEY_FILTER, pms_text_string(&filter));
    return pms_text_check(&filter);
}

static void put_counters(struct writer *writer, const struct pms_catalog_row *row)
{
    uint64_t mask = row->counters ? row->counters | row->fixed_counters << 32 : row->fixed_counters;
    const char *separator = row->counters ? "" : "Fixed counter ";
    for (; mask; mask &= mask - 1, separator = ",")
        pms_text_printf(&writer->value, "%s%d", separator, __builtin_ctzll(mask));
    put_built(writer, PMS_KEY_COUNTER);
}

static struct pms_error *put_event(struct writer *writer, const struct pms_catalog_row *row)
{
    put(writer, PMS_KEY_EVENT_NAME, row->name);
    PMS_TRY(put_terms(writer, row->value));
    put_counters(writer, row);
    put_number(writer, PMS_KEY_PERIOD, row->period);
    put_number(writer, PMS_KEY_PEBS, row->precise);
    put_number(writer, PMS_KEY_PER_PACKAGE, row->per_package);
    put_number(writer, PMS_KEY_DEPRECATED, row->deprecated);
    return NULL;
}

static void put_metric(struct writer *writer, const struct pms_catalog_row *row)
{
    put(writer, PMS_KEY_METRIC_NAME, row->name);
    put(writer, PMS_KEY_METRIC_EXPR, row->value);
    put(writer, PMS_KEY_METRIC_THRESHOLD, row->threshold);
    put(writer, PMS_KEY_METRIC_GROUP, row->groups);
    put(writer, PMS_KEY_METRIC_CONSTRAINT, pms_constraint_name(row->grouping));
}

static struct pms_error *put_row(struct writer *writer, const struct pms_draft_section *section,
                                 const struct pms_catalog_row *row)
{
    if (section->kind == PMS_ROW_EVENT) {
        PMS_TRY(put_event(writer, row));
    } else if (section->kind == PMS_ROW_METRIC) {
        put_metric(writer, row);
    } else {
        put(writer, PMS_KEY_RULE, row->name);
        put(writer, PMS_KEY_VALUE, row->value);
    }
    if (section->kind != PMS_ROW_RULE && (row->scale != 1 || *row->unit)) {
        pms_text_real(&writer->value, row->scale);
        pms_text_add(&writer->value, row->unit);
        put_built(writer, PMS_KEY_SCALE_UNIT);
    }
    /* perf has no patterns of names; ours stand for core PMUs, which need no Unit. */
    if (!strchr(section->selector.pmu, '*'))
        put(writer, PMS_KEY_UNIT, pms_pmu_to_unit(section->selector.pmu));
    put(writer, PMS_KEY_COMPAT, section->selector.compat);
    put(writer, PMS_KEY_CPU, section->selector.cpus);
    put(writer, PMS_KEY_BRIEF, row->brief);
    put(writer, PMS_KEY_DESCRIPTION, row->description);
    return pms_text_check(&writer->value);
}

/* perf would count an event without a number as event 0, and it lacks some operators. */
static struct pms_error *suits_perf(struct pms_export *export, enum pms_catalog_row_kind kind,
                                    const struct pms_catalog_row *row, bool *suits)
{
    *suits = kind != PMS_ROW_EVENT || *row->value;
    if (kind != PMS_ROW_METRIC)
        return NULL;
    PMS_TRY(pms_expr_parse(row->value, &export->formula));
    PMS_FOR_EACH (step, &export->formula.steps) {
        enum pms_expr_operation used = step->operation;
        *suits &= used != PMS_OP_NOT && used != PMS_OP_LESS_EQUAL &&
                  (used < PMS_OP_GREATER_EQUAL || used > PMS_OP_SHIFT_RIGHT);
    }
    PMS_FOR_EACH (name, &export->formula.names)
        *suits &= name->kind != PMS_NAME_SCALED && name->kind != PMS_NAME_ENABLED_TIME;
    return NULL;
}

/* Empties `key`, which is only lent for its memory. */
static struct pms_error *remember(struct pms_intern *written,
                                  const struct pms_draft_section *section,
                                  const struct pms_catalog_row *row, struct pms_text *key)
{
    const struct pms_selector *selector = &section->selector;
    key->length = 0;
    pms_text_printf(key, "%d\n%s\n%s\n%s\n", section->kind, selector->pmu, selector->compat,
                    selector->cpus);
    for (const char *at = row->name; *at; at++)
        pms_text_char(key, (char)tolower((unsigned char)*at));
    PMS_TRY(pms_text_check(key));
    size_t id, length = key->length;
    key->length = 0;
    return pms_intern_add(written, key->bytes, length, &id);
}

struct pms_error *pms_export_rows(struct pms_export *export, const struct pms_draft *draft,
                                  const struct pms_draft_table *table, struct pms_intern *written,
                                  struct pms_text *out)
{
    PMS_SCOPED(writer_release) struct writer writer = {out};
    PMS_FOR_EACH (number, &table->sections) {
        const struct pms_draft_section *section = &draft->sections.items[*number];
        if (section->kind > PMS_ROW_RULE)
            continue;
        PMS_FOR_EACH (at, &section->rows) {
            bool suits;
            PMS_TRY(suits_perf(export, section->kind, &at->row, &suits));
            if (!suits) {
                PMS_TRY(pms_vector_push(&export->left_out, at->row.name));
                continue;
            }
            size_t before = written->entries.count;
            PMS_TRY(remember(written, section, &at->row, &writer.value));
            if (written->entries.count == before)
                continue;
            pms_text_add(out, before ? ",\n    {" : "\n    {");
            writer.has_members = false;
            PMS_TRY(put_row(&writer, section, &at->row));
            pms_text_add(out, "\n    }");
        }
    }
    return pms_text_check(out);
}
