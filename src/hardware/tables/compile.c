/* Writes a draft as an index. */
#include "hardware/tables/draft.h"

struct compiler {
    const struct pms_draft *draft;
    struct pms_text parts[PMS_INDEX_PARTS];
    size_t counts[PMS_INDEX_PARTS];
    struct pms_map offsets; /* by address: the draft keeps each string once */
    struct pms_error *failure;
};

static void compiler_release(struct compiler *compiler)
{
    for (size_t part = 0; part < PMS_INDEX_PARTS; part++)
        pms_text_release(&compiler->parts[part]);
    pms_map_release(&compiler->offsets);
}

static void put(struct compiler *compiler, enum pms_index_part part, const void *item, size_t size)
{
    pms_text_append(&compiler->parts[part], item, size);
    compiler->counts[part] += part == PMS_INDEX_STRINGS ? size : 1;
}

static uint32_t put_string(struct compiler *compiler, const char *text)
{
    size_t offset = *text ? pms_map_get(&compiler->offsets, (uintptr_t)text) : 0;
    if (offset == PMS_NONE) {
        offset = compiler->counts[PMS_INDEX_STRINGS];
        put(compiler, PMS_INDEX_STRINGS, text, strlen(text) + 1);
        if (!compiler->failure)
            compiler->failure = pms_map_put(&compiler->offsets, (uintptr_t)text, offset);
    }
    return (uint32_t)offset;
}

/* What a start reads goes first, so that it lies on a few pages. */
static void put_selecting_strings(struct compiler *compiler)
{
    put(compiler, PMS_INDEX_STRINGS, "", 1);
    PMS_FOR_EACH (mapping, &compiler->draft->mappings)
        put_string(compiler, mapping->cpus);
    PMS_FOR_EACH (table, &compiler->draft->tables) {
        put_string(compiler, table->architecture);
        put_string(compiler, table->name);
    }
    PMS_FOR_EACH (section, &compiler->draft->sections) {
        put_string(compiler, section->selector.pmu);
        put_string(compiler, section->selector.compat);
        put_string(compiler, section->selector.cpus);
    }
}

static void put_row(struct compiler *compiler, const struct pms_catalog_row *row)
{
    struct pms_index_row stored = {
        .precise = row->precise,
        .grouping = row->grouping,
        .per_package = row->per_package,
        .deprecated = row->deprecated,
        .scale = row->scale,
        .period = row->period,
        .counters = row->counters,
        .fixed_counters = row->fixed_counters,
        .check = pms_catalog_row_check(row),
    };
    stored.name = put_string(compiler, row->name);
    stored.value = put_string(compiler, row->value);
    stored.brief = put_string(compiler, row->brief);
    stored.description = put_string(compiler, row->description);
    stored.unit = put_string(compiler, row->unit);
    stored.topic = put_string(compiler, row->topic);
    stored.sysfs_name = put_string(compiler, row->sysfs_name);
    uint32_t key = pms_index_key(row->name);
    put(compiler, PMS_INDEX_KEYS, &key, sizeof(key));
    put(compiler, PMS_INDEX_ROWS, &stored, sizeof(stored));
}

static void put_section(struct compiler *compiler, const struct pms_draft_section *section)
{
    struct pms_index_section stored = {
        section->kind,
        put_string(compiler, section->selector.pmu),
        put_string(compiler, section->selector.compat),
        put_string(compiler, section->selector.cpus),
        compiler->counts[PMS_INDEX_ROWS],
        section->rows.count,
    };
    put(compiler, PMS_INDEX_SECTIONS, &stored, sizeof(stored));
    PMS_FOR_EACH (row, &section->rows)
        put_row(compiler, &row->row);
}

static int narrowness(const struct pms_selector *selector)
{
    return 2 * (*selector->compat || *selector->cpus) + (*selector->pmu != '\0');
}

/* Lookups take the first section that applies, so the narrowest go first. */
static void put_table(struct compiler *compiler, const struct pms_draft_table *table)
{
    struct pms_index_table stored = {
        put_string(compiler, table->name),
        put_string(compiler, table->architecture),
        table->origin,
        compiler->counts[PMS_INDEX_SECTIONS],
        table->sections.count,
    };
    put(compiler, PMS_INDEX_TABLES, &stored, sizeof(stored));
    for (int wanted = 3; wanted >= 0; wanted--) {
        PMS_FOR_EACH (number, &table->sections) {
            const struct pms_draft_section *section = &compiler->draft->sections.items[*number];
            if (narrowness(&section->selector) == wanted)
                put_section(compiler, section);
        }
    }
}

static struct pms_error *join_parts(const struct compiler *compiler, struct pms_text *index)
{
    /* Strings come before the rows, for the sake of those that a start reads. */
    static const enum pms_index_part order[] = {PMS_INDEX_MAPPINGS, PMS_INDEX_TABLES,
                                                PMS_INDEX_SECTIONS, PMS_INDEX_STRINGS,
                                                PMS_INDEX_KEYS,     PMS_INDEX_ROWS};
    struct pms_index_header header = {.version = PMS_INDEX_VERSION,
                                      .stamp = compiler->draft->sources->header.stamp};
    memcpy(header.magic, PMS_INDEX_MAGIC, sizeof(header.magic));
    pms_text_repeat(index, '\0', sizeof(header));
    for (size_t i = 0; i < PMS_LENGTH(order); i++) {
        const struct pms_text *part = &compiler->parts[order[i]];
        PMS_TRY(pms_text_check(part));
        pms_text_repeat(index, '\0', -index->length % 8);
        header.parts[order[i]].offset = index->length;
        header.parts[order[i]].count = compiler->counts[order[i]];
        pms_text_append(index, part->bytes, part->length);
    }
    PMS_TRY(pms_text_check(index));
    if (index->length > UINT32_MAX)
        return pms_error_new(PMS_ERROR_LIMIT, "the index would be larger than the limit of 4 GiB");
    header.size = index->length;
    header.check = pms_index_check(index->bytes, index->length);
    memcpy(index->bytes, &header, sizeof(header));
    return NULL;
}

struct pms_error *pms_draft_compile(struct pms_draft *draft, struct pms_text *index)
{
    PMS_SCOPED(compiler_release) struct compiler compiler = {draft};
    put_selecting_strings(&compiler);
    PMS_FOR_EACH (mapping, &draft->mappings) {
        struct pms_index_mapping stored = {put_string(&compiler, mapping->cpus), mapping->choice,
                                           mapping->table};
        put(&compiler, PMS_INDEX_MAPPINGS, &stored, sizeof(stored));
    }
    PMS_FOR_EACH (table, &draft->tables)
        put_table(&compiler, table);
    return compiler.failure ? compiler.failure : join_parts(&compiler, index);
}
