/* What a metric cannot be, going by its unit. */
#include "counting/metric/state.h"

/* What floating point may add to an exact limit. */
#define ROUNDING 1e-9

struct range {
    char unit[8];
    double most;
    const char *partly_counted, *wholly_counted;
};

#define RANGE(unit, most, fact)                                                                    \
    {                                                                                              \
        unit, most, fact "; its inputs were counted part of the time",                             \
            fact "; the formula does not hold for these counts"                                    \
    }

/* The limits are far beyond any machine, so that only a wrong number passes them. */
static const struct range ranges[] = {
    RANGE("%", 100, "a share lies between 0 and 100%"),
    RANGE("GHz", 10, "a clock runs at 0 to 10 GHz"),
    RANGE("MHz", 1e4, "a clock runs at 0 to 10 GHz"),
    RANGE("W", 1e5, "a machine draws 0 to 100 kW"),
    RANGE("Watts", 1e5, "a machine draws 0 to 100 kW"),
    RANGE("GB/s", 1e6, "a machine moves 0 to 1000 TB in a second"),
    RANGE("MB/s", 1e9, "a machine moves 0 to 1000 TB in a second"),
};

bool pms_unit_is_percent(const char *unit)
{
    return unit[0] == '%' || !strncasecmp(unit, "percent", strlen("percent"));
}

static const struct range *range_of(const char *unit)
{
    if (pms_unit_is_percent(unit))
        return ranges;
    for (size_t i = 1; *unit && i < PMS_LENGTH(ranges); i++)
        if (pms_equal(unit, ranges[i].unit))
            return &ranges[i];
    return NULL;
}

void pms_metric_judge(struct pms_metric_value *row, double value, double scale)
{
    /* Adding 0 turns -0 into 0. */
    row->value = value * scale + 0.0;
    if (!__builtin_isfinite(row->value)) {
        row->status = PMS_METRIC_MISSING_INPUT;
        row->value = PMS_NO_VALUE;
        row->coverage = 0;
        return;
    }
    const struct range *range = range_of(row->unit);
    if (!range || (row->value >= -ROUNDING && row->value <= range->most + ROUNDING))
        return;
    row->status = PMS_METRIC_OUT_OF_RANGE;
    row->reason = row->coverage < 1 ? range->partly_counted : range->wholly_counted;
}
