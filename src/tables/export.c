/* perf takes one folder for a CPU, so the tables that a CPU takes together share a folder. */
#include "tables/export.h"

#include <ctype.h>

#include "base/parse.h"
#include "format/escape.h"

struct tree {
    struct pms_export *export;
    const struct pms_table_draft *draft;
    const char *architecture;
    struct pms_intern patterns; /* each mapfile pattern that was written */
    struct pms_intern members;  /* the tables of each folder */
    struct pms_strings folders; /* numbered like `members` */
};

static void tree_release(struct tree *tree)
{
    pms_intern_release(&tree->patterns);
    pms_intern_release(&tree->members);
    pms_vector_release(&tree->folders);
}

static struct pms_exported_file *find_file(const struct pms_export *export, const char *path)
{
    PMS_FOR_EACH (file, &export->files)
        if (pms_equal(file->path, path))
            return file;
    return NULL;
}

/* The text lasts until the next file is opened. */
static struct pms_error *open_file(struct pms_export *export, const char *folder, const char *name,
                                   struct pms_text **text)
{
    const char *path = PMS_NEED(pms_arena_printf(&export->arena, "%s/%s", folder, name));
    if (!find_file(export, path))
        PMS_TRY(pms_vector_push(&export->files, (struct pms_exported_file){path}));
    *text = &find_file(export, path)->text;
    return NULL;
}

/* perf makes a C identifier of it. */
static char *plain_name(struct pms_arena *arena, const char *path)
{
    const char *name = pms_path_name(path);
    if (pms_equal(name, "sys") && name > path)
        for (name--; name > path && name[-1] != '/';)
            name--;
    size_t length = PMS_MIN(strcspn(name, "./"), 64);
    char *plain =
        length ? pms_arena_strndup(arena, name, length) : pms_arena_strdup(arena, "table");
    for (char *at = plain; at && *at; at++)
        *at = isalnum((unsigned char)*at) ? (char)tolower((unsigned char)*at) : '_';
    return plain;
}

static struct pms_error *name_folder(struct pms_export *export, const char *architecture,
                                     const char *table, const char *suffix, const char **folder)
{
    const char *name = PMS_NEED(plain_name(&export->arena, table));
    *folder = PMS_NEED(pms_arena_printf(&export->arena, "%s/%s%s", architecture, name, suffix));
    for (unsigned number = 2;; number++) {
        if (!find_file(export,
                       PMS_NEED(pms_arena_printf(&export->arena, "%s/table.json", *folder))))
            return NULL;
        *folder = PMS_NEED(
            pms_arena_printf(&export->arena, "%s/%s_%u%s", architecture, name, number, suffix));
    }
}

static struct pms_error *write_groups(const struct tree *tree, const struct pms_draft_table *table,
                                      struct pms_text *out)
{
    PMS_FOR_EACH (number, &table->sections) {
        const struct pms_draft_section *section = &tree->draft->sections.items[*number];
        if (section->kind != PMS_ROW_GROUP)
            continue;
        PMS_FOR_EACH (group, &section->rows) {
            pms_text_add(out, out->length ? ",\n    " : "{\n    ");
            pms_escape_json(out, group->row.name);
            pms_text_add(out, ": ");
            pms_escape_json(out, group->row.brief);
        }
    }
    return pms_text_check(out);
}

static struct pms_error *write_folder(const struct tree *tree, const char *folder,
                                      const struct pms_indexes *tables)
{
    PMS_SCOPED(pms_text_release) struct pms_text groups = {0};
    struct pms_text *out;
    PMS_TRY(open_file(tree->export, folder, "table.json", &out));
    pms_text_char(out, '[');
    bool first = true;
    PMS_FOR_EACH (number, tables) {
        const struct pms_draft_table *table = &tree->draft->tables.items[*number];
        PMS_TRY(pms_export_rows(tree->export, tree->draft, table, &first, out));
        PMS_TRY(write_groups(tree, table, &groups));
    }
    pms_text_add(out, "\n]\n");
    PMS_TRY(pms_text_check(out));
    if (!groups.length)
        return NULL;
    PMS_TRY(open_file(tree->export, folder, "metricgroups.json", &out));
    pms_text_printf(out, "%s\n}\n", pms_text_string(&groups));
    return pms_text_check(out);
}

static const char *architecture_of(const struct tree *tree, const struct pms_draft_table *table,
                                   const char *cpus)
{
    if (*table->architecture)
        return table->architecture;
    const char *pmu = tree->draft->sections.items[table->sections.items[0]].selector.pmu;
    if (pms_starts_with(cpus, "0x") || pms_starts_with(pmu, "arm"))
        return "arm64";
    return *cpus && *cpus != '.' ? "x86" : tree->architecture;
}

static bool names_all_pmus(const struct tree *tree, const struct pms_draft_table *table)
{
    PMS_FOR_EACH (number, &table->sections) {
        const struct pms_draft_section *section = &tree->draft->sections.items[*number];
        const char *pmu = section->selector.pmu;
        if (section->kind != PMS_ROW_GROUP && (!*pmu || strchr(pmu, '*')))
            return false;
    }
    return true;
}

static struct pms_error *write_system_table(const struct tree *tree, size_t number)
{
    const struct pms_draft_table *table = &tree->draft->tables.items[number];
    const char *folder;
    PMS_TRY(
        name_folder(tree->export, architecture_of(tree, table, ""), table->name, "/sys", &folder));
    return write_folder(tree, folder, &(struct pms_indexes){&number, 1});
}

/* perf reads a MIDR as a number, so a range of revisions becomes the first of them. */
static void write_pattern(const char *pattern, struct pms_text *out)
{
    size_t before_revision = sizeof("0x00000000410fd49") - 1;
    if (pms_starts_with(pattern, "0x") && strcspn(pattern, "[") == before_revision &&
        pms_ends_with(pattern, "]"))
        pms_text_printf(out, "%.*s%c", (int)before_revision, pattern, pattern[before_revision + 1]);
    else
        pms_text_add(out, pattern);
}

static struct pms_error *write_mapping(struct tree *tree, const struct pms_draft_mapping *first)
{
    struct pms_export *export = tree->export;
    const struct pms_table_draft *draft = tree->draft;
    const struct pms_draft_table *table = &draft->tables.items[first->table];
    const char *architecture = architecture_of(tree, table, first->cpus), *folder;
    PMS_SCOPED(pms_vector_release) struct pms_indexes tables = {0};
    PMS_FOR_EACH (mapping, &draft->mappings) {
        const struct pms_draft_table *other = &draft->tables.items[mapping->table];
        if (pms_equal(mapping->cpus, first->cpus) && other->sections.count &&
            (*first->cpus || !names_all_pmus(tree, other)))
            PMS_TRY(pms_vector_push(&tables, mapping->table));
    }
    size_t id;
    PMS_TRY(pms_intern_add(&tree->members, tables.items, tables.count * sizeof(size_t), &id));
    if (id == tree->folders.count) {
        PMS_TRY(name_folder(export, architecture, table->name, "", &folder));
        PMS_TRY(pms_vector_push(&tree->folders, folder));
        PMS_TRY(write_folder(tree, folder, &tables));
    }
    PMS_SCOPED(pms_vector_release) struct pms_strings patterns = {0};
    PMS_TRY(pms_split(&export->arena, *first->cpus ? first->cpus : ".*", " ", &patterns));
    struct pms_text *mapfile;
    PMS_TRY(open_file(export, architecture, "mapfile.csv", &mapfile));
    PMS_FOR_EACH (pattern, &patterns) {
        write_pattern(*pattern, mapfile);
        pms_text_printf(mapfile, ",v1,%s,core\n", pms_path_name(tree->folders.items[id]));
    }
    return pms_text_check(mapfile);
}

struct pms_error *pms_export_tree(struct pms_export *export, const struct pms_table_draft *draft,
                                  const char *architecture)
{
    PMS_SCOPED(tree_release) struct tree tree = {export, draft, architecture};
    PMS_FOR_EACH (mapping, &draft->mappings) {
        const struct pms_draft_table *table = &draft->tables.items[mapping->table];
        if (!table->sections.count)
            continue;
        if (!*mapping->cpus && names_all_pmus(&tree, table)) {
            PMS_TRY(write_system_table(&tree, mapping->table));
            continue;
        }
        size_t written = tree.patterns.entries.count, id;
        PMS_TRY(pms_intern_add(&tree.patterns, mapping->cpus, strlen(mapping->cpus), &id));
        if (id == written)
            PMS_TRY(write_mapping(&tree, mapping));
    }
    return NULL;
}

void pms_export_release(struct pms_export *export)
{
    PMS_FOR_EACH (file, &export->files)
        pms_text_release(&file->text);
    pms_vector_release(&export->files);
    pms_vector_release(&export->left_out);
    pms_expr_release(&export->formula);
    pms_arena_release(&export->arena);
}
