/* The start of a recording: its header, attributes and feature sections. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zstd.h>

#include "base/file.h"
#include "sampling/perfdata/archive.h"
#include "sampling/perfdata/features.h"
#include "sampling/perfdata/reader.h"

static struct pms_error *read_start(struct pms_perfdata *reader, void *bytes, size_t size)
{
    while (reader->position < size) {
        ssize_t got = read(reader->fd, (char *)bytes + reader->position, size - reader->position);
        if (got < 0 && errno != EINTR)
            return pms_error_system(errno, "cannot read %s", reader->source.name);
        if (got == 0)
            break;
        reader->position += got > 0 ? (size_t)got : 0;
    }
    return NULL;
}

static struct pms_error *bad_header(const struct pms_perfdata *reader, uint64_t offset,
                                    const char *what)
{
    return pms_error_new(PMS_ERROR_INVALID,
                         "%s is damaged at offset %" PRIu64 " (%#" PRIx64 "): %s",
                         reader->source.name, offset, offset, what);
}

static struct pms_error *check_magic(const struct pms_perfdata *reader,
                                     const struct pms_file_header *file)
{
    if (!reader->position)
        return pms_error_new(PMS_ERROR_INVALID, "%s is empty", reader->source.name);
    if (memcmp(file->magic, "2ELIFREP", sizeof(file->magic)) == 0)
        return pms_error_new(PMS_ERROR_UNSUPPORTED,
                             "%s comes from a big-endian machine, which is not supported",
                             reader->source.name);
    if (memcmp(file->magic, PMS_PERFDATA_MAGIC, sizeof(file->magic)) != 0)
        return pms_error_new(PMS_ERROR_INVALID,
                             "%s is not a recording: it does not start with " PMS_PERFDATA_MAGIC,
                             reader->source.name);
    if (reader->position < PMS_PIPE_HEADER_SIZE)
        return bad_header(reader, reader->position, "the file ends inside its header");
    return NULL;
}

#define SPOOL_NAME "a temporary copy of the recording"

static struct pms_error *open_spool(struct pms_perfdata *reader)
{
    reader->spool = open(pms_temporary_folder(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    return reader->spool < 0 ? pms_error_system(errno, "cannot create " SPOOL_NAME) : NULL;
}

/* Stores what was read ahead and all that follows, at the offsets that they have in the pipe. */
static struct pms_error *spool(struct pms_perfdata *reader, const void *ahead, size_t size)
{
    PMS_TRY(open_spool(reader));
    PMS_FREED char *buffer = PMS_NEED(malloc(PMS_BLOCK_SIZE));
    uint64_t position = reader->position;
    reader->file_size = position - size;
    if (lseek(reader->spool, (off_t)reader->file_size, SEEK_SET) < 0)
        return pms_error_system(errno, "cannot write " SPOOL_NAME);
    do {
        PMS_TRY(pms_fd_write(reader->spool, SPOOL_NAME, ahead, size));
        reader->file_size += size;
        reader->position = 0;
        PMS_TRY(read_start(reader, buffer, PMS_BLOCK_SIZE));
        ahead = buffer;
    } while ((size = reader->position));
    reader->position = position;
    reader->fd = reader->spool;
    return NULL;
}

static bool in_file(const struct pms_perfdata *reader, struct pms_file_section section)
{
    return section.offset <= reader->file_size &&
           section.size <= reader->file_size - section.offset;
}

/* The cursor is overrun when the section is not all there. */
static struct pms_error *load(const struct pms_perfdata *reader, struct pms_file_section section,
                              struct pms_text *buffer, struct pms_cursor *bytes)
{
    *bytes = (struct pms_cursor){.overrun = true};
    if (!in_file(reader, section) || section.size > PMS_MAX_SECTION_BYTES)
        return NULL;
    if (!pms_text_reserve(buffer, section.size))
        return pms_error_no_memory();
    ssize_t got = pread(reader->fd, buffer->bytes, section.size, (off_t)section.offset);
    if (got < 0)
        return pms_error_system(errno, "cannot read %s", reader->source.name);
    if ((size_t)got == section.size)
        *bytes = pms_cursor_over(buffer->bytes, section.size);
    return NULL;
}

static struct pms_file_section take_section(struct pms_cursor *bytes)
{
    struct pms_file_section section = {.offset = pms_cursor_u64(bytes)};
    section.size = pms_cursor_u64(bytes);
    return section;
}

static struct pms_error *read_events(struct pms_perfdata *reader,
                                     const struct pms_file_header *file)
{
    PMS_SCOPED(pms_text_release) struct pms_text attr_buffer = {0}, id_buffer = {0};
    struct pms_cursor attrs, ids;
    if (file->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct pms_file_section) ||
        !file->attrs.size || file->attrs.size % file->attr_size)
        return bad_header(reader, offsetof(struct pms_file_header, attr_size),
                          "the list of events has an impossible size");
    PMS_TRY(load(reader, file->attrs, &attr_buffer, &attrs));
    if (attrs.overrun)
        return bad_header(reader, PMS_MIN(file->attrs.offset, reader->file_size),
                          "the list of events is cut short");
    uint64_t id_budget = reader->file_size;
    while (attrs.left) {
        size_t size = file->attr_size - sizeof(struct pms_file_section);
        const void *attr = pms_cursor_take(&attrs, 1, size);
        uint64_t offset = file->attrs.offset + file->attrs.size - attrs.left;
        PMS_TRY(load(reader, take_section(&attrs), &id_buffer, &ids));
        if (ids.overrun || ids.left > id_budget)
            return bad_header(reader, offset, "an event's ids lie outside the file");
        id_budget -= ids.left;
        PMS_TRY(pms_events_add(&reader->source.header, &reader->source.index, attr, size, ids.at,
                               ids.left / sizeof(uint64_t)));
    }
    PMS_TRY(load(reader, file->event_types, &attr_buffer, &attrs));
    return pms_event_types_read(&reader->source.header, &reader->source.arena, &attrs);
}

static bool has_feature(const struct pms_file_header *file, unsigned feature)
{
    return file->features[feature / 64] >> feature % 64 & 1;
}

static struct pms_error *read_features(struct pms_perfdata *reader,
                                       const struct pms_file_header *file)
{
    PMS_SCOPED(pms_text_release) struct pms_text buffer = {0};
    struct pms_file_section entry = {reader->data_end, sizeof(entry)};
    for (unsigned feature = 0; feature < PMS_FEATURE_LIMIT; feature++) {
        if (!has_feature(file, feature))
            continue;
        struct pms_cursor bytes;
        PMS_TRY(load(reader, entry, &buffer, &bytes));
        struct pms_file_section section = take_section(&bytes);
        if (bytes.overrun || !in_file(reader, section)) {
            pms_record_source_note_damage(
                &reader->source, reader->file_size,
                "the file ends before the description of the machine does");
            return NULL;
        }
        entry.offset += entry.size;
        if (!pms_feature_is_read(feature))
            continue;
        PMS_TRY(load(reader, section, &buffer, &bytes));
        PMS_TRY(pms_feature_read(&reader->source.header, &reader->source.arena, feature, &bytes));
        if (bytes.overrun)
            pms_record_source_note_damage(&reader->source, section.offset,
                                          "a header section is malformed");
    }
    return NULL;
}

/* A recorder writes the data's size last. With no data, the table of sections comes at once. */
static struct pms_error *find_data_end(struct pms_perfdata *reader,
                                       const struct pms_file_header *file)
{
    PMS_SCOPED(pms_text_release) struct pms_text buffer = {0};
    struct pms_cursor bytes;
    PMS_TRY(load(reader, (struct pms_file_section){file->data.offset, sizeof(uint64_t)}, &buffer,
                 &bytes));
    uint64_t first = pms_cursor_u64(&bytes);
    reader->source.unfinished =
        !file->data.size && (first <= file->data.offset || first > reader->file_size);
    if (reader->source.unfinished ||
        __builtin_add_overflow(file->data.offset, file->data.size, &reader->data_end))
        reader->data_end = UINT64_MAX;
    /* pmuscope's recorder writes the size after each round, and may have begun the next. */
    const uint64_t no_features[PMS_LENGTH(file->features)] = {0};
    if (reader->data_end < reader->file_size &&
        memcmp(file->features, no_features, sizeof(no_features)) == 0) {
        reader->source.unfinished = true;
        reader->source.promised_end = reader->data_end;
        reader->data_end = UINT64_MAX;
    }
    return NULL;
}

static struct pms_error *go_to_position(const struct pms_perfdata *reader)
{
    return lseek(reader->fd, (off_t)reader->position, SEEK_SET) < 0
               ? pms_error_system(errno, "cannot read %s", reader->source.name)
               : NULL;
}

static struct pms_error *open_file(struct pms_perfdata *reader, struct pms_file_header *file)
{
    /* A file's header lies at both ends of it, so one that comes through a pipe is stored first. */
    if (!reader->file_size)
        PMS_TRY(spool(reader, file, reader->position));
    ssize_t got = pread(reader->fd, file, sizeof(*file), 0);
    if (got < 0)
        return pms_error_system(errno, "cannot read %s", reader->source.name);
    if (got != sizeof(*file))
        return bad_header(reader, reader->file_size, "the file ends inside its header");
    if (file->size < sizeof(*file))
        return bad_header(reader, offsetof(struct pms_file_header, size),
                          "the header has an impossible size");
    if (has_feature(file, PMS_FEATURE_DIRECTORY))
        return pms_error_new(PMS_ERROR_UNSUPPORTED,
                             "%s is part of a `perf record --threads` folder; join it with "
                             "`perf inject -i FOLDER -o - >FILE`",
                             reader->source.name);
    PMS_TRY(read_events(reader, file));
    if (file->data.offset < sizeof(*file) || file->data.offset > reader->file_size)
        return bad_header(reader, offsetof(struct pms_file_header, data),
                          "the data starts outside the file");
    PMS_TRY(find_data_end(reader, file));
    if (reader->data_end <= reader->file_size)
        PMS_TRY(read_features(reader, file));
    reader->source.header.compressed = has_feature(file, PMS_FEATURE_COMPRESSED);
    reader->position = file->data.offset;
    return go_to_position(reader);
}

static struct pms_error *unpack(struct pms_perfdata *reader, uint64_t version)
{
    if (version != PMS_ARCHIVE_VERSION)
        return pms_error_new(PMS_ERROR_UNSUPPORTED,
                             "%s is an archive of version %" PRIu64
                             ", which needs a newer pmuscope",
                             reader->source.name, version);
    PMS_TRY(open_spool(reader));
    PMS_TRY(pms_archive_unpack(reader->fd, reader->source.name, &reader->source.header.digest,
                               reader->spool));
    reader->source.header.archived = true;
    reader->fd = reader->spool;
    reader->position = 0;
    return lseek(reader->fd, 0, SEEK_SET) < 0 ? pms_error_system(errno, "cannot read " SPOOL_NAME)
                                              : NULL;
}

static struct pms_error *start(struct pms_perfdata *reader, enum pms_switch_use switches)
{
    struct stat status;
    if (fstat(reader->fd, &status) != 0)
        return pms_error_system(errno, "cannot read %s", reader->source.name);
    reader->file_size = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    reader->source.header.modified = status.st_mtime;

    struct pms_file_header file = {0};
    PMS_TRY(read_start(reader, &file, PMS_PIPE_HEADER_SIZE));
    if (reader->position == sizeof(struct pms_archive_header) && !reader->source.header.archived &&
        memcmp(file.magic, PMS_ARCHIVE_MAGIC, sizeof(file.magic)) == 0)
        return unpack(reader, file.size) ?: start(reader, switches);
    PMS_TRY(check_magic(reader, &file));
    reader->source.header.pipe = file.size == PMS_PIPE_HEADER_SIZE;
    if (!reader->source.header.pipe)
        PMS_TRY(open_file(reader, &file));
    if (switches == PMS_SWITCHES_IF_THREADS_WERE_BRIEF && reader->source.header.early_samples)
        pms_record_source_order_switches(&reader->source);

    /* A pipe describes itself in records, which come before its first sample. */
    PMS_TRY(pms_perfdata_read(reader));
    if (!reader->source.header.events.count)
        return bad_header(reader,
                          reader->source.damage ? reader->source.damage_offset : reader->position,
                          "no event is described before the samples");
    return NULL;
}

static struct pms_error *read_more(struct pms_record_source *source, bool *more)
{
    *more = true;
    return pms_perfdata_read((struct pms_perfdata *)source);
}

static double fraction_read(const struct pms_record_source *source)
{
    const struct pms_perfdata *reader = (const struct pms_perfdata *)source;
    if (!reader->file_size)
        return -1;
    return (double)reader->position / (double)(PMS_MAX(reader->file_size, reader->position) + 1);
}

static void free_reader(struct pms_record_source *source)
{
    struct pms_perfdata *reader = (struct pms_perfdata *)source;
    pms_block_drop(&source->pool, reader->plain.block);
    pms_block_drop(&source->pool, reader->unpacked.block);
    pms_record_source_release(source);
    ZSTD_freeDCtx(reader->zstd);
    pms_close(&reader->spool);
    free(reader);
}

static struct pms_perfdata *new_reader(int fd, const char *name, bool switches)
{
    static const struct pms_record_source_methods methods = {read_more, free_reader, fraction_read};
    struct pms_perfdata *reader = malloc(sizeof(*reader));
    if (!reader)
        return NULL;
    *reader = (struct pms_perfdata){.fd = fd, .spool = -1, .data_end = UINT64_MAX};
    pms_record_source_init(&reader->source, &methods, name, switches);
    return reader;
}

struct pms_error *pms_perfdata_open(int fd, const char *name, enum pms_switch_use switches,
                                    struct pms_record_source **source)
{
    struct pms_perfdata *reader = PMS_NEED(new_reader(fd, name, switches == PMS_ALL_SWITCHES));
    PMS_OWNED(pms_record_source_free) struct pms_record_source *opened = &reader->source;
    PMS_TRY(start(reader, switches));
    *source = PMS_TAKE(opened);
    return NULL;
}

/* A second reader puts nothing in order. What it finds damaged, the first will find too. */
struct pms_error *pms_perfdata_preview(struct pms_perfdata *reader, pms_record_visitor *visit,
                                       void *visitor)
{
    size_t ahead = pms_block_lane_left(&reader->plain);
    if (!reader->file_size)
        PMS_TRY(spool(reader, reader->plain.block->bytes + reader->plain.at, ahead));
    struct pms_perfdata *second = PMS_NEED(new_reader(reader->fd, reader->source.name, false));
    PMS_OWNED(pms_record_source_free) struct pms_record_source *source = &second->source;
    source->ordered_types = 0;
    source->header.compressed = reader->source.header.compressed;
    second->file_size = reader->file_size;
    second->data_end = reader->data_end;
    second->position = reader->position - ahead;
    second->visit = visit;
    second->visitor = visitor;
    PMS_TRY(go_to_position(second));
    while (!source->ended)
        PMS_TRY(pms_perfdata_read(second));
    return go_to_position(reader);
}
