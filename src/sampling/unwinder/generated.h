/* The unwind tables of generated code, from the jitdump files that runtimes are writing. */
#pragma once

#include <pthread.h>

#include "sampling/symbols/jit_code.h"

#define PMS_MOST_FOLLOWED_DUMPS 64

struct pms_followed_dump {
    int pid, fd;
    struct pms_jit_dump dump;
    struct pms_jit_code code; /* from the first function with a table on */
};

/* A zeroed one is empty. Any thread may ask for rules; the other calls are for one, while none
 * asks. */
struct pms_followed_dumps {
    PMS_VECTOR(struct pms_followed_dump) list;
    pthread_mutex_t lock;
};

PMS_MUST_USE struct pms_error *pms_dumps_follow(struct pms_followed_dumps *dumps, int pid,
                                                const char *path);

/* Reads what has been written since. `*changed` is set if rules that were given may be out of date.
 */
PMS_MUST_USE struct pms_error *pms_dumps_catch_up(struct pms_followed_dumps *dumps, bool *changed);

PMS_MUST_USE struct pms_error *pms_dumps_rule(struct pms_followed_dumps *dumps, int pid,
                                              uint64_t address, bool in_call,
                                              const struct pms_frame_rule **rule);

void pms_dumps_release(struct pms_followed_dumps *dumps);
