/* The unwinder on made-up samples of generated code, whose frames are linked. */
#include <limits.h>
#include <malloc.h>
#include <sched.h>
#include <sys/mman.h>

#include "check.h"
#include "sampling/perfdata/events.h"
#include "sampling/symbols/unwind.h"
#include "sampling/unwinder/holes.h"
#include "sampling/unwinder/unwinder.h"

enum { CODE = 0x10000, STACK = 0x7000000, MOST_FRAMES = 20, NO_SUCH_PID = INT_MAX / 2 };

struct bench {
    struct pms_record_sink sink;
    struct pms_text out;
    struct pms_unwinder *unwinder;
    enum pms_architecture architecture;
    uint64_t time;
};

static struct pms_error *append(struct pms_record_sink *sink, const struct iovec *pieces,
                                size_t count)
{
    for (size_t i = 0; i < count; i++)
        pms_text_append(&((struct bench *)sink)->out, pieces[i].iov_base, pieces[i].iov_len);
    return NULL;
}

static struct pms_error *end_round(__attribute__((unused)) struct pms_record_sink *sink)
{
    return NULL;
}

static void begin(struct bench *bench, enum pms_architecture architecture)
{
    *bench =
        (struct bench){{.append = append, .end_round = end_round}, .architecture = architecture};
    /* The frame pointer, the stack pointer and the instruction pointer. */
    struct perf_event_attr attr = {
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN |
                       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT,
        .sample_regs_user = architecture == PMS_ARCH_X86_64 ? 0x1c0 : UINT64_C(0xd) << 29,
        .sample_id_all = 1};
    assert_ok(pms_unwinder_new(architecture, &bench->sink, &bench->unwinder));
    assert_ok(pms_unwinder_add_event(bench->unwinder, &attr, (struct pms_event_ids){0}));
}

static void release(struct bench *bench)
{
    pms_unwinder_free(bench->unwinder);
    pms_text_release(&bench->out);
}

static uint64_t pair(uint32_t low, uint32_t high)
{
    return (uint64_t)high << 32 | low;
}

static void add(struct bench *bench, uint32_t type, uint16_t misc, const uint64_t *words,
                size_t count)
{
    static struct pms_aligned_arrays room;
    uint64_t record[256], trimmed[256];
    struct perf_event_header header = {type, misc, (uint16_t)((count + 1) * sizeof(*words))};
    memcpy(mempcpy(record, &header, sizeof(header)), words, count * sizeof(*words));
    size_t size = pms_unwinder_trim(bench->unwinder, (unsigned char *)record,
                                    (unsigned char *)trimmed, &room);
    assert_ok(pms_unwinder_add(bench->unwinder, trimmed, size));
}

static void add_code(struct bench *bench, uint32_t pid, uint64_t time)
{
    uint64_t words[] = {pair(pid, pid), CODE, 0x1000,         0,   0, 0, 0,
                        pair(5, 2),     0,    pair(pid, pid), time};
    strcpy((char *)&words[8], "//anon");
    add(bench, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, words, PMS_LENGTH(words));
}

/* The stack has `frames` callers, and the copy the first `copied` of them. The weight is `frames`.
 */
static void add_sample(struct bench *bench, uint32_t pid, size_t frames, size_t copied)
{
    const size_t room = 2 * (size_t)MOST_FRAMES;
    uint64_t words[128] = {
        CODE,    pair(pid, pid),          ++bench->time, 2,     PERF_CONTEXT_USER,
        CODE,    PERF_SAMPLE_REGS_ABI_64, STACK,         STACK, CODE,
        room * 8};
    uint64_t *stack = words + 11;
    for (size_t i = 0; i < frames; i++) {
        stack[2 * i] = i + 1 < frames ? STACK + 16 * (i + 1) : 0;
        stack[2 * i + 1] = CODE + 16 * (i + 1);
    }
    stack[room] = 16 * copied;
    stack[room + 1] = frames;
    add(bench, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, words, 11 + room + 2);
}

/* Checks the order and the frames of what was passed on, and returns how many chains are cut. */
static size_t check_samples(struct bench *bench, size_t expected)
{
    size_t samples = 0, cut = 0;
    for (size_t at = 0; at < bench->out.length;) {
        const uint64_t *words = (const uint64_t *)(bench->out.bytes + at);
        struct perf_event_header header = pms_record_header((const unsigned char *)words);
        at += header.size;
        if (header.type != PERF_RECORD_SAMPLE)
            continue;
        size_t count = words[4] - 1;
        const uint64_t *chain = words + 6;
        assert_int_equal(words[3], ++samples);
        assert_int_equal(header.size, (7 + count) * 8);
        bool whole = chain[count - 1] != PMS_TRUNCATED_ADDRESS;
        for (size_t i = 0; i < count - !whole; i++)
            assert_int_equal(chain[i], CODE + 16 * i - (i > 0));
        assert_true(!whole || count == chain[count] + 1);
        cut += !whole;
    }
    assert_int_equal(samples, expected);
    return cut;
}

TEST(a_backlog_is_shared_among_threads_and_keeps_its_order)
{
    enum { SAMPLES = 40000 };
    cpu_set_t cpus;
    assert_int_equal(sched_getaffinity(0, sizeof(cpus), &cpus), 0);
    for (enum pms_architecture each = PMS_ARCH_X86_64; each <= PMS_ARCH_ARM64; each++) {
        struct bench bench;
        uint64_t seed = 1;
        size_t cut = 0;
        begin(&bench, each);
        add_code(&bench, 1, 0);
        for (int i = 0; i < SAMPLES; i++) {
            size_t frames = 1 + random_below(&seed, MOST_FRAMES),
                   copied = random_below(&seed, MOST_FRAMES);
            add_sample(&bench, 1, frames, copied);
            cut += copied < frames;
        }
        assert_ok(pms_unwinder_end_round(bench.unwinder, true));
        struct pms_unwinder_totals totals = pms_unwinder_totals(bench.unwinder);
        assert_int_equal(check_samples(&bench, SAMPLES), cut);
        assert_int_equal(totals.truncated, cut);
        assert_int_equal(totals.threads, PMS_MIN(CPU_COUNT(&cpus), 16));
        release(&bench);
    }
}

TEST(a_sample_has_the_mappings_of_its_own_time_whichever_ring_is_read_first)
{
    struct bench bench;
    begin(&bench, PMS_ARCH_X86_64);
    for (int i = 0; i < 9; i++)
        add_sample(&bench, 1, 3, 3);
    assert_ok(pms_unwinder_end_round(bench.unwinder, false));
    add_code(&bench, 1, 2);
    const uint64_t exec[] = {pair(1, 1), 'x', pair(1, 1), 9};
    add(&bench, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, exec, PMS_LENGTH(exec));
    add_sample(&bench, 1, 3, 3);
    assert_ok(pms_unwinder_end_round(bench.unwinder, true));
    assert_int_equal(check_samples(&bench, 10), 2 + 1);
    release(&bench);
}

static void run_short_processes(struct bench *bench, uint32_t *pid, int rounds)
{
    while (rounds--) {
        for (int i = 0; i < 100; i++, ++*pid) {
            uint64_t task[] = {pair(*pid, 1), pair(*pid, 1), 0, pair(*pid, *pid), ++bench->time};
            add(bench, PERF_RECORD_FORK, 0, task, PMS_LENGTH(task));
            add_code(bench, *pid, bench->time);
            add_sample(bench, *pid, 3, 3);
            task[4] = ++bench->time;
            add(bench, PERF_RECORD_EXIT, 0, task, PMS_LENGTH(task));
        }
        assert_ok(pms_unwinder_end_round(bench->unwinder, false));
        bench->out.length = 0;
    }
}

static size_t allocated(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

TEST(processes_that_have_ended_take_no_memory)
{
    struct bench bench;
    uint32_t pid = NO_SUCH_PID;
    begin(&bench, PMS_ARCH_X86_64);
    run_short_processes(&bench, &pid, 96);
    size_t early = allocated();
    run_short_processes(&bench, &pid, 960);
    assert_in_range(allocated(), 0, early + (512 << 10));
    assert_int_equal(pms_unwinder_totals(bench.unwinder).truncated, 0);
    release(&bench);
}

TEST(the_last_samples_of_an_exec_have_no_user_frames)
{
    struct bench bench;
    begin(&bench, PMS_ARCH_X86_64);
    add_code(&bench, 1, 0);
    /* With an empty copy, of a program that is still there; then of one that is being replaced. */
    for (int i = 0; i < 4; i++) {
        const uint64_t words[] = {CODE,
                                  pair(1, 1),
                                  ++bench.time,
                                  2,
                                  PERF_CONTEXT_USER,
                                  CODE,
                                  PERF_SAMPLE_REGS_ABI_64,
                                  STACK,
                                  STACK,
                                  CODE,
                                  0,
                                  0};
        add(&bench, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, words, PMS_LENGTH(words));
        if (i == 0)
            add_sample(&bench, 1, 3, 3);
        if (i == 2) {
            const uint64_t exec[] = {pair(1, 1), 'x', pair(1, 1), ++bench.time};
            add(&bench, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, exec, PMS_LENGTH(exec));
            add_code(&bench, 1, ++bench.time);
        }
    }
    assert_ok(pms_unwinder_end_round(bench.unwinder, true));
    struct pms_unwinder_totals totals = pms_unwinder_totals(bench.unwinder);
    assert_int_equal(totals.samples, 5);
    assert_int_equal(totals.stacks, 2);
    assert_int_equal(totals.truncated, 1);
    release(&bench);
}

enum { COPY = 63 << 10, ROOM = 1 << 20 };

static bool is_present(char *address)
{
    unsigned char present;
    size_t page = (size_t)getpagesize();
    return mincore(address - (uintptr_t)address % page, 1, &present) == 0 && present & 1;
}

TEST(the_top_of_a_new_stack_and_a_hole_that_is_met_are_filled)
{
    char *room = mmap(NULL, ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(room, ROOM, MADV_NOHUGEPAGE);
    char *top = room + ROOM / 4, *deep = room + ROOM / 2;
    static struct pms_holes holes;
    struct pms_chain_outline outline = {gettid(), 1, (uintptr_t)top, (uintptr_t)top, COPY};
    pms_holes_see(&holes, &outline);
    assert_false(is_present(top - 40000));
    pms_holes_expect_stack(&holes, gettid());
    pms_holes_see(&holes, &outline);
    assert_true(is_present(top - 40000));

    outline = (struct pms_chain_outline){gettid(),        2,    (uintptr_t)deep - 64,
                                         (uintptr_t)deep, COPY, (uintptr_t)deep + 40000};
    pms_holes_see(&holes, &outline);
    assert_true(is_present(deep) && is_present(deep + 40000));
    assert_false(is_present(deep + (128 << 10)));
    munmap(room, ROOM);
}

/* Shows chains that are cut at the slot, until it is watched. */
static bool watch_slot(struct pms_far_stacks *stacks, uint64_t slot, uint64_t time)
{
    const struct pms_chain_outline outline = {gettid(),           time, slot - ROOM,
                                              slot - ROOM + COPY, COPY, slot};
    bool watching = false;
    for (int i = 0; i < 1000 && !watching; i++) {
        assert_ok(pms_far_stacks_see(stacks, &outline, &slot, 1));
        assert_ok(pms_far_stacks_end_round(stacks, time, &watching));
    }
    pms_far_stacks_begin(stacks, time);
    return watching;
}

TEST(a_far_stack_holds_from_its_reading_until_its_frame_is_called_anew)
{
    static volatile uint64_t stack[256];
    struct pms_far_stacks stacks = {0};
    const struct pms_far_stack *found[PMS_MOST_FAR_STACKS];
    /* More often than there are debug registers. */
    for (uint64_t time = 10; time < 70; time += 10) {
        stack[101] = time;
        bool watching = watch_slot(&stacks, (uintptr_t)&stack[100], time);
        if (!watching && time == 10) { /* this machine has no watchpoints */
            pms_far_stacks_release(&stacks);
            skip();
        }
        pms_far_stacks_check(&stacks, time + 2);
        stack[100] = time;
        pms_far_stacks_check(&stacks, time + 4);
        assert_int_equal(pms_far_stacks_find(&stacks, gettid(), time, found), 0);
        assert_int_equal(pms_far_stacks_find(&stacks, gettid(), time + 3, found), 0);
        assert_int_equal(pms_far_stacks_find(&stacks, gettid(), time + 2, found), 1);
        assert_int_equal(pms_load_u64((const unsigned char *)found[0]->bytes +
                                      ((uintptr_t)&stack[101] - found[0]->start)),
                         time);
    }
    pms_far_stacks_release(&stacks);
}

TEST(a_frame_seen_on_the_way_down_gives_way_to_those_that_the_deep_chains_reach)
{
    enum { FRAME = COPY / 8 * 7, DEPTH = 16 * COPY };
    struct pms_far_stacks stacks = {0};
    const uint64_t outer = STACK + DEPTH + FRAME, inner = STACK + FRAME;
    const struct pms_chain_outline passing = {1, 1, STACK + DEPTH, STACK + DEPTH + COPY, COPY};
    assert_ok(pms_far_stacks_see(&stacks, &passing, &outer, 1));
    for (uint64_t time = 2; time < 50; time++) {
        const struct pms_chain_outline deep = {1, time, STACK, STACK + COPY, COPY, inner};
        assert_ok(pms_far_stacks_see(&stacks, &deep, &inner, 1));
    }
    assert_int_equal(stacks.items[0].urgent.count, 1);
    assert_int_equal(stacks.items[0].urgent.slots[0], inner);
    pms_far_stacks_release(&stacks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_backlog_is_shared_among_threads_and_keeps_its_order),
        cmocka_unit_test(a_sample_has_the_mappings_of_its_own_time_whichever_ring_is_read_first),
        cmocka_unit_test(processes_that_have_ended_take_no_memory),
        cmocka_unit_test(the_last_samples_of_an_exec_have_no_user_frames),
        cmocka_unit_test(the_top_of_a_new_stack_and_a_hole_that_is_met_are_filled),
        cmocka_unit_test(a_far_stack_holds_from_its_reading_until_its_frame_is_called_anew),
        cmocka_unit_test(
            a_frame_seen_on_the_way_down_gives_way_to_those_that_the_deep_chains_reach),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
