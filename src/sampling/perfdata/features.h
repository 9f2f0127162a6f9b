/* The optional sections of a recording's header. Cursors note a section that is cut short. */
#pragma once

#include "base/cursor.h"
#include "sampling/perfdata/header.h"

bool pms_feature_is_read(uint64_t feature);

/* Copies what it keeps into the arena. The events must have been added. */
PMS_MUST_USE struct pms_error *pms_feature_read(struct pms_perfdata_header *header,
                                                struct pms_arena *arena, uint64_t feature,
                                                struct pms_cursor *section);

/* Old recorders name tracepoints in a table of their own, by config. */
PMS_MUST_USE struct pms_error *pms_event_types_read(struct pms_perfdata_header *header,
                                                    struct pms_arena *arena,
                                                    struct pms_cursor *section);

void pms_perfdata_header_release(struct pms_perfdata_header *header);
