/* Symbols come from files that may be absent or unreadable, which is no error. */
#pragma once

#include "base/error.h"

/* Drops any error but a lack of memory. */
PMS_MUST_USE static inline struct pms_error *pms_unless_memory(struct pms_error *error)
{
    if (!error || pms_error_code(error) == PMS_ERROR_NO_MEMORY)
        return error;
    pms_error_free(error);
    return NULL;
}
