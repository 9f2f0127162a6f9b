// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Two SMMUv3 counter groups of eight counters. The first filters each counter by its own stream
 * id; the second has one filter for all. A traffic key is STREAM << 16 | EVENT.
 */
#include <linux/bitfield.h>
#include <linux/io.h>

#include "models.h"
#include "ram_device.h"

#define COUNTER(n) (4 * (n))
#define EVENT_TYPE(n) (0x400 + 4 * (n))
#define EVENT_TYPE_EVENT GENMASK(15, 0)
#define EVENT_TYPE_SPAN BIT(29)
#define STREAM_MATCH(n) (0xa00 + 4 * (n))
#define CONFIGURATION 0xe00
#define CONFIGURATION_LAST_COUNTER GENMASK(5, 0)
#define CONFIGURATION_LAST_BIT GENMASK(13, 8)
#define CONFIGURATION_GLOBAL_FILTER BIT(23)
#define CONTROL 0xe04
#define CONTROL_ENABLE BIT(0)
#define IDENTIFIER 0xe08
#define IMPLEMENTED_EVENTS 0xe20

enum { COUNTERS = 8, CYCLES = 0, STREAM_SHIFT = 16, MMU_600 = 0x4830243b };

struct smmu {
    struct ram_device device;
    bool has_global_filter;
};

static bool has_global_filter(const struct ram_device *device)
{
    return container_of(device, struct smmu, device)->has_global_filter;
}

static void reset(struct ram_device *device)
{
    writel(FIELD_PREP(CONFIGURATION_LAST_COUNTER, COUNTERS - 1) |
               FIELD_PREP(CONFIGURATION_LAST_BIT, 31) |
               (has_global_filter(device) ? CONFIGURATION_GLOBAL_FILTER : 0),
           device->registers + CONFIGURATION);
    writel(MMU_600, device->registers + IDENTIFIER);
    writeq(GENMASK(7, 0), device->registers + IMPLEMENTED_EVENTS);
}

static u64 counter_rate(const struct ram_device *device, unsigned counter)
{
    unsigned filter = has_global_filter(device) ? 0 : counter;
    u64 event = readl(device->registers + EVENT_TYPE(counter)) & EVENT_TYPE_EVENT;
    if (event == CYCLES)
        return traffic_rate(&device->traffic, CYCLES, 0);

    /* A span ignores the stream id's bits up to and including the lowest zero. */
    u64 stream = readl(device->registers + STREAM_MATCH(filter));
    bool is_span = readl(device->registers + EVENT_TYPE(filter)) & EVENT_TYPE_SPAN;
    u64 ignored = is_span ? stream ^ (stream + 1) : 0;
    return traffic_rate(&device->traffic, stream << STREAM_SHIFT | event, ignored << STREAM_SHIFT);
}

/*
 * Memory keeps only the last write to the registers that enable single counters, so all of them
 * run. The driver cannot tell: it loads a counter on starting it, and reads it on stopping.
 */
static void advance(struct ram_device *device, u64 microseconds)
{
    if (!(readl(device->registers + CONTROL) & CONTROL_ENABLE))
        return;
    for (unsigned i = 0; i < COUNTERS; i++)
        add_to_register(device->registers + COUNTER(i), counter_rate(device, i) * microseconds);
}

static int add_smmu(struct smmu *smmu, const char *pmu_name)
{
    smmu->device.driver = "arm-smmu-v3-pmcg";
    smmu->device.pmu_name = pmu_name;
    smmu->device.size = SZ_64K;
    smmu->device.node = NUMA_NO_NODE;
    smmu->device.reset = reset;
    smmu->device.advance = advance;
    return ram_device_add(&smmu->device);
}

int smmu_create(void)
{
    static struct smmu separate, global = {.has_global_filter = true};
    return add_smmu(&separate, "smmuv3_pmcg_60000") ?: add_smmu(&global, "smmuv3_pmcg_60010");
}
