/* Tells the user how much of the wall time is estimated, or not explained. */
#pragma once

#include "sampling/stream/stream.h"
#include "sampling/stream/timesheet.h"

struct pms_wait_doubts {
    /* Nanoseconds, without idle threads: all waits, those with another's stack, those with none. */
    uint64_t waited, estimated, unplaced;
    bool missed_wakes, from_perf;
};

/* Takes each piece that is yielded. */
void pms_wait_doubts_count(struct pms_wait_doubts *doubts, const struct pms_time_piece *piece);

/* `period` is that of the ordinary samples, in nanoseconds; or 0. */
PMS_MUST_USE struct pms_error *pms_note_running(const struct pms_timesheet *sheet, uint64_t period,
                                                struct pms_arena *arena, struct pms_strings *notes);

PMS_MUST_USE struct pms_error *pms_note_waiting(const struct pms_timesheet *sheet,
                                                const struct pms_wait_doubts *doubts,
                                                const struct pms_stream_tables *tables,
                                                struct pms_arena *arena, struct pms_strings *notes);
