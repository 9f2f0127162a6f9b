/* What a program asks to have counted, and the context that it is counted in. */
#pragma once

#include <pmuscope/region.h>

#include "counting/session/request.h"
#include "render/sink.h"

/* A zeroed one can be released. */
struct pms_wishes {
    struct pms_context *context;
    struct pms_request *request;
};

/* `names` is a list of events and metrics, mixed. */
PMS_MUST_USE struct pms_error *pms_wishes_open(struct pms_wishes *wishes, const char *names);

/*
 * How `pmuscope stat --regions` instructs the programs that it runs. The variable holds lines of a
 * letter and a value: e events, M metrics, m a definition, t a table, f the format's number, and
 * o the report's file: stat's process id, an inherited descriptor, and that file's inode.
 */
#define PMS_REGIONS_VARIABLE "PMUSCOPE_REGIONS"

struct pms_instructions {
    struct pms_strings events, metrics, definitions, tables;
    enum pms_print_format format;
    const char *report; /* NULL when there are no instructions */
    struct pms_arena arena;
};

PMS_MUST_USE struct pms_error *pms_instructions_read(struct pms_instructions *instructions);
void pms_instructions_release(struct pms_instructions *instructions);

/* Follows the instructions; `names` serves if they choose nothing. */
PMS_MUST_USE struct pms_error *pms_wishes_open_as(struct pms_wishes *wishes, const char *names,
                                                  const struct pms_instructions *instructions);

void pms_wishes_release(struct pms_wishes *wishes);
