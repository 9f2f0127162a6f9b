/*
 * A mark is an event that counts nothing and is inherited like any other. Whenever a task that
 * carries it gets a CPU, the kernel names the two. That is the only word of what a task inherited.
 */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/cpuset.h"
#include "base/map.h"
#include "base/vector.h"

struct pms_mark_ring {
    int cpu, fd;
    struct perf_event_mmap_page *control;
};

/* A zeroed set can be released. */
struct pms_marks {
    PMS_VECTOR(struct pms_mark_ring) rings;
    PMS_VECTOR(int) fds;       /* of each mark, one for each ring; -1 once it is removed */
    struct pms_map mark_of_id; /* by the kernel's id of each event */
    size_t page_size, data_size;
    bool overflowed; /* sightings may have been lost */
};

struct pms_sighting {
    pid_t process, task;
    size_t mark;
};

struct pms_sightings PMS_VECTOR_OF(struct pms_sighting);

PMS_MUST_USE struct pms_error *pms_marks_open(struct pms_marks *marks, struct pms_cpuset cpus);

/* Marks are numbered from 0. A task that has ended gets one that is never seen. */
PMS_MUST_USE struct pms_error *pms_marks_put(struct pms_marks *marks, pid_t task, size_t *mark);

/* Takes it off every task that carries it. */
void pms_marks_remove(struct pms_marks *marks, size_t mark);

/* Appends what was seen since the last call, of the marks that are still there. */
PMS_MUST_USE struct pms_error *pms_marks_read(struct pms_marks *marks, struct pms_sightings *seen);

void pms_marks_release(struct pms_marks *marks);

/*
 * An event that stays with the task, and runs while the task does. Returns a descriptor or a
 * negative errno. Without one, the kernel may swap the task's events with its child's copies.
 */
int pms_anchor_open(pid_t task);

/* In nanoseconds; UINT64_MAX for an anchor that could not be opened. */
uint64_t pms_anchor_time(int anchor);
