/*
 * The order of the commands in each round. It is random, so that no rhythm of the commands or of
 * the machine can favour one. It is also balanced: over the rounds that are dealt together, each
 * command has each place, and follows each other command, as equally often as their number allows.
 */
#pragma once

#include "base/common.h"

#define PMS_MAX_CANDIDATES 64

/* Start with the first two fields. */
struct pms_run_order {
    size_t commands;
    uint64_t random; /* the seed */

    size_t rounds_left;
    size_t command_of[PMS_MAX_CANDIDATES];
    size_t uses_left[2 * PMS_MAX_CANDIDATES]; /* of each row of the design */
};

/* Plans this many further rounds. */
void pms_run_order_deal(struct pms_run_order *order, size_t rounds);

/* Fills in the commands of the next round, of which one must be left. */
void pms_run_order_next(struct pms_run_order *order, size_t *round);
