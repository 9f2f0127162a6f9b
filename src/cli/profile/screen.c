#include "cli/profile/screen.h"

#include "base/clock.h"
#include "render/terminal.h"
#include "sampling/stream/runtimes.h"
#include "views/annotate/annotation.h"

enum { FUNCTIONS_SHOWN = 5, WAKERS_SHOWN = 1, FUNCTIONS_TRIED = 3, FEWEST_SAMPLES_OF_A_LINE = 3 };
#define LEAST_SHARE_OF_A_LINE 0.01
#define RUNNING_TIME_TO_EXPECT_A_LINE (100 * PMS_MILLISECOND)

struct pms_error *profile_screen_read(struct profile_screen *screen, struct pms_stream *stream,
                                      const struct pms_profile_page_options *page)
{
    PMS_TRY(pms_wall_summary_new(stream, &screen->summary));
    PMS_TRY(pms_hits_new(stream, &screen->hits));
    PMS_TRY(pms_profile_page_new(stream, page, &screen->page));
    for (const struct pms_sample *sample;;) {
        PMS_TRY(pms_stream_next(stream, &sample));
        if (!sample)
            break;
        PMS_TRY(pms_wall_summary_add(screen->summary, sample));
        PMS_TRY(pms_profile_page_add(screen->page, sample));
        if (sample->state != PMS_STATE_RUNNING)
            continue;
        PMS_TRY(pms_map_put(&screen->processes, (uint32_t)sample->pid, 0));
        struct pms_sample timed = *sample;
        timed.period = sample->wall_ns;
        if (timed.period)
            PMS_TRY(pms_hits_add(screen->hits, &timed));
    }
    pms_wall_summary_finish(screen->summary);
    return NULL;
}

/*
 * Of the first functions that are not the kernel's; or NULL where none of them has lines. Where a
 * script runs the most, a line of its interpreter would not help.
 */
static struct pms_error *find_hottest(const struct profile_screen *screen,
                                      struct pms_annotation **hottest)
{
    struct pms_stream *stream = screen->summary->stream;
    const struct pms_stream_tables *tables = pms_stream_tables(stream);
    PMS_SCOPED(pms_vector_release) struct pms_hit_functions functions = {0};
    PMS_TRY(pms_hits_functions(screen->hits, &functions));
    uint64_t most = 0;
    size_t tried = 0;
    const struct pms_wall_table *running = &screen->summary->running;
    bool scripted =
        running->rows.count &&
        pms_dso_is_generated(&tables->dsos.items[running->rows.items[0].key.function.dso]);
    PMS_FOR_EACH (each, &functions) {
        if (each->samples < FEWEST_SAMPLES_OF_A_LINE || tried == FUNCTIONS_TRIED)
            break;
        const struct pms_dso *dso =
            &tables->dsos.items[tables->functions.items[each->function].dso];
        if (dso->kernel || (scripted && !pms_dso_is_generated(dso)))
            continue;
        tried++;
        PMS_OWNED(pms_annotation_free) struct pms_annotation *annotation = NULL;
        PMS_TRY(pms_annotation_new(stream, screen->hits, each->function,
                                   &(struct pms_annotation_options){.no_assembly = true},
                                   &annotation));
        if (!annotation->lines.count ||
            annotation->lines.items[0].samples < FEWEST_SAMPLES_OF_A_LINE ||
            annotation->lines.items[0].tallies[0].period <= most)
            continue;
        most = annotation->lines.items[0].tallies[0].period;
        pms_annotation_free(*hottest);
        *hottest = PMS_TAKE(annotation);
    }
    return NULL;
}

static struct pms_error *print_hottest_line(const struct profile_screen *screen,
                                            struct pms_sink *sink)
{
    PMS_OWNED(pms_annotation_free) struct pms_annotation *hottest = NULL;
    PMS_TRY(find_hottest(screen, &hottest));
    const struct pms_annotated_line *line = hottest ? &hottest->lines.items[0] : NULL;
    double share =
        line ? (double)line->tallies[0].period / (double)pms_hits_total(screen->hits, 0).period : 0;
    if (share < LEAST_SHARE_OF_A_LINE) {
        if (screen->summary->by_state[PMS_STATE_RUNNING] >= RUNNING_TIME_TO_EXPECT_A_LINE)
            pms_sink_paragraph(sink,
                               line ? "No line of source stands out."
                                    : "The code that runs the most has no source lines to show.",
                               0);
        return NULL;
    }
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    pms_text_printf(&text, "Hottest line: %s:%u in ", basename(line->file), line->line);
    if (line->inlined)
        pms_text_printf(&text, "%s, inlined into ", line->inlined);
    pms_text_printf(&text, "%s, with ", hottest->name);
    pms_text_fixed(&text, 100 * share, 1);
    pms_text_add(&text, "% of the running time.");
    PMS_TRY(pms_text_check(&text));
    pms_sink_paragraph(sink, pms_text_string(&text), 0);
    const char *source = line->text + strspn(line->text, " \t");
    text.length = 0;
    pms_text_append(&text, source, strnlen(source, 2 * pms_sink_width(sink)));
    if (text.length)
        pms_sink_paragraph(sink, pms_text_string(&text), 4);
    return pms_text_check(&text);
}

struct pms_error *profile_screen_print(const struct profile_screen *screen, struct pms_sink *sink)
{
    PMS_TRY(pms_wall_print_states(screen->summary, sink));
    PMS_TRY(pms_wall_print_functions(screen->summary, FUNCTIONS_SHOWN, sink));
    PMS_TRY(pms_wall_print_wakers(screen->summary, WAKERS_SHOWN, sink));
    return print_hottest_line(screen, sink);
}

void profile_screen_release(struct profile_screen *screen)
{
    pms_profile_page_free(screen->page);
    pms_hits_free(screen->hits);
    pms_wall_summary_free(screen->summary);
    pms_map_release(&screen->processes);
}
