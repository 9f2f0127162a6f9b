#include "sampling/stream/wait_notes.h"

#include "base/clock.h"
#include "base/remedy.h"

#define NOTABLE_SHARE 0.01
#define FAST_PERIOD (PMS_MILLISECOND / 10)
#define NOTABLE_UNSEEN_SHARE 0.1
#define NOTABLE_UNSEEN_TIME (20 * PMS_MILLISECOND)

/* Waits for a CPU need no stack to be understood. */
void pms_wait_doubts_count(struct pms_wait_doubts *doubts, const struct pms_time_piece *piece)
{
    if (piece->idle || piece->place.state == PMS_STATE_RUNNING)
        return;
    doubts->waited += piece->length;
    if (piece->place.state != PMS_STATE_RUNNABLE && piece->place.stack == PMS_NO_STACK)
        doubts->unplaced += piece->length;
    else if (piece->borrows)
        doubts->estimated += piece->length;
}

static struct pms_error *note_lent_running(const struct pms_timesheet *sheet,
                                           struct pms_arena *arena, struct pms_strings *notes)
{
    const struct pms_early_stacks *early = &sheet->early_stacks;
    double share = (double)early->lent / (double)PMS_MAX(sheet->ran, 1);
    if (share < NOTABLE_SHARE)
        return NULL;
    const char *note = PMS_NEED(pms_arena_printf(arena,
                                                 "%.0f%% of the running time is that of brief "
                                                 "threads, and has the stacks of a sample of them",
                                                 100 * PMS_MIN(share, 1.0)));
    if (sheet->early_clock.period)
        note = PMS_NEED(pms_arena_printf(arena, "%s, taken every %.2g ms of their lives%s", note,
                                         (double)sheet->early_clock.period / PMS_MILLISECOND,
                                         early->roughly_lent > early->lent / 2
                                             ? "\nmost of them end after a sample or two, so some "
                                               "of their functions may be missing"
                                             : ""));
    return pms_vector_push(notes, note);
}

struct pms_error *pms_note_running(const struct pms_timesheet *sheet, uint64_t period,
                                   struct pms_arena *arena, struct pms_strings *notes)
{
    PMS_TRY(note_lent_running(sheet, arena, notes));
    uint64_t unseen = sheet->ran_unseen + sheet->early_stacks.unplaced;
    double share = (double)unseen / (double)PMS_MAX(sheet->ran, 1);
    if (share < NOTABLE_UNSEEN_SHARE || unseen < NOTABLE_UNSEEN_TIME)
        return NULL;
    bool is_slow =
        (sheet->early_clock.spell_begin ? sheet->early_clock.period : period) > FAST_PERIOD;
    return pms_vector_push(notes, PMS_NEED(pms_arena_printf(
                                      arena,
                                      "%.0f%% of the running time has no stack, as threads ended "
                                      "before their first sample or the machine paused%s%s",
                                      100 * PMS_MIN(share, 1.0), is_slow ? "\n" : "",
                                      is_slow ? pms_remedy(PMS_REMEDY_SAMPLE_FASTER) : "")));
}

static bool runs_go(const struct pms_stream_tables *tables)
{
    PMS_FOR_EACH (function, &tables->functions)
        if (function->name && pms_starts_with(function->name, "runtime.mstart"))
            return true;
    return false;
}

struct pms_error *pms_note_waiting(const struct pms_timesheet *sheet,
                                   const struct pms_wait_doubts *doubts,
                                   const struct pms_stream_tables *tables, struct pms_arena *arena,
                                   struct pms_strings *notes)
{
    const struct {
        uint64_t time;
        const char *fate;
    } parts[] = {
        {doubts->estimated,
         "has the stack of another wait of a like length; each thread's totals are exact"},
        {doubts->unplaced, sheet->ledger.has_switch_stacks
                               ? "has no stack, as the switches came too fast to take one at each"
                               : "has no stack; recording as root takes one at each switch"},
        {sheet->lost, "lies where records were lost, and may have been running time"},
    };
    for (size_t i = 0; i < PMS_LENGTH(parts); i++) {
        double time = (double)parts[i].time, waited = (double)doubts->waited;
        if (time > 0 && time >= NOTABLE_SHARE * (waited + (double)sheet->ran))
            PMS_TRY(pms_vector_push(
                notes,
                PMS_NEED(pms_arena_printf(arena, "%.0f%% of the waiting time %s",
                                          100 * time / PMS_MAX(waited, time), parts[i].fate))));
    }
    if (runs_go(tables))
        PMS_TRY(pms_vector_push(
            notes, "Go's goroutines wait for timers, channels and mutexes without a thread, so "
                   "those waits are missing here; Go's block and mutex profiles have them"));
    if (doubts->missed_wakes)
        PMS_TRY(pms_vector_push(notes,
                                "wake-ups came too fast to record each, so a waker ended more "
                                "waiting than is shown for it"));
    return doubts->from_perf ? pms_vector_push(notes, "perf records no waits for a CPU, and its "
                                                      "states are told from user stacks alone")
                             : NULL;
}
