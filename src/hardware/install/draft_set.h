/* Tables read into drafts, to be checked, exported or installed. */
#pragma once

#include "hardware/tables/store.h"

/* A zeroed set is empty. */
struct pms_draft_set {
    struct pms_index built_in;
    struct pms_sources *sources;
    struct pms_draft *drafts;
    size_t count, room;
    struct pms_arena arena;
};

/* Reads each of some paths or names of installed tables; without any, all that were added. */
PMS_MUST_USE struct pms_error *pms_draft_set_read(struct pms_draft_set *set, char *const *names,
                                                  bool thorough);

/* Reads one file, folder or tarball. `origin` says where it came from, if not from that path. */
PMS_MUST_USE struct pms_error *pms_draft_set_read_path(struct pms_draft_set *set, const char *path,
                                                       const char *origin);

void pms_draft_set_release(struct pms_draft_set *set);
