#include "cli/tables/tables.h"
#include "hardware/catalog/layers.h"
#include "hardware/context/built_in.h"
#include "render/escape.h"
#include "render/json.h"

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

static void write_text(const struct listing *listing, struct pms_text *out)
{
    enum { COLUMNS_BESIDE_NAME = 40, WIDEST_NAME = 40 };
    size_t width = strlen("built-in");
    PMS_FOR_EACH (line, &listing->lines)
        width = PMS_MAX(width, PMS_MIN(strlen(line->name), WIDEST_NAME));
    pms_text_printf(out, "%-*s  %-8s %7s %8s  %-9s  %s\n", (int)width, "name", "layer", "events",
                    "metrics", "used here", "source");
    PMS_FOR_EACH (line, &listing->lines) {
        size_t start = out->length, room = PMS_TEXT_WIDTH - COLUMNS_BESIDE_NAME - width;
        pms_escape_terminal(out, line->name);
        pms_text_align_left(out, start, width);
        pms_text_printf(out, "  %-8s %7zu %8zu  %s", line->layer, line->events, line->metrics,
                        line->applies ? "yes" : "no");
        const char *source = line->fault ?: line->origin;
        if (*source)
            pms_text_repeat(out, ' ', line->applies ? 8 : 9);
        /* The end of a path tells more than its start. */
        if (strlen(source) > room && !line->fault) {
            pms_text_add(out, "...");
            source += strlen(source) - room + 3;
        }
        pms_escape_terminal_cut(out, source, room);
        pms_text_char(out, '\n');
    }
}

static void write_csv(const struct listing *listing, struct pms_text *out)
{
    pms_text_add(out, "name,layer,events,metrics,applies,source,error\n");
    PMS_FOR_EACH (line, &listing->lines) {
        pms_escape_csv(out, line->name, ",");
        pms_text_printf(out, ",%s,%zu,%zu,%s,", line->layer, line->events, line->metrics,
                        line->applies ? "true" : "false");
        pms_escape_csv(out, line->origin, ",");
        pms_text_char(out, ',');
        pms_escape_csv(out, line->fault ?: "", ",");
        pms_text_char(out, '\n');
    }
}

static void write_json(const struct listing *listing, struct pms_text *out)
{
    struct pms_json json = pms_json_begin_document(out);
    pms_json_begin_array(&json, "tables");
    PMS_FOR_EACH (line, &listing->lines) {
        pms_json_begin_object(&json, NULL);
        pms_json_string(&json, "name", line->name);
        pms_json_string(&json, "layer", line->layer);
        pms_json_unsigned(&json, "events", line->events);
        pms_json_unsigned(&json, "metrics", line->metrics);
        pms_json_bool(&json, "applies", line->applies);
        pms_json_string(&json, "source", *line->origin ? line->origin : NULL);
        pms_json_string(&json, "error", line->fault);
        pms_json_end_object(&json);
    }
    pms_json_end_array(&json);
    pms_json_end_document(&json);
}

struct settings {
    struct cli_context context;
    struct cli_output output;
};

static struct pms_error *list_tables(const struct settings *settings)
{
    static void (*const writers[])(const struct listing *,
                                   struct pms_text *) = {[PMS_FORMAT_TEXT] = write_text,
                                                         [PMS_FORMAT_CSV] = write_csv,
                                                         [PMS_FORMAT_JSON] = write_json};
    PMS_SCOPED(listing_release) struct listing listing = {0};
    PMS_TRY(pms_machine_open(settings->context.machine, &listing.machine));
    PMS_TRY(gather(&listing));
    PMS_SCOPED(pms_sink_release) struct pms_sink sink = {0};
    PMS_TRY(pms_sink_open(&sink, settings->output.path, PMS_SINK_REPLACE, STDOUT_FILENO));
    writers[settings->output.format](&listing, &sink.text);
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
