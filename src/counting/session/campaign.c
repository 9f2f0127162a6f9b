#include "counting/session/campaign.h"

#include <limits.h>
#include <stdio.h>

static struct pms_error *open_session(struct pms_campaign *campaign, pid_t child)
{
    struct pms_target target = campaign->target;
    struct pms_session_options options = campaign->options;
    /* Each of several runs has another id, and their rows must match. */
    char label[NAME_MAX];
    snprintf(label, sizeof(label), campaign->repeats > 1 ? "%s" : "%s-%d",
             campaign->command ? basename(campaign->command[0]) : "", child);
    options.child_label = label;
    target.child = child;
    pms_session_free(PMS_TAKE(campaign->session));
    return pms_session_open_with(campaign->request, &target, &options, &campaign->session);
}

static struct pms_error *count_pass(struct pms_campaign *campaign, size_t pass)
{
    if (campaign->command)
        PMS_TRY(
            pms_runner_prepare(campaign->runner, (struct pms_workload_options){campaign->command}));
    pid_t child = campaign->runner->workload.pid;
    PMS_TRY(pass ? pms_session_next_pass(campaign->session, child) : open_session(campaign, child));
    return campaign->count(campaign->caller, campaign->session);
}

static struct pms_error *count_passes(struct pms_campaign *campaign, bool *whole)
{
    size_t done = 0, passes;
    do {
        PMS_TRY(count_pass(campaign, done));
        passes = campaign->options.by_pass ? campaign->request->plan.passes : 1;
    } while (++done < passes && !campaign->runner->stop_signal);
    *whole = done >= passes;
    return NULL;
}

struct pms_error *pms_campaign_count(struct pms_campaign *campaign,
                                     const struct pms_result **result)
{
    const struct pms_runner *runner = campaign->runner;
    uint64_t done = 0;
    bool whole = true;
    for (; done < campaign->repeats && !runner->stop_signal; done++) {
        PMS_TRY(count_passes(campaign, &whole));
        /* A run that was cut short would spoil the mean of the whole ones. */
        if (done && runner->stop_signal)
            break;
        PMS_TRY(pms_session_read(campaign->session, result));
        if (campaign->repeats > 1)
            PMS_TRY(pms_repeat_add(&campaign->repeat, *result));
    }
    campaign->unfinished = done < campaign->repeats || !whole;
    if (campaign->repeats == 1)
        return NULL;
    *result = &campaign->repeat.total;
    return pms_repeat_finish(&campaign->repeat);
}

void pms_campaign_release(struct pms_campaign *campaign)
{
    pms_session_free(PMS_TAKE(campaign->session));
    pms_repeat_release(&campaign->repeat);
}
