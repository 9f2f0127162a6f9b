#include "sampling/stream/timesheet.h"

#include "base/clock.h"

/* So young a thread has too few stacks of its own, and shares with others of its name. */
#define YOUTH PMS_SECOND
/* A look takes too long to find a shorter wait blocked, and may only find it over. */
#define SHORTEST_FAIRLY_SEEN_WAIT PMS_MILLISECOND

/* Threads that share a CPU pass a clock's period between them, so a gap of a few is usual. */
enum { MOST_PERIODS_OF_A_SAMPLE = 16 };

enum phase { UNSEEN, ON_CPU, OFF_CPU, ENDED };

struct pms_thread_time {
    enum phase phase;
    int32_t pid;
    struct pms_time_piece wait; /* the present one; its start also serves a stretch on a CPU */
    uint64_t since;             /* if still unseen: its birth or its last exec; or 0 */
    uint64_t born;              /* or 0, if that was before the recording */
    uint64_t woken;             /* when the wait became one for a CPU; or 0 */
    double elapsed_at_start;
    uint64_t ran, unsampled;
    uint64_t period; /* of its last sample */
    double unsampled_elapsed;
    struct pms_early_life early;
    uint32_t sampled_stack, user_stack;
    uint8_t polled; /* the state of its last poll that was looked at; or 0 */
    bool has_left_stack, is_main, seen_awake;
};

static const struct pms_wait_place nowhere = {PMS_NO_STACK, PMS_STATE_OTHER};

void pms_timesheet_advance(struct pms_timesheet *sheet, uint64_t time)
{
    sheet->begin = sheet->begin ?: time;
    if (time <= sheet->now)
        return;
    if (sheet->running)
        sheet->elapsed += (double)(time - sheet->now) / sheet->running;
    sheet->now = time;
}

static void await_first_cpu(const struct pms_timesheet *sheet, struct pms_thread_time *thread)
{
    thread->phase = OFF_CPU;
    thread->wait.place = (struct pms_wait_place){sheet->stand_ins.unborn, PMS_STATE_RUNNABLE};
    thread->wait.is_fixed = true;
}

static struct pms_error *find_thread(struct pms_timesheet *sheet, uint32_t number, uint32_t comm,
                                     int32_t pid, struct pms_thread_time **found)
{
    if (number >= sheet->threads.count)
        PMS_TRY(pms_vector_resize(&sheet->threads, (size_t)number + 1));
    struct pms_thread_time *thread = *found = &sheet->threads.items[number];
    if (thread->phase == UNSEEN)
        *thread = (struct pms_thread_time){
            .pid = pid,
            .since = thread->since,
            .born = thread->born,
            .early = thread->early,
            .wait = {thread->since ?: sheet->begin, .thread = number, .cpu = -1, .place = nowhere},
            .sampled_stack = PMS_NO_STACK};
    if (thread->phase == UNSEEN && thread->born && !sheet->some_switches)
        await_first_cpu(sheet, thread);
    thread->wait.comm = comm;
    return NULL;
}

/* NULL for a thread that has not been seen yet. */
static struct pms_thread_time *find_known(const struct pms_timesheet *sheet, uint32_t number)
{
    return number < sheet->threads.count && sheet->threads.items[number].phase != UNSEEN
               ? &sheet->threads.items[number]
               : NULL;
}

static void start_stretch(const struct pms_timesheet *sheet, struct pms_thread_time *thread)
{
    thread->wait.start = sheet->now;
    thread->elapsed_at_start = sheet->elapsed;
}

static void count_running(const struct pms_timesheet *sheet, struct pms_thread_time *thread)
{
    thread->ran += sheet->now - thread->wait.start;
    thread->unsampled += sheet->now - thread->wait.start;
    if (thread->early.left)
        pms_early_life_run(&thread->early, &sheet->early_clock, thread->wait.start, sheet->now);
    thread->unsampled_elapsed += sheet->elapsed - thread->elapsed_at_start;
    start_stretch(sheet, thread);
}

static void set_phase(struct pms_timesheet *sheet, struct pms_thread_time *thread, enum phase phase)
{
    sheet->running += (phase == ON_CPU) - (thread->phase == ON_CPU);
    thread->phase = phase;
}

static uint64_t place_key(const struct pms_time_piece *wait)
{
    return (uint64_t)wait->thread << 32 | wait->place.stack;
}

/* The same for all the threads of a process, which may take turns to poll. */
static uint64_t shared_place_key(const struct pms_thread_time *thread, uint32_t stack)
{
    return UINT64_C(1) << 63 | (uint64_t)(uint32_t)thread->pid << 32 | stack;
}

/* Gives the state that looks have found at the wait's place, where its stack cannot tell. */
static void use_seen_state(const struct pms_timesheet *sheet, const struct pms_thread_time *thread,
                           struct pms_time_piece *wait)
{
    if (!wait->place.polls && !wait->place.is_guess)
        return;
    size_t seen = pms_map_get(&sheet->seen_states, place_key(wait));
    if (seen == PMS_NONE && wait->place.polls && thread->polled)
        seen = thread->polled;
    if (seen == PMS_NONE)
        seen = pms_map_get(&sheet->seen_states, shared_place_key(thread, wait->place.stack));
    if (seen == PMS_NONE)
        return;
    wait->place.state = (uint8_t)seen;
    /* A runtime also wakes its helpers through pipes. */
    wait->place.may_await_work = wait->place.polls && seen == PMS_STATE_IO && !thread->is_main;
}

static struct pms_error *end_wait(struct pms_timesheet *sheet, struct pms_thread_time *thread)
{
    struct pms_time_piece wait = thread->wait;
    uint64_t woken = thread->woken ?: sheet->now;
    if (thread->seen_awake && wait.place.stack == PMS_NO_STACK &&
        woken - wait.start >= SHORTEST_FAIRLY_SEEN_WAIT)
        wait.place =
            (struct pms_wait_place){sheet->stand_ins.none, PMS_STATE_RUNNABLE, .woken = true};
    if (thread->born && sheet->now - thread->born < YOUTH)
        PMS_TRY(
            pms_name_kind(&sheet->kinds, wait.comm, thread->is_main ? 0 : thread->pid, &wait.kin));
    start_stretch(sheet, thread);
    thread->seen_awake = false;
    thread->wait.place = nowhere;
    thread->wait.has_waker = thread->wait.is_fixed = thread->has_left_stack = false;
    thread->woken = 0;
    if (sheet->only_running)
        return NULL;
    use_seen_state(sheet, thread, &wait);
    wait.length = woken - wait.start;
    PMS_TRY(pms_ledger_add(&sheet->ledger, wait));
    struct pms_wait_place queue = {wait.place.stack, PMS_STATE_RUNNABLE};
    return pms_ledger_add(&sheet->ledger,
                          (struct pms_time_piece){woken, sheet->now - woken, .thread = wait.thread,
                                                  .comm = wait.comm, .cpu = wait.cpu,
                                                  .place = queue, .is_fixed = true});
}

/* A record is missing, so nobody knows what the thread did since the one before. */
static struct pms_error *end_gap(struct pms_timesheet *sheet, struct pms_thread_time *thread)
{
    sheet->lost += sheet->now - thread->wait.start;
    thread->wait.place = (struct pms_wait_place){sheet->stand_ins.lost, PMS_STATE_OTHER};
    thread->wait.is_fixed = true;
    thread->woken = 0;
    return end_wait(sheet, thread);
}

/* For any sign that the thread is on a CPU now. One that is new to us has been so from the start.
 */
static struct pms_error *see_running(struct pms_timesheet *sheet, struct pms_thread_time *thread)
{
    if (thread->phase == OFF_CPU)
        PMS_TRY(thread->wait.is_fixed ? end_wait(sheet, thread) : end_gap(sheet, thread));
    set_phase(sheet, thread, ON_CPU);
    count_running(sheet, thread);
    return NULL;
}

/* Takes so much of the running time that no sample has stood for yet. */
static struct pms_running_share take_running(struct pms_thread_time *thread, uint64_t wall)
{
    double elapsed =
        wall ? thread->unsampled_elapsed * (double)wall / (double)thread->unsampled : 0;
    thread->unsampled -= wall;
    thread->unsampled_elapsed -= elapsed;
    return (struct pms_running_share){wall,
                                      elapsed > 0 && elapsed < 0x1p63 ? (uint64_t)elapsed : 0};
}

static struct pms_time_piece take_piece(const struct pms_timesheet *sheet,
                                        struct pms_thread_time *thread, uint64_t wall,
                                        uint32_t stack)
{
    uint64_t start = sheet->now - PMS_MIN(thread->unsampled, sheet->now);
    return (struct pms_time_piece){start,
                                   wall,
                                   take_running(thread, wall).elapsed,
                                   thread->wait.thread,
                                   thread->wait.comm,
                                   thread->wait.cpu,
                                   {stack, PMS_STATE_RUNNING}};
}

static struct pms_error *add_running(struct pms_timesheet *sheet, struct pms_thread_time *thread,
                                     uint64_t wall, uint32_t stack)
{
    sheet->ran_unseen += stack == PMS_NO_STACK ? wall : 0;
    return pms_ledger_add(&sheet->ledger, take_piece(sheet, thread, wall, stack));
}

static struct pms_error *add_sightings(struct pms_timesheet *sheet,
                                       const struct pms_thread_time *thread,
                                       struct pms_early_sightings sightings)
{
    PMS_FOR_EACH (sighting, &sightings)
        PMS_TRY(pms_early_stacks_add(&sheet->early_stacks, thread->early.kin, *sighting,
                                     &sheet->ledger));
    return NULL;
}

static struct pms_error *borrow_stacks(struct pms_timesheet *sheet, struct pms_thread_time *thread,
                                       uint64_t wall)
{
    return wall ? pms_early_stacks_borrow(&sheet->early_stacks, thread->early.kin,
                                          take_piece(sheet, thread, wall, PMS_NO_STACK))
                : NULL;
}

/* Takes the early time away from the thread's own samples, where its kin's stacks say more. */
static struct pms_error *review_early_time(struct pms_timesheet *sheet,
                                           struct pms_thread_time *thread, bool is_over)
{
    struct pms_early_life *early = &thread->early;
    if (is_over)
        PMS_TRY(add_sightings(sheet, thread,
                              pms_early_life_end(early, &sheet->early_clock, sheet->now)));
    uint64_t wall = early->unsampled;
    early->unsampled = 0;
    return wall && pms_early_stacks_abound(&sheet->early_stacks, early->kin, sheet->now)
               ? borrow_stacks(sheet, thread, wall)
               : NULL;
}

static struct pms_error *count_life(struct pms_timesheet *sheet, const struct pms_early_life *early)
{
    struct pms_life_span life = {sheet->now - early->begun, early->ran};
    return early->begun ? pms_early_stacks_count_life(&sheet->early_stacks, early->kin, life)
                        : NULL;
}

/* A server's logger runs as little as the threads for its requests, but is not one of them. */
static void notice_old_age(const struct pms_timesheet *sheet, struct pms_early_life *early)
{
    if (early->left &&
        sheet->now - early->begun > pms_early_stacks_limits(&sheet->early_stacks, early->kin).age)
        *early = (struct pms_early_life){0};
}

static struct pms_error *join_kin(struct pms_timesheet *sheet, struct pms_early_life *early,
                                  const struct pms_task_event *event)
{
    uint32_t kind;
    PMS_TRY(pms_name_kind(&sheet->kinds, event->comm, event->tid == event->pid ? 0 : event->pid,
                          &kind));
    pms_early_life_join(early, kind, &sheet->early_stacks);
    return NULL;
}

/* What ran before an exec and is left over goes with the new program's first stack. */
static struct pms_error *begin_early_life(struct pms_timesheet *sheet,
                                          struct pms_thread_time *thread,
                                          const struct pms_task_event *event)
{
    if (!sheet->early_clock.period && !sheet->is_per_cpu)
        return NULL;
    thread->early = (struct pms_early_life){.begun = sheet->now,
                                            .follows_exec = event->kind == PMS_TASK_EXECUTED};
    PMS_TRY(join_kin(sheet, &thread->early, event));
    thread->early.unsampled = PMS_MIN(thread->unsampled, thread->early.left);
    return NULL;
}

/* Sets aside what one sample cannot stand for: the kernel's time, or a pause of the machine. */
static struct pms_error *add_excess(struct pms_timesheet *sheet, struct pms_thread_time *thread,
                                    uint64_t period, uint64_t slack)
{
    uint64_t most = sheet->is_blind ? period + slack : period * MOST_PERIODS_OF_A_SAMPLE;
    return period && thread->unsampled > most
               ? add_running(sheet, thread, thread->unsampled - period,
                             sheet->is_blind ? sheet->stand_ins.kernel : PMS_NO_STACK)
               : NULL;
}

/* The last sample also stands for what followed it, as far as that is no more than its own share.
 */
static struct pms_error *end_thread(struct pms_timesheet *sheet, struct pms_thread_time *thread)
{
    if (thread->phase == ON_CPU)
        count_running(sheet, thread);
    else if (thread->phase == OFF_CPU)
        PMS_TRY(end_wait(sheet, thread));
    else
        return NULL;
    set_phase(sheet, thread, ENDED);
    PMS_TRY(review_early_time(sheet, thread, true));
    PMS_TRY(add_excess(sheet, thread, sheet->period, 0));
    PMS_TRY(thread->early.left && thread->sampled_stack == PMS_NO_STACK
                ? borrow_stacks(sheet, thread, thread->unsampled)
                : add_running(sheet, thread, thread->unsampled, thread->sampled_stack));
    uint64_t ran = thread->ran;
    thread->ran = 0;
    sheet->ran += ran;
    return pms_ledger_close(&sheet->ledger, thread->wait.thread, ran, sheet->now - sheet->begin);
}

/* A thread that calls exec takes the id of its leader, and its own is never seen to end. */
static struct pms_error *take_over(struct pms_timesheet *sheet, int32_t pid)
{
    PMS_FOR_EACH (thread, &sheet->threads)
        if (thread->pid == pid && thread->phase == ON_CPU)
            PMS_TRY(end_thread(sheet, thread));
    return NULL;
}

static struct pms_error *execute(struct pms_timesheet *sheet, struct pms_thread_time *thread,
                                 const struct pms_task_event *event)
{
    if (thread->phase == ENDED)
        PMS_TRY(take_over(sheet, event->pid));
    if (thread->phase == ENDED || thread->phase == UNSEEN)
        start_stretch(sheet, thread);
    PMS_TRY(see_running(sheet, thread));
    PMS_TRY(review_early_time(sheet, thread, true));
    PMS_TRY(count_life(sheet, &thread->early));
    PMS_TRY(begin_early_life(sheet, thread, event));
    thread->wait.comm = event->comm;
    thread->sampled_stack = PMS_NO_STACK;
    thread->polled = 0;
    return NULL;
}

static struct pms_error *take_name(struct pms_timesheet *sheet, const struct pms_task_event *event)
{
    struct pms_early_life *early =
        event->thread < sheet->threads.count ? &sheet->threads.items[event->thread].early : NULL;
    return early && early->left ? join_kin(sheet, early, event) : NULL;
}

static struct pms_error *switch_out(struct pms_timesheet *sheet, struct pms_thread_time *thread,
                                    const struct pms_task_event *event)
{
    /* The wait began with its stack: no clock can sample the switch, or the taking of the stack. */
    if (!thread->has_left_stack)
        PMS_TRY(see_running(sheet, thread));
    set_phase(sheet, thread, OFF_CPU);
    thread->wait.cpu = event->cpu;
    thread->is_main = event->tid == event->pid;
    /* The last sample is a poor guess, as a thread often loses its CPU to one that it wakes. */
    uint32_t guess = sheet->ledger.has_switch_stacks ? PMS_NO_STACK : thread->sampled_stack;
    if (event->preempted)
        thread->wait.place = (struct pms_wait_place){
            thread->has_left_stack ? thread->user_stack : guess, PMS_STATE_RUNNABLE};
    return NULL;
}

struct pms_error *pms_timesheet_event(struct pms_timesheet *sheet,
                                      const struct pms_task_event *event)
{
    struct pms_thread_time *thread;
    if (event->tid <= 0 || !event->time)
        return NULL;
    if (event->kind == PMS_TASK_NAMED)
        return take_name(sheet, event);
    /* What came before an exec keeps the old name. */
    const struct pms_thread_time *known = find_known(sheet, event->thread);
    uint32_t comm = known && event->kind == PMS_TASK_EXECUTED ? known->wait.comm : event->comm;
    PMS_TRY(find_thread(sheet, event->thread, comm, event->pid, &thread));
    bool switches = event->kind == PMS_TASK_SWITCHED_IN || event->kind == PMS_TASK_SWITCHED_OUT;
    /* Unless its events are inherited, a new thread may be one that the recording never follows. */
    bool starts = event->kind == PMS_TASK_STARTED;
    if (thread->phase == UNSEEN && !switches &&
        (sheet->some_switches || (starts && !sheet->is_inherited))) {
        thread->since = sheet->now;
        thread->born = starts ? sheet->now : thread->born;
        return begin_early_life(sheet, thread, event);
    }
    if (event->kind == PMS_TASK_EXECUTED)
        return execute(sheet, thread, event);
    if (thread->phase == ENDED)
        return NULL;
    if (starts) {
        start_stretch(sheet, thread);
        set_phase(sheet, thread, OFF_CPU);
        await_first_cpu(sheet, thread);
        thread->born = sheet->now;
        PMS_TRY(begin_early_life(sheet, thread, event));
    } else if (event->kind == PMS_TASK_SWITCHED_IN) {
        PMS_TRY(thread->phase == ON_CPU ? end_gap(sheet, thread) : end_wait(sheet, thread));
        set_phase(sheet, thread, ON_CPU);
        thread->wait.cpu = event->cpu;
        notice_old_age(sheet, &thread->early);
    } else if (event->kind == PMS_TASK_SWITCHED_OUT) {
        return switch_out(sheet, thread, event);
    } else {
        PMS_TRY(see_running(sheet, thread));
        PMS_TRY(count_life(sheet, &thread->early));
        return end_thread(sheet, thread);
    }
    return NULL;
}

struct pms_error *pms_timesheet_sample(struct pms_timesheet *sheet, const struct pms_sample *sample,
                                       uint32_t stack, struct pms_running_share *share)
{
    struct pms_thread_time *thread;
    *share = (struct pms_running_share){0};
    PMS_TRY(find_thread(sheet, sample->thread, sample->comm, sample->pid, &thread));
    /* The clock may strike after a switch or an exit is recorded, and before it is carried out. */
    if (sample->tid <= 0 || thread->phase == ENDED || thread->phase == OFF_CPU)
        return NULL;
    PMS_TRY(see_running(sheet, thread));
    thread->sampled_stack = stack;
    thread->wait.cpu = sample->cpu;
    /* The clock slows down under load, and this sample may be the first since it sped up again. */
    sheet->period = sheet->period && sample->period ? sample->period : sheet->period;
    uint64_t period = sheet->period ? PMS_MAX(sheet->period, thread->period) : 0;
    thread->period = sheet->period;
    if (sheet->is_per_cpu)
        PMS_TRY(
            add_sightings(sheet, thread,
                          pms_early_life_sample(&thread->early, sheet->period, sheet->now, stack)));
    PMS_TRY(review_early_time(sheet, thread, !thread->early.left));
    PMS_TRY(add_excess(sheet, thread, period, period / 2));
    *share = take_running(thread, thread->unsampled);
    return NULL;
}

struct pms_error *pms_timesheet_early_sample(struct pms_timesheet *sheet,
                                             const struct pms_sample *sample, uint32_t stack)
{
    struct pms_thread_time *thread = find_known(sheet, sample->thread);
    if (!thread || thread->phase != ON_CPU)
        return NULL;
    count_running(sheet, thread);
    return add_sightings(
        sheet, thread, pms_early_life_tick(&thread->early, &sheet->early_clock, sheet->now, stack));
}

struct pms_error *pms_timesheet_leaving(struct pms_timesheet *sheet,
                                        const struct pms_sample *sample,
                                        struct pms_wait_place place, uint32_t user_stack)
{
    struct pms_thread_time *thread;
    PMS_TRY(find_thread(sheet, sample->thread, sample->comm, sample->pid, &thread));
    if (sample->tid <= 0 || thread->phase == ENDED)
        return NULL;
    PMS_TRY(see_running(sheet, thread));
    thread->wait.place = place;
    thread->user_stack = user_stack;
    thread->has_left_stack = true;
    return NULL;
}

struct pms_error *pms_timesheet_look(struct pms_timesheet *sheet, const struct pms_sample *sample,
                                     struct pms_wait_place place)
{
    struct pms_thread_time *thread;
    PMS_TRY(find_thread(sheet, sample->thread, sample->comm, sample->pid, &thread));
    if (thread->phase == UNSEEN)
        set_phase(sheet, thread, OFF_CPU);
    if (thread->phase == OFF_CPU && thread->wait.place.state != PMS_STATE_RUNNABLE &&
        thread->wait.place.stack == PMS_NO_STACK)
        thread->wait.place = place;
    bool polls = place.polls && thread->wait.place.polls;
    if (thread->phase != OFF_CPU ||
        !(polls || (thread->wait.place.is_guess && place.state != PMS_STATE_OTHER)))
        return NULL;
    thread->polled = polls ? place.state : thread->polled;
    return pms_map_put(&sheet->seen_states, place_key(&thread->wait), place.state)
               ?: pms_map_put(&sheet->seen_states,
                              shared_place_key(thread, thread->wait.place.stack), place.state);
}

/* NULL unless the thread is blocked, as far as is known. */
static struct pms_thread_time *find_blocked(const struct pms_timesheet *sheet, uint32_t number)
{
    struct pms_thread_time *thread = find_known(sheet, number);
    return thread && thread->phase == OFF_CPU && thread->wait.place.state != PMS_STATE_RUNNABLE &&
                   !thread->woken
               ? thread
               : NULL;
}

/* Where the look is all that is known, it stands for the whole wait, as any other look would. */
void pms_timesheet_awake(struct pms_timesheet *sheet, uint32_t number)
{
    struct pms_thread_time *thread = find_blocked(sheet, number);
    if (thread && thread->wait.place.stack == PMS_NO_STACK)
        thread->seen_awake = true;
    else if (thread)
        thread->woken = sheet->now;
}

void pms_timesheet_wake(struct pms_timesheet *sheet, uint32_t number, const struct pms_waker *waker,
                        bool each)
{
    struct pms_thread_time *thread = find_blocked(sheet, number);
    if (!thread)
        return;
    thread->woken = each ? sheet->now : 0;
    thread->wait.has_waker = waker;
    if (waker)
        thread->wait.waker = *waker;
}

struct pms_error *pms_timesheet_finish(struct pms_timesheet *sheet)
{
    sheet->ledger.is_ending = true;
    PMS_FOR_EACH (thread, &sheet->threads)
        PMS_TRY(end_thread(sheet, thread));
    PMS_TRY(pms_early_stacks_finish(&sheet->early_stacks, &sheet->ledger));
    return pms_ledger_finish(&sheet->ledger, sheet->now - sheet->begin);
}

void pms_timesheet_release(struct pms_timesheet *sheet)
{
    pms_ledger_release(&sheet->ledger);
    pms_early_stacks_release(&sheet->early_stacks);
    pms_name_kinds_release(&sheet->kinds);
    pms_vector_release(&sheet->threads);
    pms_map_release(&sheet->seen_states);
}
