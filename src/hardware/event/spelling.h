/* Events spelled so that a perf without their tables opens the same. */
#pragma once

#include "hardware/event/event.h"

/* One encoding of an event, or with NULL a tool event. `named` adds a name= term. */
PMS_MUST_USE struct pms_error *pms_spell_encoding(const struct pms_event *event,
                                                  const struct pms_encoding *encoding, bool named,
                                                  struct pms_text *out);

/* A whole list, for perf's -e. An event that no PMU implements is an error. */
PMS_MUST_USE struct pms_error *pms_spell_events(const struct pms_event_list *list,
                                                struct pms_text *out);
