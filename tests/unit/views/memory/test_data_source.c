#include <linux/perf_event.h>

#include "check.h"
#include "views/memory/data_source.h"

#define LOAD PERF_MEM_S(OP, LOAD)
#define HIT (LOAD | PERF_MEM_S(LVL, HIT))
#define OLD(name) PERF_MEM_S(LVL, name)
#define NEW(name) PERF_MEM_S(LVLNUM, name)
#define REMOTE PERF_MEM_S(REMOTE, REMOTE)
#define HITM PERF_MEM_S(SNOOP, HITM)
#define FORWARD (UINT64_C(1) << 38)
#define PEER (UINT64_C(2) << 38)
#define HOPS(count) ((UINT64_C(1) + (count)) << 43)

static const char *level_of(uint64_t word, bool from_ibs)
{
    return pms_memory_level_name(pms_memory_access_decode(word, from_ibs).level);
}

TEST(both_encodings_give_one_level)
{
    static const struct {
        uint64_t word;
        const char *level, *text;
    } cases[] = {
        {HIT | OLD(L1), "L1", "L1 hit"},
        {HIT | OLD(L1) | NEW(NA), "L1", "L1 hit"},
        {HIT | OLD(LFB), "LFB", "LFB/MAB hit"},
        {HIT | NEW(L2), "L2", "L2 hit"},
        {LOAD | NEW(L2), "L2", "L2 "},
        {HIT | OLD(L3) | HITM, "local HITM", "L3 hit"},
        {LOAD | OLD(MISS) | OLD(L3) | NEW(L3), "L3 miss", "L3 miss"},
        {HIT | OLD(LOC_RAM), "local DRAM", "Local RAM hit"},
        {HIT | OLD(REM_RAM1), "remote DRAM", "Remote RAM (1 hop) hit"},
        {HIT | OLD(REM_RAM1) | NEW(L3) | REMOTE, "remote DRAM", "Remote L3 hit"},
        {HIT | NEW(RAM) | REMOTE, "remote DRAM", "Remote RAM hit"},
        {HIT | OLD(REM_CCE1) | HITM, "remote HITM", "Remote Cache (1 hop) hit"},
        {HIT | NEW(ANY_CACHE) | REMOTE | HITM, "remote HITM", "Remote Any cache hit"},
        {HIT | NEW(ANY_CACHE) | REMOTE | FORWARD, "remote cache", "Remote Any cache hit"},
        {HIT | NEW(L2) | REMOTE | HOPS(0) | HITM, "local HITM", "Remote core, same node L2 hit"},
        {HIT | NEW(RAM) | REMOTE | HOPS(2), "remote DRAM", "Remote socket, same board RAM hit"},
        {HIT | NEW(L2) | PEER, "local peer", "L2 hit"},
        {HIT | NEW(ANY_CACHE) | REMOTE | PEER, "remote peer", "Remote Any cache hit"},
        {HIT | NEW(PMEM) | REMOTE, "PMEM", "Remote PMEM hit"},
        {HIT | OLD(L1) | OLD(L2), "L1", "L1 or L2 hit"},
        {LOAD | OLD(NA) | NEW(NA), "unknown", "N/A"},
    };
    for (size_t i = 0; i < PMS_LENGTH(cases); i++) {
        PMS_SCOPED(pms_text_release) struct pms_text text = {0};
        pms_data_source_field_text(&text, PMS_SOURCE_MEM, cases[i].word);
        assert_string_equal(pms_text_string(&text), cases[i].text);
        assert_string_equal(level_of(cases[i].word, false), cases[i].level);
    }
}

TEST(another_core_complex_of_the_node_is_local)
{
    const uint64_t near = HIT | OLD(REM_CCE1), far = HIT | OLD(REM_CCE2);
    const uint64_t numbered = NEW(ANY_CACHE) | REMOTE;
    assert_string_equal(level_of(0x83600808042, false), "local HITM");
    assert_string_equal(level_of(near | numbered | HOPS(0), true), "local cache");
    assert_string_equal(level_of(far | numbered | HOPS(1) | HITM, true), "remote HITM");
    /* As Linux 6.1 says it. */
    assert_string_equal(level_of(near | HITM, true), "local HITM");
    assert_string_equal(level_of(near, true), "local cache");
    assert_string_equal(level_of(far | HITM, true), "remote HITM");
    assert_string_equal(level_of(HIT | OLD(REM_RAM1), true), "remote DRAM");
}

TEST(every_field_has_its_text)
{
    uint64_t word = HIT | NEW(L3) | PERF_MEM_S(SNOOP, HIT) | FORWARD | PERF_MEM_S(LOCK, LOCKED) |
                    PERF_MEM_S(TLB, L2) | PERF_MEM_S(TLB, MISS) | PERF_MEM_S(BLK, DATA) |
                    PERF_MEM_S(BLK, ADDR);
    PMS_SCOPED(pms_text_release) struct pms_text text = {0};
    pms_data_source_text(&text, word);
    assert_string_equal(pms_text_string(&text),
                        "|OP LOAD|LVL L3 hit|SNP Hit or Fwd|TLB L2 miss|LCK Yes|BLK  Data Addr");
    struct pms_memory_access access = pms_memory_access_decode(word, false);
    assert_true(access.load && !access.store && access.locked && access.tlb_miss);
    assert_true(access.blocked_by_data && access.blocked_by_address);
}

TEST(a_fields_text_depends_on_its_bits_alone)
{
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        uint64_t word = random_next(&seed);
        enum pms_data_source_field field = random_below(&seed, PMS_SOURCE_BLOCKED + 1);
        PMS_SCOPED(pms_text_release) struct pms_text whole = {0}, part = {0};
        pms_data_source_field_text(&whole, field, word);
        pms_data_source_field_text(&part, field, pms_data_source_field_bits(field, word));
        assert_string_equal(pms_text_string(&whole), pms_text_string(&part));
        assert_in_range(pms_memory_access_decode(word, i % 2).level, 0, PMS_LEVEL_COUNT - 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_encodings_give_one_level),
        cmocka_unit_test(another_core_complex_of_the_node_is_local),
        cmocka_unit_test(every_field_has_its_text),
        cmocka_unit_test(a_fields_text_depends_on_its_bits_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
