/* `pmuscope serve`: the command line, and the loop that ties the exporter to its clock and clients.
 */
#include <signal.h>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/context.h"
#include "cli/messages.h"
#include "cli/signals.h"
#include "cli/target.h"
#include "cli/wanted.h"
#include "counting/serve/exporter.h"
#include "counting/serve/http.h"

enum { LONGEST_WINDOW_MS = 24 * 3600 * 1000, LONGEST_CPU_LIST = 1 << 20 };

struct service {
    struct cli_context machine;
    struct cli_wanted wanted;
    const char *listen;
    uint64_t window_ms;
    struct pms_exporter exporter;

    struct pms_context *context;
    struct pms_text online_cpus;
    struct event_base *loop;
    PMS_VECTOR(struct event *) events;
    struct pms_http *http;
    struct pms_error *failure;
};

#define FIELD(name) offsetof(struct service, name)

static const struct cli_option options[] = {
    {0, "listen", "HOST:PORT", cli_set_string, FIELD(listen),
     "where to listen; 127.0.0.1:9745 by default, and 0.0.0.0:9745 for every interface"},
    {'I', "window", "MS", cli_set_positive, FIELD(window_ms),
     "compute metrics and coverage over this long; 10000 by default"},
    {0, "no-merge", NULL, cli_set_true, FIELD(exporter.options.split_pmus),
     "expose each PMU instance and each core type apart"},
    {0},
};

static const struct cli_syntax syntax = {
    .name = "serve",
    .usage = "[OPTIONS]",
    .description = "Counts the whole machine, or the chosen target, and exposes the counts and "
                   "metrics to Prometheus at /metrics.",
    .groups = (const struct cli_option_group[]){{options, 0},
                                                {cli_event_options, FIELD(wanted)},
                                                {cli_metric_options, FIELD(wanted)},
                                                {cli_task_options, FIELD(exporter.target)},
                                                {cli_cpu_options, FIELD(exporter.target)},
                                                {cli_cgroup_options, FIELD(exporter.target)},
                                                {cli_scope_options, FIELD(exporter.target)},
                                                {cli_tables_options, FIELD(machine)},
                                                {cli_die_map_options, FIELD(machine)},
                                                {0}},
};

static void stop_counting(struct service *service)
{
    pms_exporter_release(&service->exporter);
    pms_request_free(PMS_TAKE(service->exporter.request));
    pms_context_free(PMS_TAKE(service->context));
}

/* A CPU that goes offline loses its counters for good, so a change starts everything afresh. */
static struct pms_error *follow_cpus(struct service *service)
{
    PMS_SCOPED(pms_text_release) struct pms_text online = {0};
    PMS_TRY(pms_error_ignore(
        pms_file_read(AT_FDCWD, "/sys/devices/system/cpu/online", LONGEST_CPU_LIST, &online),
        PMS_ERROR_NOT_FOUND));
    if (service->context && !pms_exporter_lost_cpu(&service->exporter) &&
        pms_equal(pms_text_string(&online), pms_text_string(&service->online_cpus)))
        return NULL;
    if (service->context)
        cli_note("the online CPUs have changed, so the counters start again from 0");
    service->online_cpus.length = 0;
    pms_text_add(&service->online_cpus, pms_text_string(&online));
    stop_counting(service);
    PMS_TRY(cli_context_open(&service->machine, &service->context));
    PMS_TRY(cli_wanted_request(&service->wanted, service->context, &service->exporter.request));
    PMS_TRY(pms_request_add_defaults(service->exporter.request,
                                     cli_wanted_is_empty(&service->wanted), 0));
    return pms_exporter_start(&service->exporter);
}

static void stop_on(struct service *service, struct pms_error *failure)
{
    if (!failure)
        return;
    pms_error_free(service->failure);
    service->failure = failure;
    event_base_loopbreak(service->loop);
}

#define CALLBACK(name)                                                                             \
    static void name(__attribute__((unused)) int fd, __attribute__((unused)) short what,           \
                     void *service)

CALLBACK(on_second)
{
    struct pms_exporter *exporter = &((struct service *)service)->exporter;
    struct pms_error *error = follow_cpus(service);
    error = error ? error : pms_exporter_check_target(exporter);
    stop_on(service, error ? error : pms_exporter_follow_cgroups(exporter));
}

CALLBACK(on_window)
{
    stop_on(service, pms_exporter_end_window(&((struct service *)service)->exporter));
}

CALLBACK(on_signal)
{
    event_base_loopbreak(((struct service *)service)->loop);
}

static struct pms_error *scrape(void *exporter, struct pms_text *out)
{
    return pms_exporter_scrape(exporter, out);
}

/* On a signal, or with `number` -1 every `milliseconds`. */
static struct pms_error *call_on(struct service *service, int number, uint64_t milliseconds,
                                 event_callback_fn callback)
{
    PMS_TRY(pms_vector_reserve(&service->events, 1));
    struct event *event = PMS_NEED(event_new(
        service->loop, number, EV_PERSIST | (number < 0 ? 0 : EV_SIGNAL), callback, service));
    service->events.items[service->events.count++] = event;
    struct timeval period = {(time_t)(milliseconds / 1000),
                             (suseconds_t)(milliseconds % 1000 * 1000)};
    return event_add(event, number < 0 ? &period : NULL) == 0 ? NULL : pms_error_no_memory();
}

static struct pms_error *run(struct service *service)
{
    signal(SIGPIPE, SIG_IGN);
    cli_raise_file_limit();
    PMS_TRY(follow_cpus(service));
    service->loop = PMS_NEED(event_base_new());
    PMS_TRY(
        pms_http_open(service->loop, service->listen, scrape, &service->exporter, &service->http));
    PMS_TRY(call_on(service, -1, 1000, on_second));
    PMS_TRY(call_on(service, -1, service->window_ms, on_window));
    PMS_TRY(call_on(service, SIGINT, 0, on_signal));
    PMS_TRY(call_on(service, SIGTERM, 0, on_signal));
    PMS_SCOPED(pms_text_release) struct pms_text address = {0};
    pms_http_address(service->http, &address);
    PMS_TRY(pms_text_check(&address));
    cli_note("serving http://%s/metrics", pms_text_string(&address));
    if (event_base_dispatch(service->loop) < 0)
        return pms_error_new(PMS_ERROR_SYSTEM, "cannot wait for clients");
    return PMS_TAKE(service->failure);
}

static void release_service(struct service *service)
{
    pms_http_free(service->http);
    PMS_FOR_EACH (event, &service->events)
        event_free(*event);
    pms_vector_release(&service->events);
    if (service->loop) {
        /* Closed connections are freed by the loop. */
        event_base_loop(service->loop, EVLOOP_NONBLOCK);
        event_base_free(service->loop);
    }
    stop_counting(service);
    pms_text_release(&service->online_cpus);
    cli_wanted_release(&service->wanted);
    cli_context_release(&service->machine);
}

int serve_main(int argc, char **argv)
{
    PMS_SCOPED(release_service)
    struct service service = {.listen = "127.0.0.1:9745",
                              .window_ms = 10000,
                              .exporter.target.size = sizeof(struct pms_target)};
    int status = cli_parse(&syntax, argc, argv, &service, NULL);
    if (status != CLI_PROCEED)
        return status;
    if (service.window_ms > LONGEST_WINDOW_MS)
        return cli_misuse(&syntax, "the window can be a day at most");
    struct pms_target *target = &service.exporter.target;
    target->all_cpus |= !target->processes && !target->threads && !target->cpus;
    return cli_fail(run(&service));
}
