/* A judged comparison as a report. */
#pragma once

#include "counting/compare/compare.h"
#include "render/sink.h"

/* As text, Markdown, CSV or JSON. */
PMS_MUST_USE struct pms_error *pms_comparison_print(const struct pms_comparison *comparison,
                                                    enum pms_format format, struct pms_sink *sink);
