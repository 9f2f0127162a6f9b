// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Gives QEMU's PCIe root ports the two counters of Yitian 710's: one for lane events, and one for
 * time-based events. A traffic key is the event.
 */
#include "pcie.h"

#include <linux/bitfield.h>
#include <linux/module.h>
#include <linux/sched/clock.h>

#include "models.h"
#include "traffic.h"

enum { HEADER = 0x4, LANE_CONTROL = 0x8, LANE_COUNT = 0xc, TIME_CONTROL = 0x10, TIME_COUNT = 0x14 };

#define HEADER_REVISION_4 0x40000
#define LANE_EVENT GENMASK(27, 16)
#define LANE_CLEAR_AND_ENABLE GENMASK(4, 0)
#define LANE_CLEAR 0x5
#define TIME_EVENT GENMASK(31, 24)
#define TIME_START BIT(0)

struct port_counter {
    u32 control;
    u64 started_at, stopped_at;
};

static struct port {
    struct pci_dev *device;
    struct traffic traffic;
    struct port_counter lane, time;
} ports[2];

static struct port *port_of(struct pci_dev *device)
{
    return &ports[device != ports[0].device];
}

static u64 count(struct port *port, const struct port_counter *counter, u64 event)
{
    u64 until = counter->stopped_at ?: sched_clock();
    return (until - counter->started_at) * traffic_rate(&port->traffic, event, 0) / NSEC_PER_USEC;
}

u32 pcie_read(struct pci_dev *device, int where)
{
    struct port *port = port_of(device);
    switch (where - PCIE_CAPABILITY) {
    case HEADER:
        return HEADER_REVISION_4;
    case LANE_CONTROL:
        return port->lane.control & ~LANE_CLEAR_AND_ENABLE;
    case LANE_COUNT:
        return count(port, &port->lane, FIELD_GET(LANE_EVENT, port->lane.control));
    case TIME_CONTROL:
        return port->time.control;
    default:
        return count(port, &port->time, FIELD_GET(TIME_EVENT, port->time.control)) >>
               BITS_PER_BYTE * (where - PCIE_CAPABILITY - TIME_COUNT);
    }
}
EXPORT_SYMBOL(pcie_read);

/* The lane counter runs from when it is cleared. The other starts from zero each time. */
void pcie_write(struct pci_dev *device, int where, u32 value)
{
    struct port *port = port_of(device);
    if (where == PCIE_CAPABILITY + LANE_CONTROL) {
        port->lane.control = value;
        if ((value & LANE_CLEAR_AND_ENABLE) == LANE_CLEAR)
            port->lane.started_at = sched_clock();
    } else if (value & TIME_START) {
        port->time = (struct port_counter){value, sched_clock()};
    } else {
        port->time.control = value;
        port->time.stopped_at = sched_clock();
    }
}
EXPORT_SYMBOL(pcie_write);

int pcie_create(void)
{
    struct pci_dev *device = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(ports); i++) {
        char name[32];
        device = ports[i].device = pci_get_class(PCI_CLASS_BRIDGE_PCI_NORMAL, device);
        if (!device)
            return -ENODEV;
        snprintf(name, sizeof(name), "dwc_rootport_%x", pci_dev_id(device));
        traffic_publish(&ports[i].traffic, name);
    }
    return 0;
}
