/* Public option structs begin with their size, so that programs outlive the library's growth. */
#pragma once

#include "base/error.h"

/* Fills `ours` from the caller's struct, which may be NULL, shorter, or longer with zeros. */
PMS_MUST_USE static inline struct pms_error *pms_sized_copy(void *ours, size_t our_size,
                                                            const void *theirs)
{
    memset(ours, 0, our_size);
    size_t size = theirs ? *(const size_t *)theirs : 0;
    if (theirs && size < sizeof(size))
        return pms_error_new(PMS_ERROR_INVALID, "the options' `size` field is not set");
    for (size_t i = our_size; i < size; i++)
        if (((const char *)theirs)[i])
            return pms_error_new(PMS_ERROR_UNSUPPORTED, "the options need a newer libpmuscope");
    if (theirs)
        memcpy(ours, theirs, PMS_MIN(size, our_size));
    return NULL;
}
