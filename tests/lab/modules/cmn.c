// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Two CMN-700 meshes of two by two crosspoints. Each crosspoint has a home node on its first port,
 * and one other node on its second. A traffic key is NODE_ID << 16 | EVENT.
 *
 * As on real machines, the order of probing says nothing: arm_cmn_0 is on the second NUMA node.
 */
#include <linux/bitfield.h>
#include <linux/io.h>

#include "models.h"
#include "ram_device.h"

/* In every node. */
#define NODE_INFO 0x0000
#define CHILD_INFO 0x0080
#define CHILD_POINTERS 0x0100
#define EVENT_SELECT 0x2000
/* In the root. */
#define PART_NUMBER 0x0008
#define CHANNELS 0x0900
#define MORE_CHANNELS 0x0908
/* In a crosspoint, whose four 16-bit local counters carry into global ones. */
#define PORT_DEVICE(port) (0x0008 + 8 * (port))
#define LOCAL_CONFIG 0x2210
#define LOCAL_IS_PAIRED(n) BIT_ULL(4 + (n))
#define LOCAL_CARRIES_TO(config, n) (((config) >> (16 + 4 * (n))) & 7)
#define LOCAL_INPUT(config, n) (((config) >> (32 + 8 * (n))) & 0x3f)
#define LOCAL_COUNTER(n) (0x2220 + 2 * (n))
/* In the debug and trace controller. */
#define GLOBAL_COUNTER(n) (0x2000 + (n) / 2 * 16 + (n) % 2 * 4)
#define CONTROL 0x2100
#define CONTROL_ENABLE BIT(0)

enum { CROSSPOINTS = 4, PORTS = 2, LOCAL_COUNTERS = 4, NODE_SIZE = SZ_16K };
enum { PORT_SHIFT = 2, FIRST_DEVICE_INPUT = 0x10, CONTROLLER_ID = 0x04, NODE_ID_SHIFT = 16 };
enum node_type { ROOT = 2, DTC = 3, HN_F = 5, XP = 6, SBSX = 7, RN_I = 0xa, RN_D = 0xd, TYPES };

static const struct crosspoint {
    u16 id;
    enum node_type ports[PORTS];
} crosspoints[CROSSPOINTS] = {
    {0x00, {HN_F, DTC}},
    {0x10, {HN_F, RN_I}},
    {0x08, {HN_F, SBSX}},
    {0x18, {HN_F, RN_D}},
};

/* The root comes first, then the devices by id, then the crosspoints. */
static size_t device_offset(u16 id)
{
    return (1 + (id >> PORT_SHIFT)) * NODE_SIZE;
}

static size_t crosspoint_offset(unsigned index)
{
    return (1 + CROSSPOINTS * PORTS + index) * NODE_SIZE;
}

static void describe_node(void __iomem *node, enum node_type type, u64 id, u64 ordinal,
                          unsigned children)
{
    writeq(type | id << 16 | ordinal << 32, node + NODE_INFO);
    writeq(children | CHILD_POINTERS << 16, node + CHILD_INFO);
}

static void reset(struct ram_device *device)
{
    void __iomem *root = device->registers;
    describe_node(root, ROOT, 0, 0, CROSSPOINTS);
    writeq(0x4ULL << 32 | 0x3c, root + PART_NUMBER);
    /* One channel of each kind. */
    writeq(BIT_ULL(52) | BIT_ULL(50), root + CHANNELS);
    writeq(BIT_ULL(2) | BIT_ULL(0), root + MORE_CHANNELS);

    unsigned ordinals[TYPES] = {};
    for (unsigned i = 0; i < CROSSPOINTS; i++) {
        void __iomem *crosspoint = root + crosspoint_offset(i);
        writeq(crosspoint_offset(i), root + CHILD_POINTERS + 8 * i);
        describe_node(crosspoint, XP, crosspoints[i].id, i, PORTS);
        for (unsigned port = 0; port < PORTS; port++) {
            enum node_type type = crosspoints[i].ports[port];
            u16 id = crosspoints[i].id | port << PORT_SHIFT;
            /* The driver asks only whether something is connected. */
            writeq(1, crosspoint + PORT_DEVICE(port));
            writeq(device_offset(id), crosspoint + CHILD_POINTERS + 8 * port);
            describe_node(root + device_offset(id), type, id, ordinals[type]++, 0);
        }
    }
}

/* A local counter's input names a device of the crosspoint, and one of its four selected events. */
static u64 input_rate(const struct ram_device *device, u16 crosspoint_id, unsigned input)
{
    if (input < FIRST_DEVICE_INPUT)
        return 0;
    u64 id = crosspoint_id | (input - FIRST_DEVICE_INPUT) / 4;
    u8 event = readb(device->registers + device_offset(id) + EVENT_SELECT + input % 4);
    return traffic_rate(&device->traffic, id << NODE_ID_SHIFT | event, 0);
}

static void advance(struct ram_device *device, u64 microseconds)
{
    void __iomem *controller = device->registers + device_offset(CONTROLLER_ID);
    if (!(readl(controller + CONTROL) & CONTROL_ENABLE))
        return;
    for (unsigned i = 0; i < CROSSPOINTS; i++) {
        void __iomem *crosspoint = device->registers + crosspoint_offset(i);
        u64 config = readq(crosspoint + LOCAL_CONFIG);
        for (unsigned n = 0; n < LOCAL_COUNTERS; n++) {
            if (!(config & LOCAL_IS_PAIRED(n)))
                continue;
            u64 rate = input_rate(device, crosspoints[i].id, LOCAL_INPUT(config, n));
            u64 sum = readw(crosspoint + LOCAL_COUNTER(n)) + rate * microseconds;
            writew(sum, crosspoint + LOCAL_COUNTER(n));
            add_to_register(controller + GLOBAL_COUNTER(LOCAL_CARRIES_TO(config, n)), sum >> 16);
        }
    }
}

static int add_mesh(struct ram_device *mesh, const char *pmu_name, int node)
{
    mesh->driver = "arm-cmn";
    mesh->pmu_name = pmu_name;
    mesh->size = crosspoint_offset(CROSSPOINTS);
    mesh->node = node;
    mesh->reset = reset;
    mesh->advance = advance;
    return ram_device_add(mesh);
}

int cmn_create(void)
{
    static struct ram_device first, second;
    return add_mesh(&first, "arm_cmn_0", 1) ?: add_mesh(&second, "arm_cmn_1", 0);
}
