/* A judged comparison as a report. */
#pragma once

#include "counting/compare/compare.h"
#include "render/sink.h"

void pms_comparison_text(const struct pms_comparison *comparison, struct pms_sink *sink);
void pms_comparison_markdown(const struct pms_comparison *comparison, struct pms_sink *sink);
void pms_comparison_csv(const struct pms_comparison *comparison, struct pms_text *out);
void pms_comparison_json(const struct pms_comparison *comparison, struct pms_text *out);
