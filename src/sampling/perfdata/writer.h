/*
 * Writes perf.data. A file is valid after every step, so that a recorder that is killed or runs out
 * of space leaves one that any reader opens: the features lie before the data, and each commit puts
 * their table after the data and then updates the header. After a failed write the file holds the
 * records that fitted. A pipe goes without the features that are known only at the end.
 */
#pragma once

#include <zstd.h>

#include "sampling/perfdata/sink.h"

/* A zeroed writer can be released. */
struct pms_writer {
    struct pms_record_sink sink;
    int fd;
    bool owns_fd;
    const char *path;
    bool nameless; /* until it is published */
    struct pms_file_header header;
    struct pms_file_section sections[PMS_KNOWN_FEATURES];
    uint64_t end;     /* of the data */
    uint64_t written; /* the size of the whole output */
    bool committed;
    int level;
    struct pms_file_section compression; /* the feature, which is listed once it is true */
    ZSTD_CCtx *compressor;
    struct pms_text packed;
    uint64_t raw_size; /* of the data before compression */
};

/* A level at which the data is not compressed even where the sink is asked to compact it. */
#define PMS_NEVER_COMPRESS (-1)

/* "-" is standard output. A `level` above 0 compresses the data. The path is borrowed. */
PMS_MUST_USE struct pms_error *pms_writer_open(struct pms_writer *writer, const char *path,
                                               int level);

/* Gives the file its name, and keeps what had that name as PATH.old. */
PMS_MUST_USE struct pms_error *pms_writer_publish(struct pms_writer *writer);

/* Removes a file that was not published. */
void pms_writer_release(struct pms_writer *writer);
