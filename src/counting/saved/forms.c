/* Tells the forms of saved counts apart. A file may hold several, and a program's own output. */
#include "counting/saved/separated.h"
#include "counting/saved/text.h"

struct guess {
    enum pms_saved_evidence evidence;
    enum pms_saved_form form;
    const char *separator;
};

static enum pms_saved_evidence weigh_json(const char *line)
{
    const char *start = line + strspn(line, "[ \t");
    if (strstr(line, "\"counter-value\"") ||
        (pms_starts_with(start, "{\"version\"") && strstr(start, "\"counts\"")))
        return PMS_EVIDENCE_SURE;
    return *start == '{' ? PMS_EVIDENCE_WEAK : PMS_EVIDENCE_NONE;
}

static void offer(struct guess *best, struct guess guess)
{
    if (guess.evidence > best->evidence)
        *best = guess;
}

/* Replaces `best` if the current line shows a form more surely. Spoils saved->line. */
static struct pms_error *weigh_line(struct pms_saved *saved, struct guess *best)
{
    struct guess json = {PMS_EVIDENCE_NONE, PMS_SAVED_JSON}, text = {.form = PMS_SAVED_TEXT},
                 separated = {.form = PMS_SAVED_SEPARATED};
    PMS_TRY(pms_saved_retake_line(saved));
    json.evidence = weigh_json(saved->line.bytes);
    offer(best, json);
    if (json.evidence != PMS_EVIDENCE_NONE)
        return NULL;
    separated.separator = pms_saved_table_separator(saved->line.bytes);
    if (separated.separator) {
        offer(best, (struct guess){PMS_EVIDENCE_SURE, PMS_SAVED_TABLE, separated.separator});
        return NULL;
    }
    PMS_TRY(pms_saved_weigh_text(saved, &text.evidence));
    offer(best, text);
    if (best->evidence == PMS_EVIDENCE_SURE)
        return NULL;
    PMS_TRY(pms_saved_weigh_separated(saved, &separated.evidence, &separated.separator));
    offer(best, separated);
    return NULL;
}

struct pms_error *pms_saved_recognise(struct pms_saved *saved)
{
    size_t start = saved->at;
    struct guess best = {PMS_EVIDENCE_NONE};
    while (best.evidence != PMS_EVIDENCE_SURE && pms_saved_skip_line(saved))
        PMS_TRY(weigh_line(saved, &best));
    saved->at = start;
    saved->form = best.form;
    saved->separator = best.separator;
    /* Nothing but bare rows: they need not be aligned. */
    if (best.evidence == PMS_EVIDENCE_WEAK)
        saved->text.spacing = PMS_SPACING_NARROW;
    return NULL;
}

struct pms_error *pms_saved_form_changes(struct pms_saved *saved, bool *changes)
{
    struct guess best = {PMS_EVIDENCE_WEAK, saved->form, saved->separator};
    PMS_TRY(weigh_line(saved, &best));
    bool is_cut = best.form == PMS_SAVED_SEPARATED || best.form == PMS_SAVED_TABLE;
    *changes = best.form != saved->form || (is_cut && !pms_equal(best.separator, saved->separator));
    if (*changes) {
        saved->form = best.form;
        saved->separator = best.separator;
        saved->at = saved->line_start;
    }
    return NULL;
}
