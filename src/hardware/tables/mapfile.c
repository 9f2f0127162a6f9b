#include "hardware/tables/mapfile.h"

#include "base/parse.h"
#include "hardware/catalog/pattern.h"

enum { CPUS, VERSION, TARGET, TYPE, CORE_TYPE, NATIVE_MODEL, ROLE, COLUMNS };

/* Cuts the line into cells, in place. Those that it lacks are empty. */
static void split_cells(char *line, char *cells[COLUMNS])
{
    for (size_t column = 0; column < COLUMNS; column++) {
        line += strspn(line, " ");
        char *cell = line, *quote = *line == '"' ? strchr(line + 1, '"') : NULL;
        if (quote) {
            cell++;
            *quote = '\0';
            line = quote + 1;
        }
        line += strcspn(line, ",;\t");
        if (*line)
            *line++ = '\0';
        cells[column] = pms_trim(cell);
    }
}

static const char *pmu_of_role(const char *role)
{
    static const char *const roles[][2] = {
        {"", ""}, {"Core", "cpu_core"}, {"Atom", "cpu_atom"}, {"LowPower_Atom", "cpu_lowpower"}};
    for (size_t i = 0; i < PMS_LENGTH(roles); i++)
        if (pms_equal_any_case(role, roles[i][0]))
            return roles[i][1];
    return NULL;
}

static struct pms_error *read_row(char *const *cells, struct pms_mapfile_row *row)
{
    if (!*cells[CPUS] || !*cells[TARGET])
        return pms_error_new(PMS_ERROR_INVALID, "expected CPU,version,folder,type");
    PMS_TRY(pms_pattern_check(cells[CPUS], strlen(cells[CPUS])));
    char *target = cells[TARGET] + (pms_starts_with(cells[TARGET], "./") ? 2 : 0);
    target += strspn(target, "/");
    for (size_t length = strlen(target); length && target[length - 1] == '/';)
        target[--length] = '\0';
    row->cpus = cells[CPUS];
    row->target = pms_equal(target, ".") ? "" : target;
    row->type = cells[TYPE];
    row->core_pmu = pmu_of_role(cells[ROLE]);
    if (!row->core_pmu)
        return pms_error_new(PMS_ERROR_INVALID, "the core role '%.100s' is unknown", cells[ROLE]);
    return NULL;
}

/* A header that has the usual titles says where each column is. False for any other line. */
static bool read_header(char *const *cells, size_t order[COLUMNS])
{
    static const char *const titles[COLUMNS] = {
        [CPUS] = "Family-model", [VERSION] = "Version",     [TARGET] = "Filename",
        [TYPE] = "EventType",    [ROLE] = "Core Role Name",
    };
    bool is_header = false;
    for (size_t column = 0; column < COLUMNS; column++) {
        for (size_t at = 0; titles[column] && at < COLUMNS; at++) {
            if (pms_equal_any_case(cells[at], titles[column])) {
                order[column] = at;
                is_header = true;
            }
        }
    }
    return is_header;
}

struct pms_error *pms_mapfile_read(struct pms_draft *draft, const struct pms_imported_file *file,
                                   struct pms_mapfile_rows *rows)
{
    struct pms_place whole = {file, PMS_NONE};
    if (memchr(file->bytes, '\0', file->size))
        return pms_draft_report(draft, whole, PMS_LEFT_OUT,
                                "this is not plain text; save it as UTF-8");
    char *text = PMS_NEED(pms_arena_strdup(&draft->arena, file->bytes));
    size_t order[COLUMNS] = {CPUS, VERSION, TARGET, TYPE, CORE_TYPE, NATIVE_MODEL, ROLE};
    bool begun = false;
    for (char *rest = text; rest;) {
        struct pms_mapfile_row row = {.place = {file, (size_t)(rest - text)}};
        char *line = strsep(&rest, "\r\n"), *written[COLUMNS], *cells[COLUMNS];
        char first = line[strspn(line, ",;\t \"")];
        split_cells(line, written);
        if (!first || first == '#' || (!begun && read_header(written, order)))
            continue;
        for (size_t column = 0; column < COLUMNS; column++)
            cells[column] = written[order[column]];
        /* perf skips the first line whatever it holds; here a sound row counts there too. */
        if (!begun && !*cells[TARGET])
            continue;
        begun = true;
        if (rows->count == PMS_MAX_MAPFILE_ROWS)
            return pms_error_new(PMS_ERROR_LIMIT, "%s has more than the limit of %d rows",
                                 file->path, PMS_MAX_MAPFILE_ROWS);
        struct pms_error *fault = read_row(cells, &row);
        PMS_TRY(fault ? pms_draft_refuse(draft, row.place, "this row", fault)
                      : pms_vector_push(rows, row));
    }
    return begun ? NULL
                 : pms_draft_report(draft, whole, PMS_NOTICE,
                                    "there is no row of the form CPU,version,folder,type");
}
