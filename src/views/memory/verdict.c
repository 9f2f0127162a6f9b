/*
 * False or true sharing. A thread loses the line whenever another writes to it. That is true
 * sharing if the thread uses what was written, and false sharing if it does not.
 */
#include "views/memory/line.h"

/* The smaller kind makes a line mixed from this share on. Below, it may be a start-up write. */
#define MIXED_SHARE 0.1

struct weights {
    double truly, falsely;
};

/* A locked load is part of a write. If no write was sampled at all, any access may be one. */
static uint64_t writes_in(struct pms_line_field_use use, bool writes_sampled)
{
    return writes_sampled ? PMS_MAX(use.stores, use.locked) : use.loads;
}

static void weigh_thread(const struct pms_thread_use *use, size_t fields, const uint64_t *writes,
                         bool writes_sampled, struct weights *weights)
{
    /* Others' writes to fields that it uses and does not; its accesses to those they write or not.
     */
    uint64_t used = 0, unused = 0, disturbed = 0, undisturbed = 0;
    for (size_t i = 0; i < fields; i++) {
        uint64_t accesses = use->fields[i].loads + use->fields[i].stores;
        uint64_t foreign = writes[i] - writes_in(use->fields[i], writes_sampled);
        *(accesses ? &used : &unused) += foreign;
        *(foreign ? &disturbed : &undisturbed) += accesses;
    }
    if (!used && !unused)
        return;
    /* It cannot miss more often than it accesses, nor than others write. */
    double misses = (double)PMS_MIN(disturbed + undisturbed, used + unused);
    double truly =
        pms_quotient(disturbed, disturbed + undisturbed) * pms_quotient(used, used + unused);
    weights->truly += misses * truly;
    weights->falsely += misses * (1 - truly);
}

enum pms_sharing_kind pms_line_judge(const struct pms_line *line)
{
    bool writes_sampled = line->accesses.of[PMS_STORES].samples || line->accesses.locked;
    uint64_t writes[PMS_LONGEST_LINE] = {0};
    struct pms_thread_use use;
    for (size_t next = 0; pms_line_next_thread(line, &next, &use);)
        for (size_t i = 0; i < line->fields.count; i++)
            writes[i] += writes_in(use.fields[i], writes_sampled);
    struct weights weights = {0};
    for (size_t next = 0; pms_line_next_thread(line, &next, &use);)
        weigh_thread(&use, line->fields.count, writes, writes_sampled, &weights);
    double least = MIXED_SHARE * (weights.truly + weights.falsely);
    if (least <= 0)
        return PMS_SHARING_UNKNOWN;
    if (weights.truly < least)
        return PMS_SHARING_FALSE;
    return weights.falsely < least ? PMS_SHARING_TRUE : PMS_SHARING_MIXED;
}

const char *pms_sharing_name(enum pms_sharing_kind verdict)
{
    static const char *const names[] = {
        [PMS_SHARING_FALSE] = "false", [PMS_SHARING_TRUE] = "true", [PMS_SHARING_MIXED] = "mixed"};
    return names[verdict];
}

void pms_sharing_advice(enum pms_sharing_kind verdict, unsigned line_size, struct pms_text *out)
{
    switch (verdict) {
    case PMS_SHARING_FALSE:
        pms_text_printf(out,
                        "Threads use different data that happens to share the line. Give what each "
                        "one writes a line of its own: pad or align it to %u bytes.",
                        line_size);
        break;
    case PMS_SHARING_TRUE:
        pms_text_add(out, "Threads write and read the same data, so padding will not help. Write "
                          "it less often: batch the updates, or keep a copy for each thread and "
                          "combine them.");
        break;
    case PMS_SHARING_MIXED:
        pms_text_printf(out,
                        "Threads share some of the data, and the rest suffers for lying beside it. "
                        "Move what several threads write to a %u-byte line of its own, then write "
                        "it less often.",
                        line_size);
        break;
    case PMS_SHARING_UNKNOWN:
        pms_text_add(out, "Only one thread was sampled here, so the other side is not known. "
                          "Record for longer, or all CPUs with -a.");
        break;
    }
}
