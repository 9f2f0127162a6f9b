/* The rounds are the rows of a Williams design, drawn from an urn. */
#include "counting/compare/order.h"

/* SplitMix64, so that a seed gives the same order on every machine. */
static size_t random_below(struct pms_run_order *order, size_t bound)
{
    uint64_t mixed = order->random += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return (mixed ^ mixed >> 31) % bound;
}

/* An odd number of commands needs each row backwards as well. */
static size_t row_count(const struct pms_run_order *order)
{
    return order->commands * (1 + order->commands % 2);
}

void pms_run_order_deal(struct pms_run_order *order, size_t rounds)
{
    for (size_t i = 0; i < order->commands; i++) {
        size_t other = random_below(order, i + 1);
        order->command_of[i] = order->command_of[other];
        order->command_of[other] = i;
    }
    size_t rows = row_count(order);
    for (size_t row = 0; row < rows; row++)
        order->uses_left[row] = rounds / rows + (row < rounds % rows);
    order->rounds_left = rounds;
}

void pms_run_order_next(struct pms_run_order *order, size_t *round)
{
    size_t count = order->commands, row = 0;
    for (size_t drawn = random_below(order, order->rounds_left--); drawn >= order->uses_left[row];)
        drawn -= order->uses_left[row++];
    order->uses_left[row]--;
    for (size_t place = 0; place < count; place++) {
        /* The first row is 0, 1, -1, 2, -2 and so on, and each further row adds 1. */
        size_t first_row = place % 2 ? (place + 1) / 2 : count - place / 2;
        round[row < count ? place : count - 1 - place] =
            order->command_of[(first_row + row) % count];
    }
}
