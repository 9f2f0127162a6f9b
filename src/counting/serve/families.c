#include "counting/serve/families.h"

#include "render/escape.h"

static const struct {
    const char *name, *type, *help;
} descriptions[PMS_FAMILIES] = {
    [PMS_FAMILY_EVENTS] = {"pmuscope_events_total", "counter",
                           "Events, estimated where multiplexed."},
    [PMS_FAMILY_SECONDS] = {"pmuscope_event_seconds_total", "counter", "Events that measure time."},
    [PMS_FAMILY_BYTES] = {"pmuscope_event_bytes_total", "counter", "Events that measure traffic."},
    [PMS_FAMILY_JOULES] = {"pmuscope_event_joules_total", "counter", "Events that measure energy."},
    [PMS_FAMILY_COVERAGE] = {"pmuscope_event_coverage_ratio", "gauge",
                             "The share of the last window that the event was on a counter."},
    [PMS_FAMILY_EVENT_FAILED] = {"pmuscope_event_failed", "gauge",
                                 "1 if the event is not counted, or only in part."},
    [PMS_FAMILY_EVENT_FAILURE] = {"pmuscope_event_failure_info", "gauge",
                                  "Why an event has failed."},
    [PMS_FAMILY_METRIC] = {"pmuscope_metric_value", "gauge",
                           "A metric over the last window, in its unit."},
    [PMS_FAMILY_METRIC_FAILED] = {"pmuscope_metric_failed", "gauge",
                                  "1 if the metric lacks an input or is outside its range."},
    [PMS_FAMILY_METRIC_FAILURE] = {"pmuscope_metric_failure_info", "gauge",
                                   "Why a metric has failed."},
    [PMS_FAMILY_UNOBSERVED] = {"pmuscope_cgroup_unobserved_cpu_seconds", "gauge",
                               "The CPU time that a new cgroup used before its counters started."},
};

enum pms_family pms_family_for_unit(const char *unit, double *factor)
{
    static const struct {
        const char *unit;
        enum pms_family family;
        double factor;
    } units[] = {
        {"msec", PMS_FAMILY_SECONDS, 1e-3}, {"ns", PMS_FAMILY_SECONDS, 1e-9},
        {"Bytes", PMS_FAMILY_BYTES, 1},     {"MiB", PMS_FAMILY_BYTES, 1 << 20},
        {"MB", PMS_FAMILY_BYTES, 1e6},      {"Joules", PMS_FAMILY_JOULES, 1},
    };
    for (size_t i = 0; i < PMS_LENGTH(units); i++) {
        *factor = units[i].factor;
        if (pms_equal_any_case(unit, units[i].unit))
            return units[i].family;
    }
    *factor = 1;
    return PMS_FAMILY_EVENTS;
}

void pms_labels_add(struct pms_text *labels, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    pms_text_printf(labels, "%s%s=", labels->length ? "," : "", name);
    pms_escape_label(labels, value);
}

void pms_labels_add_scope(struct pms_text *labels, enum pms_scope_kind kind, const char *scope)
{
    static const char *const parts[][2] = {{"CPU", "cpu"},  {"CLS", "cluster"}, {"ID", "cache"},
                                           {"S", "socket"}, {"D", "die"},       {"C", "core"},
                                           {"N", "node"}};
    pms_labels_add(labels, "scope", scope);
    for (const char *at = scope; kind > PMS_SCOPE_THREAD && *at; at += *at == '-') {
        size_t letters = strspn(at, "CDILNPSU"), digits = strspn(at + letters, "0123456789");
        for (size_t i = 0; digits && i < PMS_LENGTH(parts); i++)
            if (strlen(parts[i][0]) == letters && pms_starts_with(at, parts[i][0]))
                pms_text_printf(labels, ",%s=\"%.*s\"", parts[i][1], (int)digits, at + letters);
        at += strcspn(at, "-");
    }
}

void pms_families_add(struct pms_families *families, enum pms_family family, const char *labels,
                      const char *reason, double value)
{
    struct pms_text *out = &families->samples[family];
    pms_text_add(out, descriptions[family].name);
    pms_text_char(out, '{');
    pms_text_add(out, labels);
    if (reason)
        pms_labels_add(out, "reason", reason);
    pms_text_add(out, "} ");
    pms_text_real(out, value);
    pms_text_char(out, '\n');
}

void pms_families_write(struct pms_families *families, struct pms_text *out)
{
    for (size_t i = 0; i < PMS_FAMILIES; i++) {
        struct pms_text *samples = &families->samples[i];
        if (samples->length)
            pms_text_printf(out, "# HELP %s %s\n# TYPE %s %s\n", descriptions[i].name,
                            descriptions[i].help, descriptions[i].name, descriptions[i].type);
        pms_text_append(out, samples->bytes, samples->length);
        out->failed |= samples->failed;
        samples->length = 0;
        samples->failed = false;
    }
}

void pms_families_release(struct pms_families *families)
{
    for (size_t i = 0; i < PMS_FAMILIES; i++)
        pms_text_release(&families->samples[i]);
}
