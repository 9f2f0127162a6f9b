// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Four of Yitian 710's DDR sub-channels, two on each die. As on the real chip, only the address in
 * a PMU's name tells its die. A traffic key is the event.
 */
#include <linux/io.h>
#include <linux/module.h>

#include "models.h"
#include "ram_device.h"

#define CONTROL 0xc00
#define CONTROL_START BIT(0)
#define CONTROL_STOP BIT(1)
#define CONTROL_RESET BIT(2)
#define EVENT_SELECT(n) (0xc68 + (n))
#define EVENT_SELECT_EVENT GENMASK(5, 0)
#define EVENT_SELECT_ENABLE BIT(7)
#define COUNTER(n) (0xc78 + 4 * (n))

enum { COUNTERS = 16 };

static const u64 addresses[] = {0x21000000, 0x21080000, 0x40021000000, 0x40021080000};

static struct channel {
    struct ram_device device;
    struct resource on_the_chip;
    char pmu_name[24];
    bool is_running;
} channels[ARRAY_SIZE(addresses)];

/*
 * Start, stop and reset act on all the counters, so users of one PMU can spoil each other's counts.
 * Memory cannot show the driver's preloading of a counter with zero: an idle one is kept at zero.
 */
static void advance(struct ram_device *device, u64 microseconds)
{
    struct channel *channel = container_of(device, struct channel, device);
    u32 command = readl(device->registers + CONTROL);
    writel(0, device->registers + CONTROL);
    if (command & (CONTROL_START | CONTROL_STOP))
        channel->is_running = command & CONTROL_START;

    for (unsigned i = 0; i < COUNTERS; i++) {
        u8 select = readb(device->registers + EVENT_SELECT(i));
        if ((command & CONTROL_RESET) || !(select & EVENT_SELECT_ENABLE)) {
            writel(0, device->registers + COUNTER(i));
        } else if (channel->is_running) {
            u64 rate = traffic_rate(&device->traffic, select & EVENT_SELECT_EVENT, 0);
            add_to_register(device->registers + COUNTER(i), rate * microseconds);
        }
    }
}

/* The driver calls this in place of devm_platform_get_and_ioremap_resource(): see Kbuild. */
void __iomem *ddr_map_registers(struct platform_device *platform, unsigned index,
                                struct resource **resource);
void __iomem *ddr_map_registers(struct platform_device *platform, unsigned index __always_unused,
                                struct resource **resource)
{
    struct channel *channel = container_of(platform, struct channel, device.platform);
    *resource = &channel->on_the_chip;
    return channel->device.registers;
}
EXPORT_SYMBOL(ddr_map_registers);

int ddr_create(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(channels); i++) {
        struct channel *channel = &channels[i];
        channel->on_the_chip = (struct resource)DEFINE_RES_MEM(addresses[i], SZ_4K);
        snprintf(channel->pmu_name, sizeof(channel->pmu_name), "ali_drw_%llx", addresses[i] >> 12);
        channel->device.driver = "ali_drw_pmu";
        channel->device.pmu_name = channel->pmu_name;
        channel->device.size = SZ_4K;
        channel->device.node = NUMA_NO_NODE;
        channel->device.advance = advance;
        int error = ram_device_add(&channel->device);
        if (error)
            return error;
    }
    return 0;
}
