#include "views/memory/data_source.h"

/* Fields by position, since the newer ones are missing from some distributions' headers. */
struct field {
    unsigned shift, width;
};
#define OP ((struct field){0, 5})
#define LEVEL_BITS ((struct field){5, 14})
#define SNOOP ((struct field){19, 5})
#define LOCK ((struct field){24, 2})
#define TLB ((struct field){26, 7})
#define LEVEL_NUMBER ((struct field){33, 4})
#define REMOTE ((struct field){37, 1})
#define SNOOP_EXTRA ((struct field){38, 2})
#define BLOCKED ((struct field){40, 3})
#define HOPS ((struct field){43, 3})

/* Bit 0 of most fields says "not available". Levels and TLBs have the next two in common too. */
enum { ABSENT = 1, HIT = 2, MISS = 4, FIRST_PLACE_BIT = 3 };
enum { OP_LOAD = 2, OP_STORE = 4 };
enum { SNOOP_HITM = 16, SNOOP_EXTRA_PEER = 2 };
enum { LOCKED = 2, BLOCKED_BY_DATA = 2, BLOCKED_BY_ADDRESS = 4 };
enum { CACHE_AFTER_ONE_HOP = 1 << 10, HOPS_SAME_NODE = 1 };

struct place {
    const char *name;
    enum pms_memory_level level;
};

static const struct place places_by_bit[] = {
    {"L1", PMS_LEVEL_L1},
    {"LFB/MAB", PMS_LEVEL_FILL_BUFFER},
    {"L2", PMS_LEVEL_L2},
    {"L3", PMS_LEVEL_L3},
    {"Local RAM", PMS_LEVEL_LOCAL_DRAM},
    {"Remote RAM (1 hop)", PMS_LEVEL_REMOTE_DRAM},
    {"Remote RAM (2 hops)", PMS_LEVEL_REMOTE_DRAM},
    {"Remote Cache (1 hop)", PMS_LEVEL_REMOTE_CACHE},
    {"Remote Cache (2 hops)", PMS_LEVEL_REMOTE_CACHE},
    {"I/O", PMS_LEVEL_IO},
    {"Uncached", PMS_LEVEL_UNCACHED},
};

static const struct place places_by_number[16] = {
    [1] = {"L1", PMS_LEVEL_L1},
    [2] = {"L2", PMS_LEVEL_L2},
    [3] = {"L3", PMS_LEVEL_L3},
    [4] = {"L4", PMS_LEVEL_L4},
    [5] = {"L2 MHB", PMS_LEVEL_FILL_BUFFER},
    [6] = {"Memory-side Cache", PMS_LEVEL_L4},
    [7] = {"L0", PMS_LEVEL_L1},
    [8] = {"Uncached", PMS_LEVEL_UNCACHED},
    [9] = {"CXL", PMS_LEVEL_CXL},
    [10] = {"I/O", PMS_LEVEL_IO},
    [11] = {"Any cache", PMS_LEVEL_LOCAL_CACHE},
    [12] = {"LFB/MAB", PMS_LEVEL_FILL_BUFFER},
    [13] = {"RAM", PMS_LEVEL_LOCAL_DRAM},
    [14] = {"PMEM", PMS_LEVEL_PERSISTENT},
};

static uint64_t mask(struct field field)
{
    return ((UINT64_C(1) << field.width) - 1) << field.shift;
}

static unsigned get(uint64_t word, struct field field)
{
    return (unsigned)((word & mask(field)) >> field.shift);
}

/* The level that the word names, whether it hit there or missed. */
static enum pms_memory_level named_level(uint64_t word)
{
    const struct place *numbered = &places_by_number[get(word, LEVEL_NUMBER)];
    unsigned bits = get(word, LEVEL_BITS) >> FIRST_PLACE_BIT;
    enum pms_memory_level by_bit =
        bits ? places_by_bit[__builtin_ctz(bits)].level : PMS_LEVEL_UNKNOWN;
    /* The old bits can be the more exact: some kernels number a remote cache "L3" or "any". */
    if (!numbered->name || (bits && __builtin_popcount(bits) == 1 &&
                            (by_bit == PMS_LEVEL_REMOTE_CACHE || by_bit == PMS_LEVEL_REMOTE_DRAM)))
        return by_bit;
    return numbered->level;
}

static enum pms_memory_level missed_level(enum pms_memory_level named)
{
    if (named == PMS_LEVEL_L1)
        return PMS_LEVEL_L1_MISS;
    if (named == PMS_LEVEL_L2)
        return PMS_LEVEL_L2_MISS;
    return named == PMS_LEVEL_L3 ? PMS_LEVEL_L3_MISS : PMS_LEVEL_UNKNOWN;
}

static enum pms_memory_level serving_level(uint64_t word)
{
    enum pms_memory_level level = named_level(word);
    /* POWER and AMD also call another core of the same node remote, and tell it by the hops. */
    bool same_node = get(word, HOPS) == HOPS_SAME_NODE;
    if (same_node && level == PMS_LEVEL_REMOTE_CACHE)
        level = PMS_LEVEL_LOCAL_CACHE;
    bool remote = (get(word, REMOTE) && !same_node) || level == PMS_LEVEL_REMOTE_CACHE ||
                  level == PMS_LEVEL_REMOTE_DRAM;
    if (get(word, SNOOP) & SNOOP_HITM)
        return remote ? PMS_LEVEL_REMOTE_HITM : PMS_LEVEL_LOCAL_HITM;
    if (get(word, SNOOP_EXTRA) & SNOOP_EXTRA_PEER)
        return remote ? PMS_LEVEL_REMOTE_PEER : PMS_LEVEL_LOCAL_PEER;
    if ((get(word, LEVEL_BITS) & (HIT | MISS)) == MISS)
        return missed_level(level);
    if (remote && level == PMS_LEVEL_LOCAL_DRAM)
        return PMS_LEVEL_REMOTE_DRAM;
    return remote && level <= PMS_LEVEL_LOCAL_CACHE ? PMS_LEVEL_REMOTE_CACHE : level;
}

struct pms_memory_access pms_memory_access_decode(uint64_t data_source, bool from_ibs)
{
    if (from_ibs && get(data_source, LEVEL_BITS) & CACHE_AFTER_ONE_HOP && !get(data_source, HOPS))
        data_source |= (uint64_t)HOPS_SAME_NODE << HOPS.shift;
    unsigned op = get(data_source, OP), tlb = get(data_source, TLB);
    return (struct pms_memory_access){
        .level = serving_level(data_source),
        .load = op & OP_LOAD,
        .store = (op & (OP_LOAD | OP_STORE)) == OP_STORE,
        .locked = get(data_source, LOCK) & LOCKED,
        .tlb_miss = tlb & MISS,
        .blocked_by_data = get(data_source, BLOCKED) & BLOCKED_BY_DATA,
        .blocked_by_address = get(data_source, BLOCKED) & BLOCKED_BY_ADDRESS,
    };
}

const char *pms_memory_level_name(enum pms_memory_level level)
{
    static const char *const names[PMS_LEVEL_COUNT] = {
        [PMS_LEVEL_L1] = "L1",
        [PMS_LEVEL_FILL_BUFFER] = "LFB",
        [PMS_LEVEL_L2] = "L2",
        [PMS_LEVEL_L3] = "L3",
        [PMS_LEVEL_L4] = "L4",
        [PMS_LEVEL_LOCAL_CACHE] = "local cache",
        [PMS_LEVEL_LOCAL_HITM] = "local HITM",
        [PMS_LEVEL_LOCAL_PEER] = "local peer",
        [PMS_LEVEL_LOCAL_DRAM] = "local DRAM",
        [PMS_LEVEL_REMOTE_CACHE] = "remote cache",
        [PMS_LEVEL_REMOTE_HITM] = "remote HITM",
        [PMS_LEVEL_REMOTE_PEER] = "remote peer",
        [PMS_LEVEL_REMOTE_DRAM] = "remote DRAM",
        [PMS_LEVEL_PERSISTENT] = "PMEM",
        [PMS_LEVEL_CXL] = "CXL",
        [PMS_LEVEL_IO] = "I/O",
        [PMS_LEVEL_UNCACHED] = "uncached",
        [PMS_LEVEL_L1_MISS] = "L1 miss",
        [PMS_LEVEL_L2_MISS] = "L2 miss",
        [PMS_LEVEL_L3_MISS] = "L3 miss",
        [PMS_LEVEL_UNKNOWN] = "unknown",
    };
    return names[level];
}

uint64_t pms_data_source_field_bits(enum pms_data_source_field field, uint64_t data_source)
{
    const uint64_t masks[] = {
        [PMS_SOURCE_OP] = mask(OP),
        [PMS_SOURCE_MEM] = mask(LEVEL_BITS) | mask(LEVEL_NUMBER) | mask(REMOTE) | mask(HOPS),
        [PMS_SOURCE_SNOOP] = mask(SNOOP) | mask(SNOOP_EXTRA),
        [PMS_SOURCE_TLB] = mask(TLB),
        [PMS_SOURCE_LOCKED] = mask(LOCK),
        [PMS_SOURCE_BLOCKED] = mask(BLOCKED),
    };
    return data_source & masks[field];
}

/* Adds to the alternatives that have been appended since `start`. */
static void add_alternative(struct pms_text *out, size_t start, const char *name)
{
    pms_text_add(out, out->length > start ? " or " : "");
    pms_text_add(out, name);
}

/* The names of the set bits, or "N/A". The list ends with NULL. */
static void add_flags(struct pms_text *out, unsigned bits, const char *const *names)
{
    size_t start = out->length;
    for (; *names; names++, bits >>= 1)
        if (bits & 1)
            add_alternative(out, start, *names);
    if (out->length == start)
        pms_text_add(out, "N/A");
}

static void add_level(struct pms_text *out, uint64_t word)
{
    static const char *const hops[8] = {
        "", "core, same node ", "node, same socket ", "socket, same board ", "board ", "", "", ""};
    unsigned bits = get(word, LEVEL_BITS);
    const char *numbered = places_by_number[get(word, LEVEL_NUMBER)].name;
    size_t start = out->length;
    if (numbered) {
        pms_text_add(out, get(word, REMOTE) ? "Remote " : "");
        pms_text_add(out, hops[get(word, HOPS)]);
        pms_text_add(out, numbered);
    }
    for (size_t i = 0; !numbered && i < PMS_LENGTH(places_by_bit); i++)
        if (bits >> (FIRST_PLACE_BIT + i) & 1)
            add_alternative(out, start, places_by_bit[i].name);
    if (out->length == start)
        pms_text_add(out, "N/A");
    else
        pms_text_add(out, bits & HIT ? " hit" : bits & MISS ? " miss" : " ");
}

void pms_data_source_field_text(struct pms_text *out, enum pms_data_source_field field,
                                uint64_t data_source)
{
    static const char *const ops[] = {"N/A", "LOAD", "STORE", "PFETCH", "EXEC"};
    static const char *const snoops[] = {"N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer", NULL};
    static const char *const tlbs[] = {"N/A", "", "", "L1", "L2", "Walker", "Fault", NULL};
    unsigned op = get(data_source, OP), tlb = get(data_source, TLB), lock = get(data_source, LOCK);
    unsigned blocked = get(data_source, BLOCKED);
    switch (field) {
    case PMS_SOURCE_OP:
        pms_text_add(out, op ? ops[__builtin_ctz(op)] : "No");
        break;
    case PMS_SOURCE_MEM:
        add_level(out, data_source);
        break;
    case PMS_SOURCE_SNOOP:
        add_flags(out, get(data_source, SNOOP) | get(data_source, SNOOP_EXTRA) << SNOOP.width,
                  snoops);
        break;
    case PMS_SOURCE_TLB:
        add_flags(out, tlb & ~(HIT | MISS), tlbs);
        pms_text_add(out, tlb & HIT ? " hit" : "");
        pms_text_add(out, tlb & MISS ? " miss" : "");
        break;
    case PMS_SOURCE_LOCKED:
        pms_text_add(out, lock & ABSENT ? "N/A" : lock & LOCKED ? "Yes" : "No");
        break;
    case PMS_SOURCE_BLOCKED:
        if (!blocked || blocked & ABSENT)
            pms_text_add(out, "N/A");
        else if (blocked & BLOCKED_BY_DATA)
            pms_text_add(out, blocked & BLOCKED_BY_ADDRESS ? "Data Addr" : "Data");
        else
            pms_text_add(out, "Addr");
        break;
    }
}

void pms_data_source_text(struct pms_text *out, uint64_t data_source)
{
    static const char *const labels[] = {"|OP ", "|LVL ", "|SNP ", "|TLB ", "|LCK ", "|BLK  "};
    for (enum pms_data_source_field field = 0; field < PMS_LENGTH(labels); field++) {
        pms_text_add(out, labels[field]);
        pms_data_source_field_text(out, field, data_source);
    }
}
