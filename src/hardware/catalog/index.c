#include "hardware/catalog/index.h"

#include <wchar.h>

static const size_t item_sizes[PMS_INDEX_PARTS] = {
    [PMS_INDEX_MAPPINGS] = sizeof(struct pms_index_mapping),
    [PMS_INDEX_TABLES] = sizeof(struct pms_index_table),
    [PMS_INDEX_SECTIONS] = sizeof(struct pms_index_section),
    [PMS_INDEX_KEYS] = sizeof(uint32_t),
    [PMS_INDEX_ROWS] = sizeof(struct pms_index_row),
    [PMS_INDEX_STRINGS] = 1,
};

static bool run_fits(uint64_t first, uint64_t count, uint64_t total)
{
    return first + count <= total;
}

static bool parts_fit(const struct pms_index_header *header)
{
    for (size_t part = 0; part < PMS_INDEX_PARTS; part++) {
        uint64_t offset = header->parts[part].offset, count = header->parts[part].count;
        if (offset % 8 || !run_fits(offset, count * item_sizes[part], header->size))
            return false;
    }
    return header->parts[PMS_INDEX_KEYS].count == header->parts[PMS_INDEX_ROWS].count;
}

static bool references_hold(const struct pms_index *index, const struct pms_index_header *header)
{
    size_t sections = header->parts[PMS_INDEX_SECTIONS].count;
    PMS_FOR_EACH (mapping, &index->mappings)
        if (mapping->table >= index->tables.count)
            return false;
    PMS_FOR_EACH (table, &index->tables)
        if (table->origin >= PMS_ORIGINS ||
            !run_fits(table->first_section, table->section_count, sections))
            return false;
    for (size_t i = 0; i < sections; i++) {
        const struct pms_index_section *section = &index->sections[i];
        if (section->kind >= PMS_ROW_KINDS ||
            !run_fits(section->first_row, section->row_count, header->parts[PMS_INDEX_ROWS].count))
            return false;
    }
    return index->strings_size && index->strings[index->strings_size - 1] == '\0';
}

struct pms_error *pms_index_open(const void *bytes, size_t size, struct pms_index *index)
{
    const struct pms_index_header *header = bytes;
    if (size < sizeof(*header) || memcmp(header->magic, PMS_INDEX_MAGIC, 8) != 0)
        return pms_error_new(PMS_ERROR_INVALID, "it is not an index of tables");
    if (header->version < PMS_OLDEST_INDEX_VERSION || header->version > PMS_INDEX_VERSION)
        return pms_error_new(PMS_ERROR_INVALID, "the index was made by another release");
    if (header->size != size || !parts_fit(header))
        return pms_error_new(PMS_ERROR_INVALID, "the index is damaged");
    const void *parts[PMS_INDEX_PARTS];
    for (size_t part = 0; part < PMS_INDEX_PARTS; part++)
        parts[part] = (const char *)bytes + header->parts[part].offset;
    *index = (struct pms_index){
        .version = header->version,
        .stamp = header->stamp,
        .mappings = {parts[PMS_INDEX_MAPPINGS], header->parts[PMS_INDEX_MAPPINGS].count},
        .tables = {parts[PMS_INDEX_TABLES], header->parts[PMS_INDEX_TABLES].count},
        .sections = parts[PMS_INDEX_SECTIONS],
        .keys = parts[PMS_INDEX_KEYS],
        .rows = parts[PMS_INDEX_ROWS],
        .strings = parts[PMS_INDEX_STRINGS],
        .strings_size = header->parts[PMS_INDEX_STRINGS].count,
    };
    if (!references_hold(index, header))
        return pms_error_new(PMS_ERROR_INVALID, "the index is damaged");
    return NULL;
}

/* FNV-1a. It is part of the format, so it must not follow the hash of the containers. */
uint32_t pms_index_key(const char *name)
{
    uint32_t key = 2166136261U;
    for (; *name; name++)
        key = (key ^ ((unsigned char)*name | 0x20U)) * 16777619U;
    return key;
}

static uint64_t mix(uint64_t check, uint64_t word)
{
    check = (check ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return check ^ check >> 32;
}

static uint64_t mix_bytes(uint64_t check, const char *bytes, size_t size)
{
    uint64_t word, last = 0;
    for (check = mix(check, size); size >= sizeof(word);
         bytes += sizeof(word), size -= sizeof(word)) {
        memcpy(&word, bytes, sizeof(word));
        check = mix(check, word);
    }
    memcpy(&last, bytes, size);
    return mix(check, last);
}

uint64_t pms_catalog_row_check(const struct pms_catalog_row *row)
{
    uint64_t check = mix(mix(row->counters, 0), row->fixed_counters);
    check = mix_bytes(check, (const char *)&row->scale, sizeof(row->scale));
    check = mix_bytes(check, row->sysfs_name, strlen(row->sysfs_name));
    return mix_bytes(check, row->value, strlen(row->value));
}

uint64_t pms_index_check(const void *bytes, size_t size)
{
    size_t header = sizeof(struct pms_index_header);
    return mix_bytes(0, (const char *)bytes + header, size - header);
}

struct pms_catalog_row pms_index_row(const struct pms_index *index, size_t row)
{
    const struct pms_index_row *stored = &index->rows[row];
    return (struct pms_catalog_row){
        .name = pms_index_string(index, stored->name),
        .value = pms_index_string(index, stored->value),
        .brief = pms_index_string(index, stored->brief),
        .description = pms_index_string(index, stored->description),
        .unit = pms_index_string(index, stored->unit),
        .topic = pms_index_string(index, stored->topic),
        .sysfs_name = pms_index_string(index, stored->sysfs_name),
        .scale = stored->scale,
        .period = stored->period,
        .counters = stored->counters,
        .fixed_counters = stored->fixed_counters,
        .precise = stored->precise,
        .grouping = stored->grouping,
        .per_package = stored->per_package != 0,
        .deprecated = stored->deprecated != 0,
    };
}

/* A vector scan of adjacent keys touches fewer pages than a search, and keeps the table's order. */
size_t pms_index_find(const struct pms_index *index, const struct pms_index_section *section,
                      const char *name, uint32_t key)
{
    const wchar_t *keys = (const wchar_t *)index->keys, *at = keys + section->first_row;
    for (const wchar_t *end = at + section->row_count; (at = wmemchr(at, (wchar_t)key, end - at));
         at++)
        if (pms_equal_any_case(pms_index_string(index, index->rows[at - keys].name), name))
            return (size_t)(at - keys);
    return PMS_NONE;
}

struct pms_error *pms_index_rule(struct pms_arena *arena, const struct pms_index *index,
                                 const struct pms_index_section *section, enum pms_rule_id id,
                                 struct pms_rule *rule)
{
    const char *name = pms_rule_name(id);
    size_t row = section->kind == PMS_ROW_RULE
                     ? pms_index_find(index, section, name, pms_index_key(name))
                     : PMS_NONE;
    *rule = (struct pms_rule){0};
    return row == PMS_NONE ? NULL
                           : pms_rule_parse(arena, id, pms_index_row(index, row).value, rule);
}
