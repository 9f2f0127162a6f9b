#include "sampling/stream/ledger.h"

#include "sampling/stream/stack_pool.h"

enum {
    /* Waits are alike if their lengths have the same highest bit, from 1 us up. */
    SHORTEST_BIN_BITS = 10,
    LENGTH_BINS = 24,
    BINS = 2 * LENGTH_BINS, /* for threads that blocked, and then for those that were preempted */
    FEWEST_AGREEING_LOOKS = 4,
    FEWEST_FAIR_LOOKS = 8,
    MOST_WAITS_OF_IDLE_THREAD = 32,
    SMALLEST_POOL = 8,
    FEWEST_HELPERS = 3,
};

/*
 * Waits of one thread that are alike: the last with a stack stands for those without. Or those of
 * its kin, whose stacks come in spells, and so are drawn from a pool.
 */
struct alike {
    struct pms_wait_place place;
    uint64_t sightings;
    bool stacks_differ, states_differ;
    uint32_t comm, kin;
    uint64_t owed, owed_since;   /* the time of those that came before it could lend a stack */
    struct pms_stack_pool *pool; /* of a kin */
};

struct pms_likenesses {
    struct alike bins[BINS];
};

struct pms_account {
    struct pms_likenesses *likenesses; /* or NULL */
    struct pms_time_pieces held;
    uint64_t ran;
    bool works, idle, rests;
};

static struct pms_error *let_go(struct pms_ledger *ledger, struct pms_account *account, bool idle)
{
    account->works = !idle;
    PMS_FOR_EACH (piece, &account->held) {
        piece->idle = idle;
        PMS_TRY(pms_vector_push(&ledger->ready, *piece));
    }
    pms_vector_release(&account->held);
    return NULL;
}

static struct pms_error *enter(struct pms_ledger *ledger, struct pms_time_piece piece)
{
    struct pms_account *account = &ledger->accounts.items[piece.thread];
    if (piece.place.rests && piece.place.state != PMS_STATE_NETWORK) {
        account->rests = piece.idle = true;
        return pms_vector_push(&ledger->ready, piece);
    }
    if (account->held.count == MOST_WAITS_OF_IDLE_THREAD || ledger->has_sums)
        PMS_TRY(let_go(ledger, account, false));
    return pms_vector_push(account->works ? &ledger->ready : &account->held, piece);
}

static uint8_t bin_of(const struct pms_time_piece *piece)
{
    int bits = 64 - __builtin_clzll(piece->length >> SHORTEST_BIN_BITS | 1);
    bool preempted = piece->place.state == PMS_STATE_RUNNABLE && !piece->place.woken;
    return (uint8_t)(PMS_MIN(bits, LENGTH_BINS) - 1 + (preempted ? LENGTH_BINS : 0));
}

static struct pms_error *find_kin(struct pms_ledger *ledger, uint32_t kin, unsigned bin,
                                  struct alike **alike)
{
    if (kin >= ledger->by_kin.count)
        PMS_TRY(pms_vector_resize(&ledger->by_kin, (size_t)kin + 1));
    struct pms_likenesses **likenesses = &ledger->by_kin.items[kin];
    if (!*likenesses)
        *likenesses = PMS_NEED(calloc(1, sizeof(**likenesses)));
    *alike = &(*likenesses)->bins[bin];
    if (!(*alike)->pool)
        (*alike)->pool = PMS_NEED(calloc(1, sizeof(*(*alike)->pool)));
    return NULL;
}

static void note_sighting(struct alike *alike, struct pms_wait_place place)
{
    alike->stacks_differ |= alike->sightings && alike->place.stack != place.stack;
    alike->states_differ |= alike->sightings && alike->place.state != place.state;
    alike->place = place;
    alike->sightings++;
}

/*
 * Looks fall on waits by chance, so the last one seen shares the others out fairly, but only in the
 * long run. A few say no more than what they all agree on.
 */
static bool can_lend(const struct pms_ledger *ledger, const struct alike *alike, unsigned bin)
{
    if (ledger->has_switch_stacks || bin >= LENGTH_BINS)
        return alike->sightings;
    return alike->sightings >= (alike->stacks_differ ? FEWEST_FAIR_LOOKS : FEWEST_AGREEING_LOOKS);
}

/* For a wait without a stack, when no more is to be learnt. */
static struct pms_error *borrow(struct pms_ledger *ledger, struct pms_time_piece piece,
                                const struct alike *lender)
{
    piece.borrows = can_lend(ledger, lender, piece.bin);
    if (piece.borrows)
        piece.place = lender->pool ? pms_stack_pool_draw(lender->pool) : lender->place;
    else if (lender->sightings >= FEWEST_AGREEING_LOOKS && !lender->states_differ)
        piece.place.state = lender->place.state;
    return piece.length ? enter(ledger, piece) : NULL;
}

static struct pms_error *borrow_from_kin(void *context, struct pms_time_piece debt)
{
    struct pms_ledger *ledger = context;
    return borrow(ledger, debt, &ledger->by_kin.items[debt.kin]->bins[debt.bin]);
}

/* A look is already as likely to find a wait as the wait is long. */
static struct pms_error *show_kin(struct pms_ledger *ledger, const struct pms_time_piece *piece)
{
    struct alike *kin;
    PMS_TRY(find_kin(ledger, piece->kin, piece->bin, &kin));
    PMS_TRY(pms_stack_pool_add(kin->pool, piece->start + piece->length,
                               ledger->has_switch_stacks ? piece->length : 1, piece->place,
                               (struct pms_payee){borrow_from_kin, ledger}));
    note_sighting(kin, piece->place);
    return NULL;
}

static struct pms_time_piece take_debt(struct alike *debtor, uint32_t thread, unsigned bin)
{
    struct pms_wait_place nowhere = {PMS_NO_STACK,
                                     bin >= LENGTH_BINS ? PMS_STATE_RUNNABLE : PMS_STATE_OTHER};
    struct pms_time_piece debt = {debtor->owed_since,   debtor->owed,       .thread = thread,
                                  .comm = debtor->comm, .cpu = -1,          .place = nowhere,
                                  .kin = debtor->kin,   .bin = (uint8_t)bin};
    debtor->owed = 0;
    return debt;
}

struct pms_error *pms_ledger_add(struct pms_ledger *ledger, struct pms_time_piece piece)
{
    if (!piece.length)
        return NULL;
    if (piece.place.state == PMS_STATE_RUNNING)
        return pms_vector_push(&ledger->ready, piece);
    if (piece.thread >= ledger->accounts.count)
        PMS_TRY(pms_vector_resize(&ledger->accounts, (size_t)piece.thread + 1));
    struct pms_account *account = &ledger->accounts.items[piece.thread];
    if (piece.is_fixed)
        return enter(ledger, piece);
    if (!account->likenesses)
        account->likenesses = PMS_NEED(calloc(1, sizeof(*account->likenesses)));
    piece.bin = bin_of(&piece);
    struct alike *alike = &account->likenesses->bins[piece.bin];
    if (piece.place.stack != PMS_NO_STACK) {
        note_sighting(alike, piece.place);
        if (piece.kin)
            PMS_TRY(show_kin(ledger, &piece));
        if (can_lend(ledger, alike, piece.bin))
            PMS_TRY(borrow(ledger, take_debt(alike, piece.thread, piece.bin), alike));
        return enter(ledger, piece);
    }
    if (can_lend(ledger, alike, piece.bin))
        return borrow(ledger, piece, alike);
    alike->owed_since = alike->owed ? alike->owed_since : piece.start;
    alike->owed += piece.length;
    alike->comm = piece.comm;
    alike->kin = piece.kin;
    return NULL;
}

static struct pms_error *settle_debts(struct pms_ledger *ledger, uint32_t thread,
                                      struct pms_likenesses *likenesses)
{
    for (unsigned bin = 0; bin < BINS; bin++) {
        struct alike *lender = &likenesses->bins[bin];
        struct pms_time_piece debt = take_debt(lender, thread, bin);
        bool has_kin = debt.length && debt.kin;
        if (has_kin)
            PMS_TRY(find_kin(ledger, debt.kin, bin, &lender));
        /* Whether a thread that lived to the end is idle depends on these pieces. */
        PMS_TRY(has_kin && !(ledger->is_ending && can_lend(ledger, lender, bin))
                    ? pms_vector_push(&lender->pool->debts, debt)
                    : borrow(ledger, debt, lender));
    }
    return NULL;
}

/* How a thread spent nearly all of a long life, if it hardly ran. */
struct rest {
    const struct pms_time_piece *in_one_wait; /* or NULL */
    bool awaiting_work;
};

static struct rest find_rest(const struct pms_account *account, uint64_t span)
{
    const struct pms_time_piece *longest = NULL;
    uint64_t life = account->ran, awaiting = 0;
    PMS_FOR_EACH (piece, &account->held) {
        if (piece->place.state == PMS_STATE_RUNNABLE)
            continue;
        longest = !longest || piece->length > longest->length ? piece : longest;
        life += piece->length;
        awaiting += piece->place.may_await_work ? piece->length : 0;
    }
    if (!longest || life < span / 2 || account->ran > life / 100)
        return (struct rest){0};
    return (struct rest){longest->length >= life / 10 * 9 ? longest : NULL,
                         awaiting >= life / 100 * 99};
}

struct pms_error *pms_ledger_close(struct pms_ledger *ledger, uint32_t thread, uint64_t ran,
                                   uint64_t span)
{
    if (thread >= ledger->accounts.count)
        PMS_TRY(pms_vector_resize(&ledger->accounts, (size_t)thread + 1));
    struct pms_account *account = &ledger->accounts.items[thread];
    PMS_FREED struct pms_likenesses *likenesses = PMS_TAKE(account->likenesses);
    if (likenesses)
        PMS_TRY(settle_debts(ledger, thread, likenesses));
    account->ran += ran;
    struct rest rest = find_rest(account, span);
    return rest.in_one_wait || rest.awaiting_work ? NULL : let_go(ledger, account, false);
}

/*
 * Idle are the threads that never ran, pools of threads that ran only to reach the same wait, and a
 * runtime's helpers that were hardly ever given work. If that is all threads, none is.
 */
struct pms_error *pms_ledger_finish(struct pms_ledger *ledger, uint64_t span)
{
    PMS_FOR_EACH (kin, &ledger->by_kin)
        for (size_t bin = 0; *kin && bin < BINS; bin++)
            if ((*kin)->bins[bin].pool)
                PMS_TRY(pms_stack_pool_finish((*kin)->bins[bin].pool,
                                              (struct pms_payee){borrow_from_kin, ledger}));
    PMS_SCOPED(pms_map_release) struct pms_map pools = {0}; /* their sizes, by stack */
    size_t helpers = 0;
    PMS_FOR_EACH (account, &ledger->accounts) {
        struct rest rest = find_rest(account, span);
        helpers += rest.awaiting_work || account->rests;
        if (!rest.in_one_wait)
            continue;
        size_t others = pms_map_get(&pools, rest.in_one_wait->place.stack);
        PMS_TRY(pms_map_put(&pools, rest.in_one_wait->place.stack,
                            others == PMS_NONE ? 1 : others + 1));
    }
    bool any_works = false;
    PMS_FOR_EACH (account, &ledger->accounts) {
        struct rest rest = find_rest(account, span);
        account->idle = (rest.awaiting_work && helpers >= FEWEST_HELPERS) ||
                        (rest.in_one_wait &&
                         (!account->ran ||
                          pms_map_get(&pools, rest.in_one_wait->place.stack) >= SMALLEST_POOL));
        any_works |= !account->idle && (account->works || account->held.count);
    }
    PMS_FOR_EACH (account, &ledger->accounts)
        PMS_TRY(let_go(ledger, account, account->idle && any_works));
    return NULL;
}

struct pms_time_piece *pms_ledger_first(struct pms_ledger *ledger)
{
    if (ledger->taken < ledger->ready.count)
        return &ledger->ready.items[ledger->taken];
    ledger->taken = ledger->ready.count = 0;
    return NULL;
}

void pms_ledger_release(struct pms_ledger *ledger)
{
    PMS_FOR_EACH (account, &ledger->accounts) {
        free(account->likenesses);
        pms_vector_release(&account->held);
    }
    pms_vector_release(&ledger->accounts);
    PMS_FOR_EACH (kin, &ledger->by_kin) {
        for (size_t bin = 0; *kin && bin < BINS; bin++) {
            PMS_FREED struct pms_stack_pool *pool = (*kin)->bins[bin].pool;
            if (pool)
                pms_stack_pool_release(pool);
        }
        free(*kin);
    }
    pms_vector_release(&ledger->by_kin);
    pms_vector_release(&ledger->ready);
}
