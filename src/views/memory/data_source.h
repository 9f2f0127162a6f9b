/* A sample's data_src word, in its old encoding (level bits) and its new one (a level number). */
#pragma once

#include "base/text.h"

/* Where an access was served, nearest first. Each access has exactly one. */
enum pms_memory_level {
    PMS_LEVEL_L1,
    PMS_LEVEL_FILL_BUFFER,
    PMS_LEVEL_L2,
    PMS_LEVEL_L3,
    PMS_LEVEL_L4,
    PMS_LEVEL_LOCAL_CACHE, /* which one is not said */
    PMS_LEVEL_LOCAL_HITM,
    PMS_LEVEL_LOCAL_PEER,
    PMS_LEVEL_LOCAL_DRAM,
    PMS_LEVEL_REMOTE_CACHE,
    PMS_LEVEL_REMOTE_HITM,
    PMS_LEVEL_REMOTE_PEER,
    PMS_LEVEL_REMOTE_DRAM,
    PMS_LEVEL_PERSISTENT,
    PMS_LEVEL_CXL,
    PMS_LEVEL_IO,
    PMS_LEVEL_UNCACHED,
    PMS_LEVEL_L1_MISS, /* only the miss is known, as for stores */
    PMS_LEVEL_L2_MISS,
    PMS_LEVEL_L3_MISS,
    PMS_LEVEL_UNKNOWN,
    PMS_LEVEL_COUNT,
};

struct pms_memory_access {
    enum pms_memory_level level;
    bool load, store;
    bool locked, tlb_miss;
    bool blocked_by_data, blocked_by_address;
};

/*
 * Older kernels give no hops. "Remote cache, 1 hop" then means another socket on Intel, but from
 * AMD's IBS it means another core complex of the same node.
 */
struct pms_memory_access pms_memory_access_decode(uint64_t data_source, bool from_ibs);

const char *pms_memory_level_name(enum pms_memory_level level);

/* The parts of the word, by the names of perf's sort keys. */
enum pms_data_source_field {
    PMS_SOURCE_OP,
    PMS_SOURCE_MEM,
    PMS_SOURCE_SNOOP,
    PMS_SOURCE_TLB,
    PMS_SOURCE_LOCKED,
    PMS_SOURCE_BLOCKED,
};

/* The bits of the word that the field's text depends on: a sort key. */
uint64_t pms_data_source_field_bits(enum pms_data_source_field field, uint64_t data_source);

/* Appends perf's text, such as "L1 hit" or "HitM". Takes the whole word or the field's bits. */
void pms_data_source_field_text(struct pms_text *out, enum pms_data_source_field field,
                                uint64_t data_source);

/* Appends what `perf script -F data_src` prints after the number: "|OP LOAD|LVL L1 hit|...". */
void pms_data_source_text(struct pms_text *out, uint64_t data_source);
