/* Fetches the tables of a git repository into a scratch folder. */
#pragma once

#include "base/arena.h"
#include "hardware/tables/tools.h"

/* A zeroed one can be released, which removes what was fetched. */
struct pms_fetch {
    const char *url;
    const char *origin; /* the URL without any user name and password, to store and show */
    const char *tables; /* the folder, once they are fetched */
    struct pms_scratch scratch;
    struct pms_arena arena;
};

PMS_MUST_USE struct pms_error *pms_fetch_prepare(struct pms_fetch *fetch, const char *url);

/* git shows its progress on standard error. */
PMS_MUST_USE struct pms_error *pms_fetch_run(struct pms_fetch *fetch);

void pms_fetch_release(struct pms_fetch *fetch);
