/*
 * Wall time in brief: how it splits into states, the functions that run and that wait the most, and
 * who ends the waits for locks. The stream needs its waits.
 */
#pragma once

#include "base/intern.h"
#include "render/json.h"
#include "render/sink.h"
#include "views/wall/own_code.h"
#include "views/wall/own_inlined.h"

/* A function of the stream; or where that is PMS_UNKNOWN_ID, any code of the object. */
struct pms_wall_function {
    uint32_t function, dso;
    uint32_t inlined; /* in place of those, a name of `own_inlined` plus one */
};

/* Waits that the program's own function does not explain. */
enum pms_wall_cause { PMS_WAITS_BY_ITSELF, PMS_WAITS_FOR_GIL, PMS_WAITS_IN_OPENMP };

/* What makes a row. The members that do not apply to its table are 0. */
struct pms_wall_key {
    uint32_t state;
    struct pms_wall_function function, caller;
    uint32_t waker_comm, waker_stack;
    uint32_t cause;
};

struct pms_wall_row {
    struct pms_wall_key key;
    uint64_t time, count;
    PMS_VECTOR(int32_t) wakers; /* their thread ids */
};

struct pms_wall_table {
    PMS_VECTOR(struct pms_wall_row) rows; /* once finished, the longest first */
    struct pms_intern keys;
};

struct pms_wall_thread {
    uint64_t worked, idled;
};

/* The running time of the threads that have one name. */
struct pms_wall_name {
    uint32_t comm;
    uint64_t ran;
    bool is_program; /* a process has it, and not only a thread */
};

struct pms_wall_summary {
    struct pms_stream *stream;
    uint64_t by_state[PMS_STATE_COUNT], total; /* without the idle threads */
    uint64_t idle_time, rest_of_workers;       /* the second is part of the first */
    size_t threads, idle_threads;
    struct pms_wall_table running, waiting, wakers, idle;
    PMS_VECTOR(struct pms_wall_name) names; /* once finished, the longest first */

    struct pms_own_code own_code;
    struct pms_own_inlined own_inlined;
    PMS_VECTOR(struct pms_wall_thread) by_thread;
    struct pms_map known_wakers;
    struct pms_intern generated_names;
    PMS_VECTOR(struct pms_wall_function) first_so_named;
};

/* The stream must outlive the summary. */
PMS_MUST_USE struct pms_error *pms_wall_summary_new(struct pms_stream *stream,
                                                    struct pms_wall_summary **summary);
void pms_wall_summary_free(struct pms_wall_summary *summary);
PMS_DEFINE_OWNED(struct pms_wall_summary, pms_wall_summary_free)

PMS_MUST_USE struct pms_error *pms_wall_summary_add(struct pms_wall_summary *summary,
                                                    const struct pms_sample *sample);
void pms_wall_summary_finish(struct pms_wall_summary *summary);

/* Appends up to two of the program's own functions that were inlined at a return address. */
PMS_MUST_USE struct pms_error *pms_wall_add_inlined(struct pms_wall_summary *summary,
                                                    uint32_t location,
                                                    struct pms_wall_function *functions,
                                                    size_t *count);

/* summary_print.c. Each part ends with an empty line, or is left out where it would be empty. */
PMS_MUST_USE struct pms_error *pms_wall_print_states(const struct pms_wall_summary *summary,
                                                     struct pms_sink *sink);
PMS_MUST_USE struct pms_error *pms_wall_print_functions(const struct pms_wall_summary *summary,
                                                        size_t most_rows, struct pms_sink *sink);
PMS_MUST_USE struct pms_error *pms_wall_print_wakers(const struct pms_wall_summary *summary,
                                                     size_t most_rows, struct pms_sink *sink);

/* Adds the members "states", "idle_threads" and "wakers" to an open document. */
void pms_wall_summary_json(const struct pms_wall_summary *summary, struct pms_json *json);
