#include "sampling/perfdata/sink.h"

struct pms_error *pms_features_check(const struct pms_features *features)
{
    for (size_t i = 0; i < PMS_KNOWN_FEATURES; i++)
        PMS_TRY(pms_text_check(&features->bytes[i]));
    return NULL;
}

void pms_features_release(struct pms_features *features)
{
    for (size_t i = 0; i < PMS_KNOWN_FEATURES; i++)
        pms_text_release(&features->bytes[i]);
}

void pms_preamble_release(struct pms_preamble *preamble)
{
    pms_vector_release(&preamble->events);
    pms_text_release(&preamble->attrs);
    pms_features_release(&preamble->features);
}
