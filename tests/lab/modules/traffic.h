/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What happens inside a modelled device: how often each event occurs. A scenario programs this by
 * writing lines of "KEY RATE" to /sys/kernel/debug/NAME/traffic, and nothing else is ever counted.
 */
#pragma once

#include <linux/types.h>

enum { TRAFFIC_MAX_FLOWS = 128 };

struct flow {
    u64 key;  /* the event, and where it happens; each model has its own layout */
    u64 rate; /* events in a microsecond */
};

struct traffic {
    struct dentry *folder;
    void (*changed)(void); /* optional */
    unsigned count;
    struct flow flows[TRAFFIC_MAX_FLOWS];
};

void traffic_publish(struct traffic *traffic, const char *name);

/* The summed rate of the flows whose key equals this one outside the ignored bits. */
u64 traffic_rate(const struct traffic *traffic, u64 key, u64 ignored);
