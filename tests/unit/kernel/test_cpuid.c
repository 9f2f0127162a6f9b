#include "check.h"

#include "kernel/cpuid.h"

struct leaf {
    uint32_t leaf, subleaf;
    struct pms_cpuid_registers registers;
};

static const struct leaf *leaves;

static struct pms_cpuid_registers read_leaf(uint32_t leaf, uint32_t subleaf)
{
    for (const struct leaf *at = leaves; at->leaf || at->registers.eax; at++)
        if (at->leaf == leaf && at->subleaf == subleaf)
            return at->registers;
    return (struct pms_cpuid_registers){0};
}

#define expect_counters(mixed, wanted_general, wanted_fixed, ...)                                  \
    do {                                                                                           \
        leaves = (const struct leaf[]){__VA_ARGS__, {0}};                                          \
        struct pms_cpuid_counters found = pms_cpuid_decode(read_leaf, mixed);                      \
        assert_int_equal(found.general, wanted_general);                                           \
        assert_int_equal(found.fixed, wanted_fixed);                                               \
    } while (0)

TEST(leaf_10_gives_counts_and_from_version_5_a_bitmap)
{
    expect_counters(false, 0xf, 0x7, {0, 0, {0x16}}, {10, 0, {0x07300404, 0, 0, 0x603}});
    expect_counters(false, 0xff, 0xf, {0, 0, {0x20}}, {10, 0, {0x08300805, 0, 0xf, 0x8604}});
    expect_counters(false, 0xff, 0x77, {0, 0, {0x23}}, {10, 0, {0x0d300806, 0, 0x77, 0x8603}});
}

TEST(only_a_hypervisor_hides_the_first_fixed_counters)
{
    expect_counters(false, 0x3, 0x7, {0, 0, {10}}, {10, 0, {0x07280202}});
    expect_counters(false, 0x3, 0, {0, 0, {10}}, {1, 0, {.ecx = 1U << 31}}, {10, 0, {0x07280202}});
    expect_counters(false, 0, 0, {0, 0, {0x20}}, {10, 0, {0}});
    expect_counters(false, 0, 0, {0, 0, {5}}, {10, 0, {0x07300404}});
}

TEST(mixed_cores_need_leaf_0x23)
{
    expect_counters(true, 0, 0, {0, 0, {0x20}}, {10, 0, {0x07300605, 0, 0x7, 0x8603}});
    expect_counters(true, 0x3ff, 0xf, {0, 0, {0x23}}, {7, 1, {1 << 8}}, {0x23, 0, {0xb}},
                    {0x23, 1, {0x3ff, 0xf}}, {10, 0, {0x0d300806, 0, 0x7, 0x8603}});
    expect_counters(true, 0, 0, {0, 0, {0x23}}, {7, 1, {1 << 8}}, {0x23, 0, {0x1}},
                    {0x23, 1, {0x3ff, 0xf}});
}

TEST(amd_has_its_own_leaves)
{
    expect_counters(false, 0x1f, 0, {0, 0, {0x10}}, {0x80000000, 0, {0x80000028}},
                    {0x80000022, 0, {0x7, 0x4105}});
    expect_counters(false, 0x3f, 0, {0, 0, {0x10}}, {0x80000000, 0, {0x80000020}},
                    {0x80000001, 0, {.ecx = 1 << 23}});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(leaf_10_gives_counts_and_from_version_5_a_bitmap),
        cmocka_unit_test(only_a_hypervisor_hides_the_first_fixed_counters),
        cmocka_unit_test(mixed_cores_need_leaf_0x23),
        cmocka_unit_test(amd_has_its_own_leaves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
