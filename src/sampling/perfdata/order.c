#include "sampling/perfdata/order.h"

static bool before(const struct pms_record_run *a, const struct pms_record_run *b)
{
    return a->time != b->time ? a->time < b->time : a->sequence < b->sequence;
}

static struct pms_error *heap_push(struct pms_record_run_heap *heap, struct pms_record_run run)
{
    PMS_TRY(pms_vector_reserve(heap, 1));
    size_t at = heap->count++;
    for (; at && before(&run, &heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = run;
    return NULL;
}

/* The earlier child of a node, or NULL. */
static struct pms_record_run *first_child(const struct pms_record_run_heap *heap, size_t parent)
{
    size_t left = 2 * parent + 1;
    if (left >= heap->count)
        return NULL;
    struct pms_record_run *child = &heap->items[left];
    return child + (left + 1 < heap->count && before(child + 1, child));
}

static void sink_top(struct pms_record_run_heap *heap)
{
    struct pms_record_run run = heap->items[0], *hole = heap->items, *child;
    for (; (child = first_child(heap, hole - heap->items)) && before(child, &run); hole = child)
        *hole = *child;
    *hole = run;
}

static struct pms_error *finish_run(struct pms_order *order)
{
    if (!order->growing.block)
        return NULL;
    PMS_TRY(heap_push(order->growing_samples ? &order->samples : &order->changes, order->growing));
    order->newest = PMS_MAX(order->newest, order->growing_time);
    order->growing = (struct pms_record_run){0};
    return NULL;
}

struct pms_error *pms_order_start_run(struct pms_order *order, struct pms_block *block,
                                      const unsigned char *record, uint64_t time)
{
    PMS_TRY(finish_run(order));
    block->users++;
    order->growing = (struct pms_record_run){time, order->sequence++, record, record, block};
    order->growing_samples = pms_record_header(record).type == PERF_RECORD_SAMPLE;
    return NULL;
}

struct pms_error *pms_order_allow(struct pms_order *order, uint64_t limit)
{
    order->limit = limit;
    return finish_run(order);
}

/* The heap with the earliest record, or NULL. */
static const struct pms_record_run_heap *earliest(const struct pms_order *order)
{
    const struct pms_record_run_heap *samples = &order->samples, *changes = &order->changes;
    if (changes->count && (!samples->count || before(changes->items, samples->items)))
        return changes;
    return samples->count ? samples : NULL;
}

uint64_t pms_order_oldest(const struct pms_order *order)
{
    const struct pms_record_run_heap *heap = earliest(order);
    return heap ? heap->items[0].time : order->newest;
}

/* Makes the current run give way where a later one begins. */
static void stop_at(struct pms_order *order, const struct pms_record_run *other)
{
    if (!other)
        return;
    uint64_t last = other->time - (other->sequence < order->current->items[0].sequence);
    order->stop = PMS_MIN(order->stop, last);
}

bool pms_order_switch(struct pms_order *order)
{
    struct pms_record_run_heap *heap = PMS_TAKE(order->current);
    if (heap) {
        if (heap->items[0].at == heap->items[0].end) {
            pms_block_drop(order->pool, heap->items[0].block);
            heap->items[0] = heap->items[--heap->count];
        }
        sink_top(heap);
    }
    const struct pms_record_run_heap *next = earliest(order);
    if (!next || next->items[0].time > order->limit)
        return false;
    bool samples = next == &order->samples;
    const struct pms_record_run_heap *other = samples ? &order->changes : &order->samples;
    order->current = samples ? &order->samples : &order->changes;
    order->stop = order->limit;
    stop_at(order, other->count ? other->items : NULL);
    if (!samples || !order->loose)
        stop_at(order, first_child(next, 0));
    return true;
}

void pms_order_release(struct pms_order *order)
{
    pms_block_drop(order->pool, order->growing.block);
    PMS_FOR_EACH (run, &order->samples)
        pms_block_drop(order->pool, run->block);
    PMS_FOR_EACH (run, &order->changes)
        pms_block_drop(order->pool, run->block);
    pms_vector_release(&order->samples);
    pms_vector_release(&order->changes);
}
