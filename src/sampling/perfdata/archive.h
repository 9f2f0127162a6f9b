/* The container of an archive: a header, then one zstd frame with a digest of symbols and a
 * recording. */
#pragma once

#include "base/text.h"
#include "render/sink.h"

#define PMS_ARCHIVE_MAGIC "PMUSARCH"
#define PMS_ARCHIVE_VERSION 1
#define PMS_LARGEST_DIGEST ((size_t)2 << 30)

struct pms_archive_header {
    char magic[8];
    uint64_t version;
};

/* Reads the recording's file from its start. */
PMS_MUST_USE struct pms_error *pms_archive_pack(const struct pms_text *digest, int recording,
                                                const char *name, struct pms_sink *sink);

/* Reads what follows the header. The recording goes to a file, which gets its time of modification.
 */
PMS_MUST_USE struct pms_error *pms_archive_unpack(int fd, const char *name, struct pms_text *digest,
                                                  int recording);
