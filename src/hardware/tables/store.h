/*
 * Installed tables. A folder holds NAME.sources, the packed files, and NAME.index, made from them.
 * Each appears whole, by a rename. The sources decide: an index that is missing, damaged, of
 * another release or of other sources is made again. So no lock is needed, and nothing is ever half
 * added.
 */
#pragma once

#include "hardware/tables/draft.h"

#define PMS_LONGEST_TABLE_NAME 100

/* An index, with the memory that it lies in. A zeroed one can be released. */
struct pms_loaded_index {
    struct pms_index index;
    uint64_t added;
    void *mapping;
    size_t mapping_size;
    struct pms_text compiled;
};

void pms_loaded_index_release(struct pms_loaded_index *loaded);

/* Compiles a draft in memory. */
PMS_MUST_USE struct pms_error *pms_loaded_index_compile(struct pms_loaded_index *loaded,
                                                        struct pms_draft *draft);

/* $XDG_DATA_HOME/pmuscope; NULL without a home. */
PMS_MUST_USE struct pms_error *pms_store_added_folder(struct pms_arena *arena, const char **folder);

/* The same, with an error in place of NULL. */
PMS_MUST_USE struct pms_error *pms_store_need_added_folder(struct pms_arena *arena,
                                                           const char **folder);

/* Appends pmuscope/ of each of $XDG_DATA_DIRS. */
PMS_MUST_USE struct pms_error *pms_store_packaged_folders(struct pms_arena *arena,
                                                          struct pms_strings *folders);

/* Appends the added folder, if there is one, and the packaged ones. */
PMS_MUST_USE struct pms_error *pms_store_folders(struct pms_arena *arena,
                                                 struct pms_strings *folders);

/* Whether loading some installed table would have to make its index again. */
PMS_MUST_USE struct pms_error *pms_store_find_stale(bool *found);

/* Appends the names of the tables. A folder that is absent, or closed to this user, has none. */
PMS_MUST_USE struct pms_error *pms_store_names(struct pms_arena *arena, const char *folder,
                                               struct pms_strings *names);

/* PMS_ERROR_NOT_FOUND when the table is gone. */
PMS_MUST_USE struct pms_error *pms_store_load(const char *folder, const char *name,
                                              const struct pms_index *built_in,
                                              struct pms_loaded_index *loaded);

/* The same, but it reads the whole index, and so finds damage anywhere in it. */
PMS_MUST_USE struct pms_error *pms_store_load_verified(const char *folder, const char *name,
                                                       const struct pms_index *built_in,
                                                       struct pms_loaded_index *loaded);

PMS_MUST_USE struct pms_error *pms_store_sources(const char *folder, const char *name,
                                                 struct pms_sources *sources);

/* Where the table came from, without reading all of its sources; "" if they are not kept. */
PMS_MUST_USE struct pms_error *pms_store_origin(struct pms_arena *arena, const char *folder,
                                                const char *name, const char **origin);

/* Adds or replaces a table. `added` goes into the header of its sources. */
PMS_MUST_USE struct pms_error *pms_store_put(const char *folder, const char *name,
                                             struct pms_sources *sources, uint64_t added,
                                             const struct pms_text *index);

PMS_MUST_USE struct pms_error *pms_store_remove(const char *folder, const char *name);
