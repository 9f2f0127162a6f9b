#include "check.h"
#include "sampling/stream/maps.h"

enum { SPACE = 200, PROCESSES = 4 };

/* The dso at each address, kept the slow way. */
struct model {
    struct pms_maps *maps;
    uint32_t dso[SPACE];
};

static void assert_same(const struct model *model)
{
    uint32_t below = 0;
    for (uint64_t address = 0; address < SPACE; address++) {
        const struct pms_mapped *found = pms_maps_find(model->maps, address);
        assert_int_equal(found ? found->dso : 0, model->dso[address]);
        below = model->dso[address] ? model->dso[address] : below;
        found = pms_maps_at_or_below(model->maps, address);
        assert_int_equal(found ? found->dso : 0, below);
    }
}

static void map_at_random(struct model *model, uint32_t dso, uint64_t *seed, uint32_t *versions)
{
    uint64_t start = random_below(seed, SPACE), size = random_below(seed, 30);
    struct pms_mapped mapped = {.start = start, .end = PMS_MIN(start + size, SPACE), .dso = dso};
    uint32_t version = model->maps ? model->maps->version : 0;
    assert_ok(pms_maps_add(&model->maps, mapped, versions));
    for (uint64_t address = mapped.start; address < mapped.end; address++) {
        if (model->dso[address])
            assert_int_not_equal(model->maps->version, version);
        model->dso[address] = dso;
    }
}

TEST(random_maps_and_forks_match_a_model)
{
    for (uint64_t round = 0; round < 20; round++) {
        struct model models[PROCESSES] = {0};
        uint32_t versions = 0;
        uint64_t seed = round;
        for (uint32_t step = 1; step < 100; step++) {
            struct model *model = &models[random_below(&seed, PROCESSES)];
            if (random_below(&seed, 8)) {
                map_at_random(model, step, &seed, &versions);
            } else {
                struct model child = models[random_below(&seed, PROCESSES)];
                pms_maps_share(child.maps);
                pms_maps_drop(model->maps);
                *model = child;
            }
            for (size_t i = 0; i < PROCESSES; i++)
                assert_same(&models[i]);
        }
        for (size_t i = 0; i < PROCESSES; i++)
            pms_maps_drop(models[i].maps);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_maps_and_forks_match_a_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
