#include "cli/stat/watch.h"

#include <poll.h>

#include "base/clock.h"
#include "cli/messages.h"

#define NEVER UINT64_MAX

/* How long a command may take over Ctrl-C before the user is told why nothing is printed yet. */
#define GRACE (500 * PMS_MILLISECOND)
/* How often attached tasks are checked for having ended. */
#define LIVENESS_PERIOD (20 * PMS_MILLISECOND)
/* The resolution of --html without -I. */
#define CHART_PERIOD (100 * PMS_MILLISECOND)

/* Moments on the monotonic clock. Ticks are multiples of the period, so that they never drift. */
struct schedule {
    uint64_t origin, period;
    uint64_t start, tick, check, remind, end;
    uint64_t ticks;
    bool over;
};

struct pms_error *stat_watch_prepare(struct stat_watch *watch, const struct stat_settings *settings,
                                     struct cli_display *display)
{
    watch->settings = settings;
    watch->display = display;
    if (settings->control)
        PMS_TRY(stat_control_open(&watch->control, settings->control));
    return cli_signals_open(&watch->signals);
}

static struct schedule make_schedule(const struct stat_settings *settings)
{
    uint64_t now = pms_now();
    uint64_t origin = now + (uint64_t)PMS_MAX(settings->delay_ms, 0) * PMS_MILLISECOND;
    uint64_t period = settings->interval_ms * PMS_MILLISECOND;
    if (!period && settings->display.html && !settings->session.by_pass)
        period = CHART_PERIOD;
    bool attached = settings->target.processes || settings->target.threads;
    return (struct schedule){
        .origin = origin,
        .period = period,
        .start = settings->delay_ms > 0 ? origin : NEVER,
        .tick = period ? origin + period : NEVER,
        .check = attached && !settings->command ? now + LIVENESS_PERIOD : NEVER,
        .remind = NEVER,
        .end = settings->timeout_ms ? origin + settings->timeout_ms * PMS_MILLISECOND : NEVER,
    };
}

static pid_t running_child(const struct stat_watch *watch)
{
    return watch->workload.started && !watch->workload.ended ? watch->workload.pid : 0;
}

static struct pms_error *show_interval(struct stat_watch *watch, const struct schedule *schedule)
{
    const struct pms_result *counted;
    uint64_t now = pms_now();
    PMS_TRY(pms_session_read_interval(watch->session, &counted));
    /* The session's own time stands still while --control has counting switched off. */
    struct pms_result interval = *counted;
    interval.time = (double)(now - PMS_MIN(now, schedule->origin)) / PMS_SECOND;
    return cli_display_interval(watch->display, &interval);
}

static struct pms_error *keep_schedule(struct stat_watch *watch, struct schedule *schedule)
{
    uint64_t now = pms_now();
    if (now >= schedule->start) {
        schedule->start = NEVER;
        PMS_TRY(pms_session_start(watch->session));
    }
    if (now >= schedule->check) {
        schedule->check = now + LIVENESS_PERIOD;
        schedule->over |= !pms_watched_alive(pms_session_watched(watch->session));
    }
    if (now >= schedule->remind && !schedule->over) {
        schedule->remind = NEVER;
        cli_note("still counting until %s ends; Ctrl-C again prints now", watch->workload.name);
    }
    schedule->over |= now >= schedule->end;
    if (now < schedule->tick || schedule->over)
        return NULL;
    /* The last interval is printed after the counters have stopped. */
    schedule->over = ++schedule->ticks == watch->settings->interval_count;
    schedule->tick += ((now - schedule->tick) / schedule->period + 1) * schedule->period;
    return schedule->over ? NULL : show_interval(watch, schedule);
}

static struct pms_error *wait_for_news(struct stat_watch *watch, struct schedule *schedule)
{
    uint64_t next = PMS_MIN(schedule->start, schedule->tick), now = pms_now();
    next = PMS_MIN(next, PMS_MIN(schedule->check, schedule->end));
    next = PMS_MIN(next, schedule->remind);
    uint64_t wait = next - PMS_MIN(next, now);
    struct timespec timeout = {(time_t)(wait / PMS_SECOND), (long)(wait % PMS_SECOND)};
    struct pollfd polled[] = {{watch->signals.fd, POLLIN, 0},
                              {watch->control.open ? watch->control.fd : -1, POLLIN, 0}};
    ppoll(polled, PMS_LENGTH(polled), next == NEVER ? NULL : &timeout, NULL);
    if (polled[1].revents)
        PMS_TRY(stat_control_serve(&watch->control, watch->session, &schedule->over));
    if (!polled[0].revents)
        return NULL;
    if (cli_signals_take(&watch->signals, running_child(watch))) {
        /* A command that shuts down gracefully is counted to its end. */
        schedule->over |= watch->interrupted || !running_child(watch);
        schedule->remind = pms_now() + GRACE;
        watch->interrupted = true;
    }
    if (running_child(watch))
        schedule->over |= pms_workload_wait(&watch->workload, false);
    return NULL;
}

static struct pms_error *count_until_over(struct stat_watch *watch, struct schedule *schedule)
{
    if (!watch->settings->delay_ms)
        PMS_TRY(pms_session_start(watch->session));
    if (watch->settings->command)
        PMS_TRY(pms_workload_start(&watch->workload));
    while (!schedule->over) {
        PMS_TRY(wait_for_news(watch, schedule));
        PMS_TRY(keep_schedule(watch, schedule));
    }
    if (watch->workload.ended && !watch->settings->delay_ms && !watch->settings->control)
        pms_session_set_usage(watch->session, watch->workload.usage);
    return pms_session_stop(watch->session);
}

struct pms_error *stat_watch_run(struct stat_watch *watch)
{
    struct schedule schedule = make_schedule(watch->settings);
    watch->terminated = false;
    struct pms_error *error = count_until_over(watch, &schedule);
    if (running_child(watch) && !watch->interrupted) {
        kill(watch->workload.pid, SIGTERM);
        watch->terminated = true;
    }
    return error || !schedule.period ? error : show_interval(watch, &schedule);
}

void stat_watch_finish(struct stat_watch *watch)
{
    while (running_child(watch) && !pms_workload_wait(&watch->workload, false)) {
        poll(&(struct pollfd){watch->signals.fd, POLLIN, 0}, 1, -1);
        watch->interrupted |= cli_signals_take(&watch->signals, watch->workload.pid);
    }
}

int stat_watch_status(const struct stat_watch *watch)
{
    return watch->terminated && watch->workload.signal == SIGTERM ? 0 : watch->workload.status;
}

void stat_watch_release(struct stat_watch *watch)
{
    pms_workload_release(&watch->workload);
    pms_session_free(watch->session);
    stat_control_release(&watch->control);
    cli_signals_release(&watch->signals);
}
