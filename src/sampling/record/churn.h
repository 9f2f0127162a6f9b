/* Tells the user what it has done to a recording that many threads came and went. */
#pragma once

#include "sampling/record/opened.h"

/* `running` is the nanoseconds for which the watched threads ran. */
PMS_MUST_USE struct pms_error *pms_review_churn(struct pms_selection *selection,
                                                const struct pms_opened *opened, uint64_t exits,
                                                uint64_t running);
