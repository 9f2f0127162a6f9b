/* A comparison for programs to read. */
#include <math.h>

#include "counting/compare/print.h"
#include "render/escape.h"
#include "render/json.h"

static const char *const number_keys[] = {"mean", "stddev", "change", "change_low", "change_high"};

static double number_of(const struct pms_candidate_measure *reading, size_t key)
{
    const double numbers[] = {reading->runs.mean, reading->runs.stddev, reading->change.estimate,
                              reading->change.low, reading->change.high};
    return reading->runs.count ? numbers[key] : NAN;
}

void pms_comparison_csv(const struct pms_comparison *comparison, struct pms_text *out)
{
    pms_text_add(out, "measure,unit,command,runs,mean,stddev,change,change_low,change_high,"
                      "verdict,regressed\n");
    PMS_FOR_EACH (measure, &comparison->measures) {
        for (size_t i = 0; i < comparison->candidates.count; i++) {
            const struct pms_candidate_measure *reading = &measure->readings[i];
            const char *const cells[] = {measure->name, reading->unit ?: measure->unit,
                                         comparison->candidates.items[i]};
            for (size_t cell = 0; cell < PMS_LENGTH(cells); cell++) {
                pms_escape_csv(out, cells[cell], ",");
                pms_text_char(out, ',');
            }
            pms_text_unsigned(out, reading->runs.count);
            for (size_t key = 0; key < PMS_LENGTH(number_keys); key++) {
                pms_text_char(out, ',');
                if (isfinite(number_of(reading, key)))
                    pms_text_real(out, number_of(reading, key));
            }
            pms_text_printf(out, ",%s,%d\n", pms_verdict_name(reading->verdict),
                            reading->regressed);
        }
    }
}

static void write_reading(const char *command, const struct pms_candidate_measure *reading,
                          struct pms_json *json)
{
    pms_json_begin_object(json, NULL);
    pms_json_string(json, "command", command);
    pms_json_unsigned(json, "count", reading->runs.count);
    for (size_t key = 0; key < PMS_LENGTH(number_keys); key++)
        pms_json_real(json, number_keys[key], number_of(reading, key));
    pms_json_string(json, "verdict", pms_verdict_name(reading->verdict));
    pms_json_bool(json, "regressed", reading->regressed);
    pms_json_real(json, "coverage", reading->runs.count ? reading->coverage : NAN);
    pms_json_string(json, "reason", reading->reason);
    pms_json_end_object(json);
}

void pms_comparison_json(const struct pms_comparison *comparison, struct pms_text *out)
{
    struct pms_json json = pms_json_begin_document(out);
    pms_json_real(&json, "confidence", comparison->confidence);
    pms_json_real(&json, "fail_above", comparison->has_limit ? comparison->limit : NAN);
    pms_json_begin_array(&json, "measures");
    PMS_FOR_EACH (measure, &comparison->measures) {
        pms_json_begin_object(&json, NULL);
        pms_json_string(&json, "name", measure->name);
        pms_json_string(&json, "unit", measure->unit);
        pms_json_string(&json, "better", measure->higher_is_better ? "higher" : "lower");
        pms_json_bool(&json, "gated", measure->gated);
        pms_json_begin_array(&json, "runs");
        for (size_t i = 0; i < comparison->candidates.count; i++)
            write_reading(comparison->candidates.items[i], &measure->readings[i], &json);
        pms_json_end_array(&json);
        pms_json_end_object(&json);
    }
    pms_json_end_array(&json);
    pms_json_begin_array(&json, "notes");
    PMS_FOR_EACH (note, &comparison->notes.entries)
        pms_json_string(&json, NULL, note->bytes);
    pms_json_end_array(&json);
    pms_json_end_document(&json);
}
