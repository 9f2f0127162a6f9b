#include "sampling/record/side_band.h"

void pms_side_band_put(struct pms_side_band *band, uint32_t type, uint16_t misc, const void *body,
                       size_t body_size, const char *name)
{
    struct pms_record_trailer trailer = {.time = band->time, .id = band->id};
    size_t trailer_size = band->tracker->attr.fields.sample_type & PERF_SAMPLE_IDENTIFIER
                              ? sizeof(trailer)
                              : offsetof(struct pms_record_trailer, id);
    size_t name_size = name ? (strlen(name) / 8 + 1) * 8 : 0;
    struct perf_event_header header = {type, misc};
    size_t size = sizeof(header) + body_size + name_size + trailer_size;
    if (size > UINT16_MAX)
        return;
    header.size = (uint16_t)size;
    pms_text_append(&band->out, &header, sizeof(header));
    pms_text_append(&band->out, body, body_size);
    if (name)
        pms_put_padded(&band->out, name);
    pms_text_append(&band->out, &trailer, trailer_size);
}

void pms_side_band_mmap(struct pms_side_band *band, struct pms_mmap_body body, const char *path,
                        const struct pms_build_id *id)
{
    uint16_t misc = body.pid < 0 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    if (!(body.protection & PROT_EXEC))
        misc |= PERF_RECORD_MISC_MMAP_DATA;
    if (id && id->size) {
        misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
        body.build_id = (__typeof__(body.build_id)){id->size};
        memcpy(body.build_id.bytes, id->bytes, sizeof(id->bytes));
    }
    pms_side_band_put(band, PERF_RECORD_MMAP2, misc, &body, sizeof(body), path);
}
