#include "sampling/stream/deferred.h"

#include "base/cursor.h"

static struct pms_error *let_go(struct pms_deferred *deferred, struct pms_text *records)
{
    if (!pms_deferred_has_released(deferred))
        deferred->released.length = deferred->taken = 0;
    pms_text_append(&deferred->released, records->bytes, records->length);
    deferred->waiting_bytes -= records->length;
    pms_text_release(records);
    return pms_text_check(&deferred->released);
}

struct pms_error *pms_deferred_give_up(struct pms_deferred *deferred, int32_t tid)
{
    size_t thread = pms_map_get(&deferred->by_tid, (uint32_t)tid);
    return thread == PMS_NONE ? NULL : let_go(deferred, &deferred->waiting.items[thread]);
}

struct pms_error *pms_deferred_give_up_all(struct pms_deferred *deferred)
{
    PMS_FOR_EACH (records, &deferred->waiting)
        PMS_TRY(let_go(deferred, records));
    return NULL;
}

struct pms_error *pms_deferred_hold(struct pms_deferred *deferred, int32_t tid,
                                    const unsigned char *record)
{
    size_t thread = pms_map_get(&deferred->by_tid, (uint32_t)tid);
    if (thread == PMS_NONE) {
        thread = deferred->waiting.count;
        PMS_TRY(pms_vector_resize(&deferred->waiting, thread + 1));
        PMS_TRY(pms_map_put(&deferred->by_tid, (uint32_t)tid, thread));
    }
    size_t size = pms_record_header(record).size;
    pms_text_append(&deferred->waiting.items[thread], record, size);
    PMS_TRY(pms_text_check(&deferred->waiting.items[thread]));
    deferred->waiting_bytes += size;
    return deferred->waiting_bytes > PMS_MOST_DEFERRED_BYTES ? pms_deferred_give_up_all(deferred)
                                                             : NULL;
}

struct pms_error *pms_deferred_complete(struct pms_deferred *deferred, int32_t tid,
                                        const unsigned char *record, bool *whole)
{
    struct perf_event_header header = pms_record_header(record);
    struct pms_cursor body = pms_cursor_over(record + sizeof(header), header.size - sizeof(header));
    uint64_t cookie = pms_cursor_u64(&body), count = pms_cursor_u64(&body);
    const void *addresses = pms_cursor_take(&body, count, sizeof(uint64_t));
    *whole = !body.overrun;
    if (!*whole)
        return NULL;
    deferred->cookie = cookie;
    deferred->addresses.length = 0;
    pms_text_append(&deferred->addresses, addresses, count * sizeof(uint64_t));
    PMS_TRY(pms_text_check(&deferred->addresses));
    return pms_deferred_give_up(deferred, tid);
}

const unsigned char *pms_deferred_take(struct pms_deferred *deferred)
{
    const unsigned char *record = (unsigned char *)deferred->released.bytes + deferred->taken;
    deferred->taken += pms_record_header(record).size;
    return record;
}

void pms_deferred_join(const struct pms_deferred *deferred, struct pms_sample_extras *extras)
{
    bool came = pms_chain_from_end(extras, 1) == deferred->cookie;
    extras->deferred_chain = (const unsigned char *)deferred->addresses.bytes;
    extras->deferred_length = came ? deferred->addresses.length / sizeof(uint64_t) : 0;
}

void pms_deferred_release(struct pms_deferred *deferred)
{
    PMS_FOR_EACH (records, &deferred->waiting)
        pms_text_release(records);
    pms_vector_release(&deferred->waiting);
    pms_map_release(&deferred->by_tid);
    pms_text_release(&deferred->released);
    pms_text_release(&deferred->addresses);
}
