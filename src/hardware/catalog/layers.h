/* Putting a catalog together from indexes. */
#pragma once

#include "hardware/catalog/catalog.h"
#include "hardware/catalog/index.h"

/* Each overrides those after it. */
enum pms_layer { PMS_LAYER_RUN, PMS_LAYER_ADDED, PMS_LAYER_PACKAGED, PMS_LAYER_BUILT_IN };

/* Called before the first lookup, to attach the indexes. */
typedef struct pms_error *pms_catalog_loader(void *owner, struct pms_catalog *catalog);

PMS_MUST_USE struct pms_error *pms_catalog_new(struct pms_machine *machine,
                                               pms_catalog_loader *load, void *owner,
                                               struct pms_catalog **catalog);
void pms_catalog_free(struct pms_catalog *catalog);
PMS_DEFINE_OWNED(struct pms_catalog, pms_catalog_free)

/* For a loader. Other things equal, the first attached wins. The bytes must outlive the catalog. */
PMS_MUST_USE struct pms_error *pms_catalog_attach(struct pms_catalog *catalog,
                                                  const struct pms_index *index,
                                                  enum pms_layer layer);

/* Whether any table of the index is for the machine's processors. */
PMS_MUST_USE struct pms_error *pms_index_applies(const struct pms_index *index,
                                                 struct pms_machine *machine, bool *applies);

/* Of two tables in one layer, the one with the lower rank wins. */
unsigned pms_origin_rank(enum pms_catalog_origin origin, enum pms_catalog_row_kind kind);
