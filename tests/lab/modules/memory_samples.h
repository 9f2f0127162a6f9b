/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The samples of Sapphire Rapids' load and store latency events. */
#pragma once

#include "core_pmu.h"

enum { MEM_LOADS = 0x01cd, MEM_STORES = 0x02cd };

/* Makes a file in FOLDER/emitted for each kind of sample, which counts those written. */
void publish_memory_samples(struct dentry *folder);

bool describe_memory_sample(struct counter *counter, struct pt_regs *regs,
                            struct perf_sample_data *sample);
