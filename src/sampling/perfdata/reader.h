/*
 * A perf.data file or pipe as a source of records. It is read once, and the records that the
 * recorder added itself are used on the way.
 */
#pragma once

#include "sampling/perfdata/source.h"

/*
 * How much may wait to be put in order. Recorders mark rounds, and only two of those wait. Past the
 * limit the older half leaves, and something older may then come out of turn.
 */
#define PMS_MAX_WAITING_BYTES ((size_t)2 << 30)
#define PMS_MAX_WAITING_BYTES_WITHOUT_ROUNDS ((size_t)256 << 20)

/* The most for one section of the header. */
#define PMS_MAX_SECTION_BYTES ((size_t)256 << 20)

enum pms_switch_use { PMS_NO_SWITCHES, PMS_SWITCHES_IF_THREADS_WERE_BRIEF, PMS_ALL_SWITCHES };

/* Reads the header. The descriptor stays the caller's, and the name is borrowed. */
PMS_MUST_USE struct pms_error *pms_perfdata_open(int fd, const char *name,
                                                 enum pms_switch_use switches,
                                                 struct pms_record_source **source);

/* `payload_offset` is where the data after the record lies, or 0 inside a compressed record. */
typedef struct pms_error *pms_record_visitor(void *context, const unsigned char *record,
                                             uint64_t payload_offset);

/* The rest is shared by open.c, reader.c and the decoder of trace data. */
struct pms_perfdata {
    struct pms_record_source source;
    int fd, spool;
    uint64_t file_size; /* 0 for a pipe */
    uint64_t position, data_end;
    struct pms_block_lane plain, unpacked;
    struct ZSTD_DCtx_s *zstd;
    const unsigned char *packed; /* the rest of the compressed record being unpacked, or NULL */
    size_t packed_size;
    uint64_t packed_offset;
    uint64_t forced_limit;
    bool has_rounds, has_samples;
    size_t next_read; /* how much, where that is less than a block */

    uint64_t spe_info_offset;
    void *decoder;             /* of trace data, once one has taken over the source's methods */
    pms_record_visitor *visit; /* in a preview, it gets every record */
    void *visitor;
};

/* Reads on, until records may leave, Arm SPE data is announced or the file has ended. */
PMS_MUST_USE struct pms_error *pms_perfdata_read(struct pms_perfdata *reader);

/* Shows the records that are yet to be read. The rest of a pipe is stored in a temporary file. */
PMS_MUST_USE struct pms_error *pms_perfdata_preview(struct pms_perfdata *reader,
                                                    pms_record_visitor *visit, void *visitor);
