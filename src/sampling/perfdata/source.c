#include "sampling/perfdata/source.h"

#include "sampling/perfdata/features.h"

enum { MISC_FILTERED_BY_BPF = 1 << 15 };

void pms_record_source_init(struct pms_record_source *source,
                            const struct pms_record_source_methods *methods, const char *name,
                            bool switches)
{
    *source = (struct pms_record_source){
        methods,
        name,
        .promised_end = UINT64_MAX,
        .ordered_types = 1 << PERF_RECORD_SAMPLE | 1 << PERF_RECORD_MMAP | 1 << PERF_RECORD_MMAP2 |
                         1 << PERF_RECORD_COMM | 1 << PERF_RECORD_FORK | 1 << PERF_RECORD_EXIT |
                         1 << PERF_RECORD_KSYMBOL | 1 << PMS_RECORD_CALLCHAIN_DEFERRED,
        .order = {.index = &source->index, .pool = &source->pool},
    };
    if (switches)
        pms_record_source_order_switches(source);
}

void pms_record_source_order_switches(struct pms_record_source *source)
{
    source->ordered_types |= 1 << PERF_RECORD_SWITCH | 1 << PERF_RECORD_SWITCH_CPU_WIDE |
                             1 << PERF_RECORD_LOST | 1 << PERF_RECORD_READ;
}

void pms_record_source_release(struct pms_record_source *source)
{
    pms_order_release(&source->order);
    pms_block_drop(&source->pool, source->added.block);
    pms_block_pool_release(&source->pool);
    pms_event_index_release(&source->index);
    pms_perfdata_header_release(&source->header);
    pms_arena_release(&source->arena);
}

bool pms_record_source_count(struct pms_record_source *source, const unsigned char *record)
{
    struct pms_record_counts *counts = &source->counts;
    struct perf_event_header header = pms_record_header(record);
    struct pms_cursor body = pms_cursor_over(record + sizeof(header), header.size - sizeof(header));
    if (header.type == PERF_RECORD_LOST) {
        pms_cursor_u64(&body);
        counts->lost_records += pms_cursor_u64(&body);
    } else if (header.type == PERF_RECORD_LOST_SAMPLES && !(header.misc & MISC_FILTERED_BY_BPF)) {
        counts->lost_samples += pms_cursor_u64(&body);
    } else if (header.type == PERF_RECORD_AUX) {
        pms_cursor_take(&body, 2, sizeof(uint64_t));
        uint64_t flags = pms_cursor_u64(&body);
        counts->trace_truncations += !!(flags & PERF_AUX_FLAG_TRUNCATED);
        counts->trace_collisions += !!(flags & PERF_AUX_FLAG_COLLISION);
    }
    counts->throttles += header.type == PERF_RECORD_THROTTLE;
    counts->unknown += header.type > PMS_RECORD_CALLCHAIN_DEFERRED;
    return !body.overrun;
}

struct pms_error *pms_record_source_add(struct pms_record_source *source, const void *record)
{
    struct perf_event_header header = pms_record_header(record);
    if (header.size < sizeof(header))
        return pms_error_new(PMS_ERROR_INVALID, "%s gives a record of no size", source->name);
    if (!pms_record_source_orders(source, header.type)) {
        if (!pms_record_source_count(source, record))
            pms_record_source_note_damage(source, 0, "a record is shorter than its contents");
        return NULL;
    }
    const unsigned char *copy;
    PMS_TRY(pms_block_lane_copy(&source->added, &source->pool, record, header.size, &copy));
    return pms_order_add(&source->order, source->added.block, copy);
}

struct pms_error *pms_record_source_end_round(struct pms_record_source *source)
{
    PMS_TRY(pms_order_allow(&source->order, source->round_end));
    source->round_end = source->order.newest;
    return NULL;
}

struct pms_error *pms_record_source_end(struct pms_record_source *source)
{
    source->ended = true;
    return pms_order_allow(&source->order, UINT64_MAX);
}

void pms_record_source_note_damage(struct pms_record_source *source, uint64_t offset,
                                   const char *what)
{
    if (offset >= source->promised_end)
        return;
    source->damage_count++;
    if (!source->damage || offset < source->damage_offset) {
        source->damage = what;
        source->damage_offset = offset;
    }
}
