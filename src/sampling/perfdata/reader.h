/*
 * Reads a perf.data file or pipe once, and gives its samples and its changes to threads and maps in
 * time order. Every other record is used, counted or skipped on the way.
 */
#pragma once

#include "sampling/perfdata/order.h"

/*
 * How much may wait to be put in order. Recorders mark rounds, and only two of those wait. Past the
 * limit the older half leaves, and something older may then come out of turn.
 */
#define PMS_MAX_WAITING_BYTES ((size_t)2 << 30)
#define PMS_MAX_WAITING_BYTES_WITHOUT_ROUNDS ((size_t)256 << 20)

/* The most for one section of the header. */
#define PMS_MAX_SECTION_BYTES ((size_t)256 << 20)

struct pms_record_counts {
    uint64_t lost_records, lost_samples, throttles;
    uint64_t aux_bytes;
    uint64_t unknown;
};

/* Users read the first group of fields, and may set order.loose. */
struct pms_perfdata {
    const char *name;
    struct pms_perfdata_header header;
    struct pms_event_index index;
    struct pms_record_counts counts;
    struct pms_order order;
    bool out_of_turn;
    bool unfinished;    /* the recorder never completed the header */
    const char *damage; /* the first in the file, or NULL */
    uint64_t damage_offset, damage_count;

    int fd, spool;
    uint64_t file_size; /* 0 for a pipe */
    uint64_t position, data_end;
    uint64_t promised_end; /* what lies past it may be torn without being damage */
    struct pms_arena arena;
    struct pms_block_pool pool;
    struct pms_block_lane plain, unpacked;
    struct ZSTD_DCtx_s *zstd;
    const unsigned char *packed; /* the rest of the compressed record being unpacked, or NULL */
    size_t packed_size;
    uint64_t packed_offset;
    uint64_t round_end; /* the newest time before the last round */
    uint64_t forced_limit;
    bool has_rounds, has_samples, ended;
};

/* Reads the header. The descriptor stays the caller's. Release the reader after a failure too. */
PMS_MUST_USE struct pms_error *pms_perfdata_open(struct pms_perfdata *reader, int fd,
                                                 const char *name);

/* Reads on, until records may leave or the file has ended. */
PMS_MUST_USE struct pms_error *pms_perfdata_read(struct pms_perfdata *reader);

/* The next record, possibly unaligned and valid until the next call; NULL at the end. */
PMS_MUST_USE static inline struct pms_error *pms_perfdata_next(struct pms_perfdata *reader,
                                                               const unsigned char **record)
{
    while (!(*record = pms_order_next(&reader->order)) && !reader->ended)
        PMS_TRY(pms_perfdata_read(reader));
    return NULL;
}

/* `what` must be a constant. */
void pms_perfdata_note_damage(struct pms_perfdata *reader, uint64_t offset, const char *what);

/* How much has been read, from 0 to just below 1; meaningless for a pipe. */
double pms_perfdata_fraction(const struct pms_perfdata *reader);

void pms_perfdata_release(struct pms_perfdata *reader);
