/* For tests that sample their own process. */
#pragma once

#include <time.h>

#include "check.h"
#include "sampling/record/recorder.h"

struct self_recording {
    struct pms_context *context;
    struct pms_selection selection;
    struct pms_target target;
    char tid[16];
    struct pms_recorder *recorder;
};

/* Samples the calling thread, and the tasks that it starts, by the clock. */
static inline void start_recording(struct self_recording *self, struct pms_sampling sampling,
                                   struct pms_recorder_options options)
{
    static const char *const command_line[] = {"test", NULL};
    assert_ok(pms_context_open(NULL, &self->context));
    self->selection = (struct pms_selection){{self->context}, sampling};
    assert_ok(pms_events_parse(&self->selection.events, "cpu-clock:u"));
    assert_ok(pms_selection_build(&self->selection));
    snprintf(self->tid, sizeof(self->tid), "%d", gettid());
    self->target = (struct pms_target){sizeof(self->target), .threads = self->tid};
    options.target = &self->target;
    options.command_line = command_line;
    options.no_cache = true;
    assert_ok(pms_recorder_open(&self->selection, &options, &self->recorder));
    assert_ok(pms_recorder_start(self->recorder));
    assert_ok(pms_recorder_publish(self->recorder));
}

static inline void step_recording(struct self_recording *self)
{
    bool deserted;
    assert_ok(pms_recorder_step(self->recorder, -1, 0, &deserted));
}

static inline void release_recording(struct self_recording *self)
{
    pms_recorder_free(self->recorder);
    pms_selection_release(&self->selection);
    pms_context_free(self->context);
}

/* Spends so much CPU time in the caller itself. */
static inline __attribute__((always_inline)) void spin(long milliseconds)
{
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (int i = 0; i < 200000; i++)
            __asm__ volatile("");
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 <
             milliseconds);
}
