#include "cli/profile/verdict.h"

#include "counting/session/session.h"
#include "sampling/symbols/optional.h"

static struct pms_error *start(struct profile_verdict *verdict, struct pms_context *context,
                               const struct pms_target *target)
{
    PMS_TRY(pms_request_new(context, &verdict->request));
    PMS_TRY(pms_request_add_topdown(verdict->request, 0, &verdict->topdown));
    const struct pms_session_options options = {.with_descendants = !target->no_inherit};
    PMS_TRY(pms_session_open_with(verdict->request, target, &options, &verdict->session));
    return pms_session_start(verdict->session);
}

struct pms_error *profile_verdict_start(struct profile_verdict *verdict,
                                        struct pms_context *context,
                                        const struct pms_target *target)
{
    const struct pms_pmus *cores;
    PMS_TRY(pms_machine_core_pmus(context->machine, &cores));
    if (!cores->count || cores->items[0]->absent)
        return NULL;
    struct pms_error *error = start(verdict, context, target);
    if (error)
        profile_verdict_release(verdict);
    return pms_unless_mishap(error);
}

struct pms_error *profile_verdict_print(struct profile_verdict *verdict, struct pms_sink *sink)
{
    const struct pms_result *result;
    if (!verdict->session)
        return NULL;
    PMS_TRY(pms_session_stop(verdict->session));
    PMS_TRY(pms_session_read(verdict->session, &result));
    return pms_topdown_print_verdict(verdict->topdown, result, sink);
}

void profile_verdict_release(struct profile_verdict *verdict)
{
    pms_session_free(PMS_TAKE(verdict->session));
    pms_topdown_free(PMS_TAKE(verdict->topdown));
    pms_request_free(PMS_TAKE(verdict->request));
}
