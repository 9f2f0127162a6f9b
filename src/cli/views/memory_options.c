#include "cli/views/memory_options.h"

#include "base/parse.h"

enum { ROWS_FOR_PEOPLE = 10 };

static CLI_SETTER(set_rows)
{
    uint64_t rows = SIZE_MAX;
    if (value)
        PMS_TRY(cli_set_positive(option, &rows, value));
    *(size_t *)field = rows;
    return NULL;
}

#define FIELD(member) offsetof(struct pms_memory_style, member)

const struct cli_option cli_list_options[] = {
    {0, "top", "N", set_rows, FIELD(rows), "list the worst N (default: 10; all in CSV and JSON)"},
    {0, "show-all", NULL, set_rows, FIELD(rows), "list them all"},
    {0, "no-source", NULL, cli_set_true, FIELD(no_source), "do not look up source lines"},
    {0, "full-symbols", NULL, cli_set_true, FIELD(whole_names),
     "never shorten names to fit the terminal"},
    {0},
};

void cli_settle_rows(struct pms_memory_style *style, enum pms_format format)
{
    if (style->rows == CLI_ROWS_UNSET)
        style->rows = format == PMS_FORMAT_TEXT ? ROWS_FOR_PEOPLE : SIZE_MAX;
}

struct pms_error *cli_parse_words(const char *list, const char *const *words, unsigned *bits)
{
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    PMS_SCOPED(pms_vector_release) struct pms_strings pieces = {0};
    PMS_TRY(pms_split(&arena, list, ", ", &pieces));
    if (!pieces.count)
        PMS_TRY(pms_vector_push(&pieces, ""));
    *bits = 0;
    PMS_FOR_EACH (piece, &pieces) {
        PMS_SCOPED(pms_text_release) struct pms_text known = {0};
        size_t i = 0;
        for (; words[i] && !pms_equal_any_case(*piece, words[i]); i++)
            pms_text_printf(&known, "%s%s", !i ? "" : words[i + 1] ? ", " : " or ", words[i]);
        if (!words[i])
            return pms_error_new(PMS_ERROR_INVALID, "'%s' is not %s", *piece,
                                 pms_text_string(&known));
        *bits |= 1U << i;
    }
    return NULL;
}
