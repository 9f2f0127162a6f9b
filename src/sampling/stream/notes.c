/* What the user is told about a recording, besides its samples. */
#include <inttypes.h>

#include "sampling/stream/state.h"

#define ADD_NOTE(...)                                                                              \
    PMS_TRY(pms_vector_push(notes, PMS_NEED(pms_arena_printf(&stream->arena, __VA_ARGS__))))

struct pms_error *pms_stream_conclude(struct pms_stream *stream)
{
    const struct pms_perfdata *reader = &stream->reader;
    stream->tables.lost_records = reader->counts.lost_records;
    stream->tables.lost_samples = reader->counts.lost_samples;
    stream->tables.throttles = reader->counts.throttles;
    stream->tables.aux_bytes = reader->counts.aux_bytes;
    if (!reader->damage || stream->damage)
        return NULL;
    stream->damage = PMS_NEED(
        pms_arena_printf(&stream->arena, "%s is damaged at offset %" PRIu64 " (%#" PRIx64 "): %s%s",
                         reader->name, reader->damage_offset, reader->damage_offset, reader->damage,
                         reader->damage_count > 1 ? ", and further on" : ""));
    return NULL;
}

const char *pms_stream_damage(const struct pms_stream *stream)
{
    return stream->damage;
}

static struct pms_error *note_losses(struct pms_stream *stream, struct pms_strings *notes)
{
    const struct pms_stream_tables *tables = &stream->tables;
    uint64_t samples = 0;
    PMS_FOR_EACH (totals, &tables->totals)
        samples += totals->samples;
    /* Since Linux 6.0 a recorder asks the kernel for the same losses again, event by event. */
    bool repeated = stream->reader.header.events.items[0].attr.read_format & PMS_FORMAT_LOST;
    uint64_t lost = repeated ? PMS_MAX(tables->lost_records, tables->lost_samples)
                             : tables->lost_records + tables->lost_samples;
    if (lost)
        ADD_NOTE("%" PRIu64 " %s lost while recording, beside %" PRIu64 " kept%s", lost,
                 lost == 1 ? "sample was" : "samples were", samples,
                 tables->lost_records ? "\na larger buffer (-m) or a lower rate (-F) loses fewer"
                                      : "");
    if (tables->throttles)
        ADD_NOTE("the kernel throttled sampling %" PRIu64 " time%s, so busy stretches have too few "
                 "samples",
                 tables->throttles, tables->throttles == 1 ? "" : "s");
    return NULL;
}

struct pms_error *pms_stream_notes(struct pms_stream *stream, struct pms_strings *notes)
{
    const struct pms_perfdata *reader = &stream->reader;
    if (reader->unfinished)
        ADD_NOTE("%s is unfinished: its recorder stopped early or is still running", reader->name);
    PMS_TRY(note_losses(stream, notes));
    if (stream->tables.aux_bytes)
        ADD_NOTE("skipped %" PRIu64 " bytes of AUX trace data (Intel PT, Arm SPE or CoreSight), "
                 "which is not decoded",
                 stream->tables.aux_bytes);
    if (reader->counts.unknown)
        ADD_NOTE("skipped %" PRIu64 " records of kinds newer than this release",
                 reader->counts.unknown);
    if (reader->out_of_turn)
        ADD_NOTE("some records were too far from their place in time to be put in order");
    if (stream->chain.could_not_unwind)
        ADD_NOTE("stacks of %s cannot be unwound, so call chains lack their user part",
                 reader->header.arch ? reader->header.arch : "this architecture");
    if (stream->chain.has_deferred)
        ADD_NOTE("deferred call chains are not joined, so those samples lack their user part");
    PMS_FOR_EACH (note, pms_symbols_notes(stream->locator.symbols))
        PMS_TRY(pms_vector_push(notes, *note));
    return NULL;
}
