/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Forced into Linux's DesignWare PCIe PMU driver: sends its configuration accesses to pcie.c. */
#pragma once

#include <linux/pci.h>

#include "pcie.h"

#define pci_find_vsec_capability(port, vendor, id) PCIE_CAPABILITY
#define pci_read_config_dword(port, where, value) (*(value) = pcie_read(port, where))
#define pci_write_config_dword pcie_write
#define pci_clear_and_set_config_dword(port, where, clear, set)                                    \
    pcie_write(port, where, (pcie_read(port, where) & ~(clear)) | (set))
