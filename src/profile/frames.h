/*
 * Turns locations into frames, inlined ones included. A view numbers each frame as it likes, once,
 * and from then on a call chain costs an array look-up for each address.
 */
#pragma once

#include "samples/stream.h"

struct pms_frame {
    struct pms_location at;
    struct pms_dso dso;
    const char *function; /* NULL without a symbol */
    uint64_t into;        /* bytes from the start of the symbol */
    const char *file;     /* NULL when unknown */
    unsigned line;
    bool inlined, kernel;
    bool in_chain; /* rather than a sample's own address */
};

struct pms_frame_options {
    bool inlines;    /* call chains include inlined functions */
    bool lines;      /* frames have their file and line */
    bool full_paths; /* files keep their folder */
};

/* Start with the first four members. */
struct pms_frames {
    struct pms_stream *stream;
    struct pms_frame_options options;
    struct pms_error *(*number)(void *context, const struct pms_frame *frame, uint32_t *id);
    void *context;

    PMS_VECTOR(struct pms_numbered_location) locations;
    PMS_VECTOR(uint32_t) ids;
    PMS_VECTOR(uint32_t) chain_ids;
    PMS_VECTOR(uint64_t) chain_ips;
};

/* The ways in which an address is met, which decide the frames that it stands for. */
enum pms_address_role { PMS_SAMPLED, PMS_EXECUTING, PMS_RETURNED_TO, PMS_ADDRESS_ROLES };

struct pms_numbered_location {
    uint32_t first[PMS_ADDRESS_ROLES]; /* in `ids` */
    uint8_t count[PMS_ADDRESS_ROLES];  /* 0 until numbered */
    bool kernel;
};

/* The frame of a location's own symbol, without source. */
struct pms_frame pms_frame_at(const struct pms_stream *stream, uint32_t location);

/* "file.c:12", or where the line is unknown "function+34" or "object[5f0]". Not escaped. */
void pms_frame_source(const struct pms_frame *frame, struct pms_text *out);

PMS_MUST_USE struct pms_error *pms_frames_number(struct pms_frames *frames, uint32_t location,
                                                 enum pms_address_role role);

/* The frame that a sample counts for: the function with the symbol, and the innermost line. */
PMS_MUST_USE static inline struct pms_error *pms_frames_sampled(struct pms_frames *frames,
                                                                uint32_t location, uint32_t *id)
{
    if (location >= frames->locations.count ||
        !frames->locations.items[location].count[PMS_SAMPLED])
        PMS_TRY(pms_frames_number(frames, location, PMS_SAMPLED));
    *id = frames->ids.items[frames->locations.items[location].first[PMS_SAMPLED]];
    return NULL;
}

/*
 * Fills `chain_ids` and `chain_ips`, innermost first. A sample without a chain has its own address
 * for one.
 */
PMS_MUST_USE struct pms_error *pms_frames_chain(struct pms_frames *frames,
                                                const struct pms_sample *sample);

/* Whether the event's samples carry call chains in any form. */
bool pms_event_has_chains(const struct perf_event_attr *attr);

/* The event that carries a recording's mappings and names, and takes no samples. */
static inline bool pms_event_is_dummy(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;
}

void pms_frames_release(struct pms_frames *frames);
