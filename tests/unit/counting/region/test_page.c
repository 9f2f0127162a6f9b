#include "check.h"

#include <signal.h>

#include "counting/region/page.h"
#include "counting/region/registers.h"

TEST(a_register_is_signed_in_its_own_width)
{
    /* The kernel starts a 48-bit counter at minus its period, and keeps the rest in `offset`. */
    struct perf_event_mmap_page page = {.offset = 5000 + 1000, .pmc_width = 48};
    assert_int_equal(pms_counter_page_count(&page, (UINT64_C(1) << 48) - 1000 + 7), 5007);
    assert_int_equal(pms_counter_page_count(&page, 3), 6003);
    page.pmc_width = 64;
    assert_int_equal(pms_counter_page_count(&page, (uint64_t)-1000), 5000);
}

TEST(a_short_clock_may_wrap)
{
    struct perf_event_mmap_page page = {
        .time_mult = 3, .time_shift = 1, .time_offset = (uint64_t)-300};
    assert_int_equal(pms_counter_page_age(&page, 220), 30);
    page.cap_user_time_short = true;
    page.time_cycles = 250;
    page.time_mask = 0xff;
    assert_int_equal(pms_counter_page_age(&page, 4), 90);
}

TEST(a_regions_share_is_not_the_difference_of_the_bytes)
{
    /* 255000 slots that were 20% memory bound, then as many that were 100%: the byte says 60%. */
    enum { MEMORY_BOUND = 7 };
    uint64_t before = pms_topdown_slots(255000, UINT64_C(51) << 56 | 0xcc, MEMORY_BOUND);
    uint64_t after = pms_topdown_slots(510000, UINT64_C(153) << 56 | 0x66, MEMORY_BOUND);
    assert_int_equal(after - before, 255000);
    assert_int_equal(pms_topdown_slots(UINT64_C(255) << 55, 0xff, 0), UINT64_C(255) << 55);
}

/* No processor lets a program read this one unasked. */
enum { FORBIDDEN_REGISTER = 0xffff };

TEST(a_register_is_not_read_once_its_page_has_changed)
{
    uint32_t lock = 4;
    uint64_t slot, value;
    assert_false(pms_read_register((struct pms_register_guard){&lock, 2, &slot}, FORBIDDEN_REGISTER,
                                   &value));
}

static volatile sig_atomic_t interruptions;

static void note_interruption(__attribute__((unused)) int number)
{
    interruptions++;
}

/* The kernel treats a signal as it does a migration. Resuming the read would fault for ever. */
TEST(an_interrupted_read_is_abandoned)
{
    uint32_t lock = 2;
    uint64_t value, *slot = pms_restart_slot();
    if (!slot)
        skip();
    struct sigaction once = {.sa_handler = note_interruption, .sa_flags = SA_RESETHAND}, before[2];
    sigaction(SIGSEGV, &once, &before[0]);
    sigaction(SIGILL, &once, &before[1]);
    bool read = false;
    while (!read && !interruptions)
        read = pms_read_register((struct pms_register_guard){&lock, lock, slot}, FORBIDDEN_REGISTER,
                                 &value);
    sigaction(SIGSEGV, &before[0], NULL);
    sigaction(SIGILL, &before[1], NULL);
    assert_false(read);
    assert_int_equal(*slot, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_register_is_signed_in_its_own_width),
        cmocka_unit_test(a_short_clock_may_wrap),
        cmocka_unit_test(a_regions_share_is_not_the_difference_of_the_bytes),
        cmocka_unit_test(a_register_is_not_read_once_its_page_has_changed),
        cmocka_unit_test(an_interrupted_read_is_abandoned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
