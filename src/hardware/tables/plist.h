/* Property lists, binary and XML, within limits that libplist itself does not keep. */
#pragma once

#include <plist/plist.h>

#include "hardware/tables/sources.h"

#define PMS_MAX_PLIST_BYTES (16 << 20)
#define PMS_MAX_PLIST_DEPTH 32
#define PMS_MAX_PLIST_VALUES 1000000

PMS_DEFINE_OWNED(void, plist_free)

PMS_MUST_USE struct pms_error *pms_plist_parse(const struct pms_imported_file *file, plist_t *root);

/* NULL unless there is such a key with a value of this type. The dictionary may be NULL. */
plist_t pms_plist_get(plist_t dictionary, const char *key, plist_type type);
/* "" without one. */
const char *pms_plist_text(plist_t dictionary, const char *key);
/* Leaves `number` alone without one. */
bool pms_plist_number(plist_t dictionary, const char *key, uint64_t *number);
