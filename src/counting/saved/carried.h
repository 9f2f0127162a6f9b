/* The machine that a saved file carries, as describe.h wrote it. Read the first result before. */
#pragma once

#include "counting/saved/saved.h"
#include "hardware/expr/expr.h"
#include "hardware/machine/machine.h"
#include "render/json.h"

#define PMS_MAX_SAVED_PMUS 2048
#define PMS_MAX_SAVED_FILES (1 << 20)

bool pms_saved_has_machine(const struct pms_saved *saved);

/* Enough of it for its tables to be chosen and the counted events to be resolved. */
PMS_MUST_USE struct pms_error *pms_saved_machine(const struct pms_saved *saved,
                                                 struct pms_machine **machine);

/* NaN when it is not known. */
double pms_saved_literal(const struct pms_saved *saved, enum pms_literal literal);

/* Appends the labels of its dies, in the order of their numbers. */
PMS_MUST_USE struct pms_error *pms_saved_dies(const struct pms_saved *saved,
                                              struct pms_strings *labels);

/* Writes it again, as the key "machine" of an open document that has other keys. */
PMS_MUST_USE struct pms_error *pms_saved_copy_machine(const struct pms_saved *saved,
                                                      struct pms_json *json);
