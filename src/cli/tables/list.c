#include "cli/tables/tables.h"
#include "hardware/catalog/layers.h"
#include "hardware/context/built_in.h"
#include "render/table.h"

struct line {
    const char *name, *layer, *origin;
    const char *fault; /* NULL if it can be used */
    size_t events, metrics;
    bool applies;
};

struct listing {
    struct pms_machine *machine;
    struct pms_index built_in;
    PMS_VECTOR(struct line) lines;
    struct pms_arena arena;
};

static void listing_release(struct listing *listing)
{
    pms_machine_free(listing->machine);
    pms_vector_release(&listing->lines);
    pms_arena_release(&listing->arena);
}

static struct pms_error *add_line(struct listing *listing, struct line line,
                                  const struct pms_index *index)
{
    PMS_FOR_EACH (table, &index->tables) {
        PMS_FOR_EACH_SECTION (section, index, table) {
            line.events += section->kind == PMS_ROW_EVENT ? section->row_count : 0;
            line.metrics += section->kind == PMS_ROW_METRIC ? section->row_count : 0;
        }
    }
    PMS_TRY(pms_index_applies(index, listing->machine, &line.applies));
    return pms_vector_push(&listing->lines, line);
}

static struct pms_error *list_folder(struct listing *listing, const char *folder, const char *layer)
{
    PMS_SCOPED(pms_vector_release) struct pms_strings names = {0};
    PMS_TRY(pms_store_names(&listing->arena, folder, &names));
    PMS_FOR_EACH (name, &names) {
        struct line line = {*name, layer};
        PMS_TRY(pms_store_origin(&listing->arena, folder, *name, &line.origin));
        PMS_SCOPED(pms_loaded_index_release) struct pms_loaded_index loaded = {0};
        PMS_OWNED(pms_error_free)
        struct pms_error *fault =
            pms_store_load_verified(folder, *name, &listing->built_in, &loaded);
        if (pms_error_is_mishap(fault))
            return PMS_TAKE(fault);
        if (fault)
            line.fault = PMS_NEED(pms_arena_strdup(&listing->arena, pms_error_message(fault)));
        PMS_TRY(add_line(listing, line, fault ? &(struct pms_index){0} : &loaded.index));
    }
    return NULL;
}

static struct pms_error *gather(struct listing *listing)
{
    PMS_TRY(pms_built_in_index(&listing->built_in));
    const char *added;
    PMS_TRY(pms_store_added_folder(&listing->arena, &added));
    if (added)
        PMS_TRY(list_folder(listing, added, "added"));
    PMS_SCOPED(pms_vector_release) struct pms_strings packaged = {0};
    PMS_TRY(pms_store_packaged_folders(&listing->arena, &packaged));
    PMS_FOR_EACH (folder, &packaged)
        PMS_TRY(list_folder(listing, *folder, "packaged"));
    return add_line(listing, (struct line){"built-in", "built-in", ""}, &listing->built_in);
}

static const struct pms_table_column columns[] = {
    {"name", "name", PMS_COLUMN_WORDS, 0, 8, .widest = 40},
    {"layer", "layer", 0, 2, 8},
    {"events", "events", PMS_COLUMN_RIGHT, 1, 7},
    {"metrics", "metrics", PMS_COLUMN_RIGHT, 1, 8},
    {"applies", "used here", PMS_COLUMN_SPELT, 2},
    {NULL, "", PMS_COLUMN_WRAPS, 2},
    {"source", "source", PMS_COLUMN_NAME},
    {"error"},
};

static struct pms_error *fill_line(struct pms_table *table, const void *listing, size_t row)
{
    const struct line *line = &((const struct listing *)listing)->lines.items[row];
    bool for_people = pms_table_is_for_people(table);
    pms_cell_text(table, line->name);
    pms_cell_text(table, line->layer);
    pms_cell_unsigned(table, line->events);
    pms_cell_unsigned(table, line->metrics);
    pms_cell_bool(table, line->applies);
    pms_cell_text(table, line->fault);
    pms_cell_text(table, *line->origin && !(for_people && line->fault) ? line->origin : NULL);
    pms_cell_text(table, line->fault);
    pms_row_end(table);
    return NULL;
}

struct settings {
    struct cli_context context;
    struct cli_output output;
};

static struct pms_error *list_tables(const struct settings *settings)
{
    PMS_SCOPED(listing_release) struct listing listing = {0};
    PMS_TRY(pms_machine_open(settings->context.machine, &listing.machine));
    PMS_TRY(gather(&listing));
    PMS_SCOPED(pms_sink_release) struct pms_sink sink = {0};
    PMS_TRY(pms_sink_open(&sink, settings->output.path, PMS_SINK_REPLACE, STDOUT_FILENO));
    PMS_SCOPED(pms_table_release)
    struct pms_table table = {&sink, settings->output.format, "tables"};
    PMS_TRY(pms_table_describe(&table, columns, PMS_LENGTH(columns)));
    PMS_TRY(pms_table_print(&table, listing.lines.count, fill_line, &listing));
    return pms_sink_close(&sink);
}

int tables_list_main(int argc, char **argv)
{
    static const struct cli_option_group groups[] = {
        {cli_machine_options, offsetof(struct settings, context)},
        {cli_output_options, offsetof(struct settings, output)},
        {0},
    };
    static const struct cli_syntax syntax = {
        "tables list", "[OPTIONS]",
        "Show the added, packaged and built-in tables, and which are for this machine.", groups};
    struct settings settings = {0};
    int status = cli_parse(&syntax, argc, argv, &settings, NULL);
    return status != CLI_PROCEED ? status : cli_fail(list_tables(&settings));
}
