#include "counting/region/protocol.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/parse.h"
#include "base/parsed_json.h"

enum { LARGEST_REPORT = 1 << 30 };

struct pms_error *pms_instructions_read(struct pms_instructions *instructions)
{
    const char *text = secure_getenv(PMS_REGIONS_VARIABLE);
    PMS_SCOPED(pms_vector_release) struct pms_strings lines = {0};
    if (text)
        PMS_TRY(pms_split(&instructions->arena, text, "\n", &lines));
    static const char letters[] = "eMmt";
    struct pms_strings *const lists[] = {&instructions->events, &instructions->metrics,
                                         &instructions->definitions, &instructions->tables};
    PMS_FOR_EACH (line, &lines) {
        const char *value = *line + 1, *letter = strchr(letters, **line);
        if (letter)
            PMS_TRY(pms_vector_push(lists[letter - letters], value));
        else if (**line == 'o')
            instructions->report = value;
        else if (**line == 'f' && *value >= '0' && *value <= '0' + PMS_PRINT_JSON)
            instructions->format = *value - '0';
    }
    return NULL;
}

void pms_instructions_release(struct pms_instructions *instructions)
{
    pms_vector_release(&instructions->events);
    pms_vector_release(&instructions->metrics);
    pms_vector_release(&instructions->definitions);
    pms_vector_release(&instructions->tables);
    pms_arena_release(&instructions->arena);
}

/* The program may have closed the inherited descriptor, or lost the right to go through /proc. */
static int open_report(const char *instruction)
{
    char *rest, path[64];
    long process = strtol(instruction, &rest, 10), fd = strtol(rest, &rest, 10);
    struct stat status;
    if (fstat((int)fd, &status) == 0 && status.st_ino == strtoull(rest, NULL, 10))
        return fcntl((int)fd, F_DUPFD_CLOEXEC, 0);
    snprintf(path, sizeof(path), "/proc/%ld/fd/%ld", process, fd);
    return open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
}

/* One write, so that the reports of several processes do not mix. */
struct pms_error *pms_instructions_answer(const struct pms_instructions *instructions,
                                          const struct pms_text *report)
{
    PMS_TRY(pms_text_check(report));
    PMS_CLOSED int fd = open_report(instructions->report);
    return pms_fd_write(fd, "the report", report->bytes, report->length);
}

static void add_lines(struct pms_text *text, char letter, const struct pms_strings *values)
{
    PMS_FOR_EACH (value, values) {
        pms_text_char(text, letter);
        for (const char *at = *value; *at; at++)
            pms_text_char(text, *at == '\n' ? ' ' : *at);
        pms_text_char(text, '\n');
    }
}

struct pms_error *pms_instructions_give(const struct pms_instructions *instructions, int *report_fd,
                                        struct pms_text *variable)
{
    pms_text_add(variable, PMS_REGIONS_VARIABLE "=");
    add_lines(variable, 'e', &instructions->events);
    add_lines(variable, 'M', &instructions->metrics);
    add_lines(variable, 'm', &instructions->definitions);
    PMS_FOR_EACH (table, &instructions->tables) {
        /* The program may change its folder. */
        PMS_FREED char *path = realpath(*table, NULL);
        if (!path)
            return pms_error_system(errno, "cannot find %s", *table);
        pms_text_printf(variable, "t%s\n", path);
    }
    struct stat report;
    *report_fd = memfd_create("regions", 0);
    if (*report_fd < 0 || fstat(*report_fd, &report) != 0 ||
        fcntl(*report_fd, F_SETFL, O_APPEND) != 0)
        return pms_error_system(errno, "cannot make room for the report");
    pms_text_printf(variable, "f%d\no%d %d %llu", instructions->format, getpid(), *report_fd,
                    (unsigned long long)report.st_ino);
    pms_text_string(variable);
    return pms_text_check(variable);
}

/* Each process has written a document on a line. The first takes in the regions of the others. */
static struct pms_error *join_documents(char *lines, struct pms_text *out)
{
    PMS_OWNED(json_object_put) struct json_object *joined = NULL;
    while (lines && *lines) {
        PMS_OWNED(json_object_put)
        struct json_object *document = json_tokener_parse(strsep(&lines, "\n"));
        struct json_object *regions = json_object_object_get(document, "regions");
        if (!json_object_is_type(regions, json_type_array))
            return pms_error_new(PMS_ERROR_INVALID, "a process has left a damaged report");
        if (!joined) {
            joined = PMS_TAKE(document);
            continue;
        }
        struct json_object *mistake = json_object_object_get(document, "mistake");
        int failed =
            mistake ? json_object_object_add(joined, "mistake", json_object_get(mistake)) : 0;
        for (size_t i = 0; !failed && i < json_object_array_length(regions); i++)
            failed = json_object_array_add(json_object_object_get(joined, "regions"),
                                           json_object_get(json_object_array_get_idx(regions, i)));
        if (failed)
            return pms_error_no_memory();
    }
    pms_text_printf(
        out, "%s\n",
        PMS_NEED(json_object_to_json_string_ext(joined, JSON_C_TO_STRING_NOSLASHESCAPE)));
    return NULL;
}

static void join_tables(char *lines, bool one_header, struct pms_text *out)
{
    for (const char *header = lines; lines && *lines;) {
        const char *line = strsep(&lines, "\n");
        if (!one_header || line == header || !pms_equal(line, header))
            pms_text_printf(out, "%s\n", line);
    }
}

struct pms_error *pms_reports_collect(int report_fd, enum pms_print_format format,
                                      struct pms_text *out)
{
    PMS_SCOPED(pms_text_release) struct pms_text reports = {0};
    lseek(report_fd, 0, SEEK_SET);
    PMS_TRY(pms_fd_read(report_fd, "the report", LARGEST_REPORT, &reports));
    if (reports.length && format == PMS_PRINT_JSON)
        PMS_TRY(join_documents(reports.bytes, out));
    else
        join_tables(reports.bytes, format == PMS_PRINT_CSV, out);
    return pms_text_check(out);
}
