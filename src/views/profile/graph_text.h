/* A row's call graph as text. */
#pragma once

#include "render/sink.h"
#include "views/profile/profile.h"

/* `width` is the most for a line. Prints nothing for a tree that is only a root. */
PMS_MUST_USE struct pms_error *pms_graph_text(const struct pms_profile *profile,
                                              const struct pms_event_profile *event,
                                              const struct pms_call_tree *tree, size_t width,
                                              const char *separator, struct pms_sink *sink);
