/* An empty list of events on a machine model, with the built-in tables alone. */
#pragma once

#include "check.h"
#include "hardware/event/event.h"

static inline struct pms_event_list list_on(const char *model)
{
    struct pms_event_list list = {0};
    struct pms_context_options options = {sizeof(options), machine_model(model)};
    assert_int_equal(setenv("XDG_DATA_HOME", "/nonexistent", 1), 0);
    assert_int_equal(setenv("XDG_DATA_DIRS", "/nonexistent", 1), 0);
    assert_ok(pms_context_open(&options, &list.context));
    return list;
}

static inline void release_with_context(struct pms_event_list *list)
{
    struct pms_context *context = list->context;
    pms_events_release(list);
    pms_context_free(context);
}

#define ON_MODEL(model) PMS_SCOPED(release_with_context) struct pms_event_list list = list_on(model)
