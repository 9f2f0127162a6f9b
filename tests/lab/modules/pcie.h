/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The vendor's capability of Yitian 710's root ports, which holds their counters. */
#pragma once

#include <linux/pci.h>

#define PCIE_CAPABILITY 0x200

u32 pcie_read(struct pci_dev *device, int where);
void pcie_write(struct pci_dev *device, int where, u32 value);
