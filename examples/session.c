/*
 * Watches a process, this one by default, at intervals.
 * cc session.c $(pkg-config --cflags --libs pmuscope)
 */
#include <pmuscope.h>
#include <unistd.h>

static struct pms_error *print_intervals(struct pms_session *session)
{
    struct pms_error *error = pms_session_start(session);
    for (int tick = 1; tick <= 3 && !error; tick++) {
        const struct pms_result *result;
        const struct pms_count *count;
        usleep(50000);
        error = pms_session_read_interval(session, &result);
        for (size_t i = 0; !error && (count = pms_result_count(result, i)); i++) {
            if (count->status == PMS_COUNTED)
                printf("%d %s: %g %s\n", tick, count->event, count->value, count->unit);
            else
                printf("%d %s: %s\n", tick, count->event, count->reason);
        }
    }
    return error;
}

int main(int argc, char **argv)
{
    struct pms_target target = {.size = sizeof(target), .processes = argc > 1 ? argv[1] : NULL};
    struct pms_context *context = NULL;
    struct pms_request *request = NULL;
    struct pms_session *session = NULL;
    struct pms_error *error = pms_context_open(NULL, &context);
    error = error ? error : pms_request_new(context, &request);
    error = error ? error : pms_request_add_events(request, "task-clock,cycles");
    error = error ? error : pms_session_open(request, &target, &session);
    error = error ? error : print_intervals(session);
    if (error)
        fprintf(stderr, "%s\n", pms_error_message(error));
    pms_session_free(session);
    pms_request_free(request);
    pms_context_free(context);
    pms_error_free(error);
    return error != NULL;
}
