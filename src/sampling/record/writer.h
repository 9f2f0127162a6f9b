/*
 * Writes perf.data. A file is valid after every step, so that a recorder that is killed or runs out
 * of space leaves one that any reader opens: the features lie before the data, and each commit puts
 * their table after the data and then updates the header.
 */
#pragma once

#include <sys/uio.h>
#include <zstd.h>

#include "sampling/record/features.h"

/* A zeroed writer can be released. */
struct pms_writer {
    int fd;
    bool owns_fd, pipe;
    const char *path;
    char *temporary; /* the file's name until it is published */
    struct pms_file_header header;
    struct pms_file_section sections[PMS_KNOWN_FEATURES];
    uint64_t end;     /* of the data */
    uint64_t written; /* the size of the whole output */
    bool committed;
    int level;
    ZSTD_CCtx *compressor;
    struct pms_text packed;
    uint64_t raw_size; /* of the data before compression */
};

/* "-" is standard output. A `level` above 0 compresses the data. The path is borrowed. */
PMS_MUST_USE struct pms_error *pms_writer_open(struct pms_writer *writer, const char *path,
                                               int level);

/* Writes all that comes before the data. */
PMS_MUST_USE struct pms_error *pms_writer_begin(struct pms_writer *writer,
                                                const struct pms_selection *selection,
                                                struct pms_features *features);

/* Gives the file its name, and keeps what had that name as PATH.old. */
PMS_MUST_USE struct pms_error *pms_writer_publish(struct pms_writer *writer);

/* Appends whole records, in one or two pieces. After a failure the file holds those that fitted. */
PMS_MUST_USE struct pms_error *pms_writer_append(struct pms_writer *writer,
                                                 const struct iovec *pieces, size_t count);

/* Tells readers that no later record is older than the round before this one, and commits. */
PMS_MUST_USE struct pms_error *pms_writer_end_round(struct pms_writer *writer);

/* Commits, with the features that were known only at the end. A pipe goes without them. */
PMS_MUST_USE struct pms_error *pms_writer_finish(struct pms_writer *writer,
                                                 struct pms_features *late);

/* Removes a file that was not published. */
void pms_writer_release(struct pms_writer *writer);
