/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * A device for a real, unchanged driver. Its registers are plain memory that the kernel was told
 * not to use (mem=). A timer plays the hardware: it looks at what the driver has selected there,
 * and advances the counters.
 */
#pragma once

#include <linux/platform_device.h>

#include "traffic.h"

struct ram_device {
    /* Set by the model. */
    const char *driver;
    const char *pmu_name;
    size_t size;
    int node;
    void (*reset)(struct ram_device *device); /* optional: writes the identification registers */
    void (*advance)(struct ram_device *device, u64 microseconds);

    void __iomem *registers;
    struct platform_device platform;
    struct resource resources[2];
    struct traffic traffic;
    struct list_head link;
};

int ram_device_add(struct ram_device *device);

/* Adds to a 32-bit register in one step, since the driver may be on another CPU. */
void add_to_register(void __iomem *address, u32 amount);
