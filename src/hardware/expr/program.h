/*
 * Formulas compiled together into one list of steps. What is constant is folded, and what they
 * have in common is computed once. An unknown value is NaN, and so is all that depends on it.
 */
#pragma once

#include "base/map.h"
#include "hardware/expr/expr.h"

/* A zeroed program is empty. */
struct pms_program {
    PMS_VECTOR(struct pms_step) steps;
    struct pms_map by_content;
    struct pms_indexes visits; /* for each step, the last walk that reached it */
    size_t walks;
};

/* Each gives the index of the step that has the value. */
PMS_MUST_USE struct pms_error *pms_program_number(struct pms_program *program, double number,
                                                  size_t *step);
PMS_MUST_USE struct pms_error *pms_program_input(struct pms_program *program, size_t input,
                                                 size_t *step);
/* `meanings` holds a step for each of the expression's names. */
PMS_MUST_USE struct pms_error *pms_program_link(struct pms_program *program,
                                                const struct pms_expr *expr, const size_t *meanings,
                                                size_t *step);

/* Appends the steps that one still depends on, itself last, each after its operands. */
PMS_MUST_USE struct pms_error *pms_program_slice(struct pms_program *program, size_t step,
                                                 struct pms_indexes *slice);

/* Computes a slice's value. `values` has room for every step, and holds those of its inputs. */
double pms_program_run(const struct pms_program *program, const struct pms_indexes *slice,
                       double *values);

/* For a step without a finite value, the step where that began: an input, a division or a NaN. */
const struct pms_step *pms_program_blame(const struct pms_program *program, const double *values,
                                         size_t step);

void pms_program_release(struct pms_program *program);
