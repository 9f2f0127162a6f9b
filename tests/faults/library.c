/* usage: faulty-library meter|regions|session      Uses the public interface, and nothing else. */
#include <pmuscope.h>

#include "base/error.h"

#define EVENTS "page-faults,task-clock"

PMS_DEFINE_OWNED(struct pms_meter, pms_meter_close)
PMS_DEFINE_OWNED(struct pms_regions, pms_regions_close)
PMS_DEFINE_OWNED(struct pms_context, pms_context_free)
PMS_DEFINE_OWNED(struct pms_request, pms_request_free)
PMS_DEFINE_OWNED(struct pms_session, pms_session_free)

static struct pms_error *use_meter(void)
{
    PMS_OWNED(pms_meter_close) struct pms_meter *meter = NULL;
    PMS_TRY(pms_meter_open(EVENTS, &meter));
    pms_meter_start(meter);
    pms_meter_stop(meter);
    return pms_meter_print(meter, PMS_PRINT_TEXT, stdout);
}

static struct pms_error *use_regions(void)
{
    PMS_OWNED(pms_regions_close) struct pms_regions *regions = NULL;
    PMS_TRY(pms_regions_open(EVENTS, &regions));
    pms_region_begin(regions, "outer");
    pms_region_begin(regions, "inner");
    pms_region_end(regions, "inner");
    pms_region_end(regions, "outer");
    return pms_regions_print(regions, PMS_PRINT_TEXT, stdout);
}

static struct pms_error *use_session(void)
{
    PMS_OWNED(pms_context_free) struct pms_context *context = NULL;
    PMS_OWNED(pms_request_free) struct pms_request *request = NULL;
    PMS_OWNED(pms_session_free) struct pms_session *session = NULL;
    const struct pms_result *result;
    PMS_TRY(pms_context_open(NULL, &context));
    PMS_TRY(pms_request_new(context, &request));
    PMS_TRY(pms_request_add_events(request, EVENTS));
    PMS_TRY(pms_session_open(request, &(struct pms_target){sizeof(struct pms_target)}, &session));
    PMS_TRY(pms_session_start(session));
    PMS_TRY(pms_session_read_interval(session, &result));
    const struct pms_count *count;
    for (size_t i = 0; (count = pms_result_count(result, i)); i++)
        printf("%s %s\n", count->event, count->status == PMS_COUNTED ? "counted" : count->reason);
    return NULL;
}

int main(int argc, char **argv)
{
    const char *part = argv[argc - 1];
    PMS_OWNED(pms_error_free)
    struct pms_error *error = pms_equal(part, "meter")     ? use_meter()
                              : pms_equal(part, "regions") ? use_regions()
                                                           : use_session();
    if (error)
        fprintf(stderr, "%s\n", pms_error_message(error));
    return error != NULL;
}
