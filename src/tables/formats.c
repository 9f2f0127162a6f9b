#include "tables/formats.h"

static const struct pms_table_format perf_rows = {pms_read_perf_rows};
static const struct pms_table_format perf_groups = {pms_read_perf_groups};

const struct pms_table_format *pms_table_format_of(const struct pms_source *file)
{
    char opener = pms_place_character(pms_json_root(file));
    if (opener == '[')
        return &perf_rows;
    if (opener == '{' && strcasestr(pms_path_name(file->path), "metricgroups"))
        return &perf_groups;
    return NULL;
}
