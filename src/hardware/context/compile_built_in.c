/*
 * usage: compile-built-in FOLDER INDEX DEPFILE
 * Runs during the build. Any mistake in the built-in tables fails it.
 */
#include <stdio.h>

#include "hardware/tables/draft.h"
#include "render/sink.h"

static void add_dependency(struct pms_text *rule, const char *path)
{
    pms_text_char(rule, ' ');
    for (; *path; path++) {
        if (*path == ' ' || *path == '#')
            pms_text_char(rule, '\\');
        pms_text_char(rule, *path);
    }
}

/* Folders are listed too, since a new file changes the time of its folder. */
static struct pms_error *list_dependencies(struct pms_text *rule, const char *path)
{
    add_dependency(rule, path);
    PMS_SCOPED(pms_arena_release) struct pms_arena arena = {0};
    PMS_SCOPED(pms_vector_release) struct pms_strings names = {0};
    PMS_TRY(pms_error_ignore(pms_folder_list(&arena, AT_FDCWD, path, &names), PMS_ERROR_NOT_FOUND));
    PMS_FOR_EACH (name, &names)
        PMS_TRY(list_dependencies(rule, PMS_NEED(pms_arena_printf(&arena, "%s/%s", path, *name))));
    return NULL;
}

static struct pms_error *refuse_mistakes(const struct pms_draft *draft)
{
    PMS_SCOPED(pms_text_release) struct pms_text report = {0};
    PMS_FOR_EACH (problem, &draft->problems) {
        pms_text_char(&report, '\n');
        pms_problem_format(draft, problem, &report);
    }
    return draft->problems.count ? pms_error_new(PMS_ERROR_INVALID, "bad built-in tables:%s",
                                                 pms_text_string(&report))
                                 : NULL;
}

static struct pms_error *compile(const char *folder, const char *index_path, const char *rule_path)
{
    PMS_SCOPED(pms_sources_release) struct pms_sources sources = {0};
    PMS_TRY(pms_sources_gather(&sources, folder, ""));
    PMS_SCOPED(pms_draft_release) struct pms_draft draft = {&sources, .thorough = true};
    PMS_TRY(pms_draft_read(&draft));
    PMS_TRY(refuse_mistakes(&draft));

    PMS_SCOPED(pms_sink_release) struct pms_sink rule = {0};
    PMS_TRY(pms_sink_open(&rule, rule_path, PMS_SINK_REPLACE, -1));
    pms_text_printf(&rule.text, "%s:", index_path);
    PMS_TRY(list_dependencies(&rule.text, folder));
    pms_text_char(&rule.text, '\n');
    PMS_TRY(pms_sink_close(&rule));

    PMS_SCOPED(pms_sink_release) struct pms_sink index = {0};
    PMS_TRY(pms_sink_open(&index, index_path, PMS_SINK_REPLACE, -1));
    PMS_TRY(pms_draft_compile(&draft, &index.text));
    return pms_sink_close(&index);
}

int main(int argc, char **argv)
{
    PMS_OWNED(pms_error_free)
    struct pms_error *error =
        argc == 4 ? compile(argv[1], argv[2], argv[3])
                  : pms_error_new(PMS_ERROR_INVALID, "expected FOLDER INDEX DEPFILE");
    if (error)
        fprintf(stderr, "%s: %s\n", argv[0], pms_error_message(error));
    return error != NULL;
}
