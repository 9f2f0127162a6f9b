/* A comparison for people to read: in a terminal, or as Markdown in a pull request. */
#include "counting/compare/print.h"
#include "counting/compare/wording.h"
#include "render/escape.h"

enum { NAME_WIDTH = 25, MEAN_WIDTH = 18, SPREAD_WIDTH = 9, CHANGE_WIDTH = 9, INTERVAL_WIDTH = 20 };

static void (*const word_cell[])(const struct pms_candidate_measure *, struct pms_text *) = {
    pms_word_spread,
    pms_word_change,
    pms_word_interval,
};

static void text_row(const struct pms_measure *measure, size_t candidate, struct pms_sink *sink)
{
    static const size_t widths[] = {SPREAD_WIDTH, CHANGE_WIDTH, INTERVAL_WIDTH};
    const struct pms_candidate_measure *reading = &measure->readings[candidate];
    struct pms_text *out = &sink->text;
    size_t start = out->length;
    if (candidate == 0)
        pms_escape_terminal_cut(out, measure->name, PMS_TEXT_WIDTH);
    if (pms_text_width(out, start) > NAME_WIDTH) {
        pms_text_char(out, '\n');
        start = out->length;
    }
    pms_text_align_left(out, start, NAME_WIDTH);
    pms_text_printf(out, "%3zu ", candidate + 1);

    PMS_SCOPED(pms_text_release) struct pms_text mean = {0};
    pms_word_mean(measure, reading, &mean);
    start = out->length;
    pms_escape_terminal(out, pms_text_string(&mean));
    out->failed |= mean.failed;
    pms_text_align_right(out, start, MEAN_WIDTH);
    for (size_t i = 0; i < PMS_LENGTH(word_cell); i++) {
        pms_text_char(out, ' ');
        start = out->length;
        word_cell[i](reading, out);
        pms_text_align_right(out, start, widths[i] - 1);
    }
    if (reading->verdict == PMS_VERDICT_BASELINE) {
        while (out->length && out->bytes[out->length - 1] == ' ')
            out->length--;
    } else {
        pms_text_add(out, "  ");
        pms_sink_style(sink, reading->verdict == PMS_VERDICT_WORSE    ? PMS_RED
                             : reading->verdict == PMS_VERDICT_BETTER ? PMS_GREEN
                                                                      : PMS_DIM);
        pms_text_add(out, pms_word_verdict(reading));
        pms_sink_style(sink, PMS_PLAIN);
    }
    pms_text_char(out, '\n');
}

static void text_paragraph(struct pms_text *out, const char *paragraph)
{
    pms_text_char(out, '\n');
    pms_escape_paragraph(out, paragraph, 0, PMS_TEXT_WIDTH);
}

static void add_runs(const struct pms_comparison *comparison, size_t candidate,
                     struct pms_text *out)
{
    size_t runs = pms_candidate_runs(comparison, candidate);
    pms_text_printf(out, " (%s%zu run%s)\n", candidate ? "" : "baseline, ", runs,
                    runs == 1 ? "" : "s");
}

/* A measure without any value gets a remark in place of rows. */
static void add_rows(const struct pms_comparison *comparison,
                     void (*add_row)(const struct pms_measure *, size_t, struct pms_sink *),
                     struct pms_sink *sink)
{
    PMS_FOR_EACH (measure, &comparison->measures)
        if (pms_measure_values(comparison, measure))
            for (size_t i = 0; i < comparison->candidates.count; i++)
                add_row(measure, i, sink);
}

void pms_comparison_text(const struct pms_comparison *comparison, struct pms_sink *sink)
{
    struct pms_text *out = &sink->text;
    for (size_t i = 0; i < comparison->candidates.count; i++) {
        pms_text_printf(out, "%zu: ", i + 1);
        pms_escape_terminal_cut(out, comparison->candidates.items[i], PMS_TEXT_WIDTH - 30);
        add_runs(comparison, i, out);
    }
    pms_sink_style(sink, PMS_BOLD);
    pms_text_printf(out, "\n%-*s%*s%*s%*s", NAME_WIDTH + 4, "measure", MEAN_WIDTH, "mean",
                    SPREAD_WIDTH, "stddev", CHANGE_WIDTH, "change");
    size_t start = out->length;
    pms_word_confidence(comparison, out);
    pms_text_align_right(out, start, INTERVAL_WIDTH);
    pms_sink_style(sink, PMS_PLAIN);
    pms_text_char(out, '\n');
    add_rows(comparison, text_row, sink);
    pms_word_remarks(comparison, out, text_paragraph);
}

static void markdown_row(const struct pms_measure *measure, size_t candidate, struct pms_sink *sink)
{
    const struct pms_candidate_measure *reading = &measure->readings[candidate];
    struct pms_text *out = &sink->text;
    pms_text_add(out, "| ");
    if (candidate == 0)
        pms_escape_markdown(out, measure->name);
    pms_text_printf(out, " | %zu | ", candidate + 1);
    PMS_SCOPED(pms_text_release) struct pms_text mean = {0};
    pms_word_mean(measure, reading, &mean);
    pms_escape_markdown(out, pms_text_string(&mean));
    out->failed |= mean.failed;
    for (size_t i = 0; i < PMS_LENGTH(word_cell); i++) {
        pms_text_add(out, " | ");
        word_cell[i](reading, out);
    }
    bool differs = reading->verdict == PMS_VERDICT_WORSE || reading->verdict == PMS_VERDICT_BETTER;
    const char *bold = differs ? "**" : "";
    pms_text_printf(out, " | %s%s%s |\n", bold, pms_word_verdict(reading), bold);
}

static void markdown_paragraph(struct pms_text *out, const char *paragraph)
{
    pms_text_char(out, '\n');
    pms_escape_markdown(out, paragraph);
    pms_text_char(out, '\n');
}

void pms_comparison_markdown(const struct pms_comparison *comparison, struct pms_sink *sink)
{
    struct pms_text *out = &sink->text;
    for (size_t i = 0; i < comparison->candidates.count; i++) {
        pms_text_printf(out, "%zu. ", i + 1);
        pms_escape_markdown(out, comparison->candidates.items[i]);
        add_runs(comparison, i, out);
    }
    pms_text_add(out, "\n| Measure | Run | Mean | Stddev | Change | ");
    pms_word_confidence(comparison, out);
    pms_text_add(out, " | Verdict |\n|---|---|---:|---:|---:|---:|---|\n");
    add_rows(comparison, markdown_row, sink);
    pms_word_remarks(comparison, out, markdown_paragraph);
}
