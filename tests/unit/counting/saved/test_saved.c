#include "check.h"

#include "counting/saved/carried.h"
#include "counting/saved/replay.h"
#include "counting/saved/totals.h"

static struct pms_saved *open_text(const char *bytes, size_t size)
{
    struct pms_text text = {0};
    struct pms_saved *saved;
    pms_text_append(&text, bytes, size);
    assert_ok(pms_saved_open_text("sample", &text, &saved));
    return saved;
}

#define PICK(seed, choices) ((choices)[random_below((seed), PMS_LENGTH(choices))])

TEST(every_mix_of_perf_s_columns_reads_back)
{
    static const char *const separators[] = {",", ";", "\t", "|", ":", " ", "##"};
    static const char *const scopes[] = {"", "CPU7", "S1", "S36-D1", "S0-D0-C3", "N1", "app-42"};
    static const char *const events[] = {"cycles", "cpu/event=1,umask=2/u", "a:b", "X.Y:k", "r1e5"};
    static const char *const units[] = {"", "msec", "ns", "Joules"};
    PMS_SCOPED(pms_text_release) struct pms_text line = {0};
    uint64_t seed = 3;
    for (int round = 0; round < 20000; round++) {
        const char *s = PICK(&seed, separators), *scope = PICK(&seed, scopes);
        const char *event = PICK(&seed, events), *unit = PICK(&seed, units);
        bool timed = random_below(&seed, 2), varied = random_below(&seed, 2);
        uint64_t value = random_below(&seed, UINT64_C(1) << random_below(&seed, 50));
        unsigned percent = 1 + (unsigned)random_below(&seed, 100);
        line.length = 0;
        if (timed)
            pms_text_printf(&line, "     1.500000000%s", s);
        if (*scope)
            pms_text_printf(&line, "%s%s", scope, s);
        if (*scope == 'S' || *scope == 'N')
            pms_text_printf(&line, "12%s", s);
        pms_text_unsigned(&line, value);
        pms_text_printf(&line, "%s%s%s%s%s%s%s%u%s%u.00%s%s\n", s, unit, s, event, s,
                        varied ? "0.52%" : "", varied ? s : "", (unsigned)random_below(&seed, 1000),
                        s, percent, s, s);

        PMS_OWNED(pms_saved_free) struct pms_saved *saved = open_text(line.bytes, line.length);
        const struct pms_result *result;
        struct pms_error *error = pms_saved_next(saved, &result);
        const struct pms_count *count = error ? NULL : result->counts.items;
        if (!count || count->value != (double)value || !pms_equal(count->event, event) ||
            !pms_equal(count->unit, unit) || !pms_equal(count->scope, *scope ? scope : "all") ||
            count->coverage != percent / 100.0 || count->cgroup || result->is_interval != timed)
            fail_msg("misread: %s", pms_text_string(&line));
    }
}

static const char *const samples[] = {
    "1.0,S0-D0,2,15.25,msec,task-clock,100,100.00,,\n1.0,S1-D0,2,40,,cpu/event=0x3c,umask=0/"
    ",50,50.00,,\n"
    "2.0,unknown,1,7,,cycles [cpu],1.00%,100,100.00,,\n# started on Monday\n<not "
    "counted>,,cycles,0,0.00,,\n",
    "{\"interval\" : 1.0, \"cpu\" : \"1\", \"counter-value\" : \"5.0\", \"event\" : \"cycles\", "
    "\"cgroup\" : \"a\", \"pcnt-running\" : 50,00, \"metric-value\" : nan}\n"
    "[{\"die\":\"S0-D1\",\"counter-value\":7,\"event\":\"duration_time\"},null]\n",
    "{\"version\":1,\"runs\":[{},{\"elapsed\":1}],\"counts\":[{\"scope\":\"S0-D0\",\"event\":"
    "\"cycles\","
    "\"pmu\":\"cpu\",\"value\":2,\"runs\":[1,null]}],\"metrics\":[{\"metric\":\"m\"}],\"notes\":["
    "\"n\"],"
    "\"machine\":{\"cpu_id\":\"GenuineIntel-6-8F-8\",\"dies\":[\"S0-D0\"],\"literals\":{\"num_"
    "cpus\":2},"
    "\"pmus\":[{\"name\":\"cpu\",\"files\":{\"type\":\"4\",\"format/event\":\"config:0-7\"}},"
    "{\"name\":\"b\",\"like\":\"cpu\"}]}}\n",
    "> Performance counter stats for 'a' (3 runs):\n"
    "> S0-D0  2  1.234,50 msec task-clock  #  0,9 CPUs utilized  ( +-\n> 1,5% )\n"
    "> S1-D0  2  4 321      cycles [cpu]  /  (50,00%)\n> 1,25 +- 0,01 seconds time elapsed\n"
    "# time counts unit events\n 1.000000001 a b-12 <not counted>  cpu_atom/cycles/\n"
    " Counts for b:\n cgroup /\n 0.010 all  1,000 ns duration_time\n 0.010 all  0.50  m\n",
    "time,scope,cgroup,kind,name,pmu,status,value,unit,raw,coverage,stddev,mark,reason\n"
    ",all,,count,cycles,cpu,counted,5,,5,1,,,\n,all,,metric,m,,ok,-1.5,%,,1,,,\n"
    "3,,cpu_core/cycles/,99,99.00,,\n1,,cpu_atom/cycles/,1,0.00,,\n9,,cpu_core/cycles/,5,50.00,,\n",
};

/* Counts the metrics that come out. */
static struct pms_error *replay_all(struct pms_saved *saved, size_t *rows)
{
    const struct pms_result *result;
    struct pms_machine *machine;
    PMS_OWNED(pms_context_free) struct pms_context *context = NULL;
    PMS_OWNED(pms_metrics_free) struct pms_metrics *metrics = NULL;
    PMS_OWNED(pms_replay_free) struct pms_replay *replay = NULL;
    PMS_TRY(pms_saved_next(saved, &result));
    PMS_TRY(pms_saved_machine(saved, &machine));
    PMS_TRY(pms_context_open_on(
        machine, &(struct pms_context_options){sizeof(struct pms_context_options)}, &context));
    PMS_TRY(pms_metrics_new(context, &metrics));
    PMS_TRY(pms_metrics_define(metrics, "m=others(cycles) / total(task-clock / duration_time)"));
    PMS_TRY(pms_metrics_define(metrics, "n=on_die(0, cycles) + on_socket(1, cycles)"));
    PMS_TRY(pms_replay_new(saved, result, (struct pms_replay_options){context, true}, metrics,
                           &replay));
    while (result) {
        if (!pms_replay_suits(replay, result))
            return NULL;
        PMS_TRY(pms_replay_evaluate(replay, result, &result));
        PMS_FOR_EACH (metric, &result->metrics)
            assert_true(metric->status == PMS_METRIC_OK ? __builtin_isfinite(metric->value)
                                                        : metric->reason != NULL);
        *rows += result->metrics.count;
        PMS_TRY(pms_saved_next(saved, &result));
    }
    return NULL;
}

TEST(damaged_files_give_values_reasons_or_errors)
{
    static const char alphabet[] = "019,;.-\"{}[]:/\n\r <%SDa#()>+";
    uint64_t seed = 4;
    size_t rows = 0, errors = 0;
    for (int round = 0; round < 6000; round++) {
        PMS_FREED char *bytes = strdup(PICK(&seed, samples));
        size_t size = strlen(bytes);
        for (uint64_t edits = random_below(&seed, 4); edits; edits--)
            bytes[random_below(&seed, size)] = alphabet[random_below(&seed, strlen(alphabet))];
        if (!random_below(&seed, 8))
            size = random_below(&seed, size);
        PMS_OWNED(pms_saved_free) struct pms_saved *saved = open_text(bytes, size);
        PMS_OWNED(pms_error_free) struct pms_error *error = replay_all(saved, &rows);
        errors += error != NULL;
        PMS_OWNED(pms_saved_free) struct pms_saved *again = open_text(bytes, size);
        PMS_SCOPED(pms_saved_runs_release) struct pms_saved_runs runs = {0};
        PMS_OWNED(pms_error_free) struct pms_error *refusal = pms_saved_gather(again, &runs);
        assert_true(refusal || runs.all.total.runs.count);
    }
    assert_in_range(errors, 500, 4000);
    assert_true(rows > 6000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_mix_of_perf_s_columns_reads_back),
        cmocka_unit_test(damaged_files_give_values_reasons_or_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
