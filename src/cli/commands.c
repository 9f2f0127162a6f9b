#include "cli/commands.h"

const struct command commands[] = {
    {"stat", stat_main, NULL, "count events and metrics"},
    {"topdown", topdown_main, NULL, "find the bottleneck in the processor"},
    {"compare", compare_main, "compare", "compare commands or saved runs"},
    {"list", list_main, NULL, "list events, metrics and PMUs"},
    {"encode", encode_main, NULL, "show what an event becomes"},
    {"plan", plan_main, NULL, "show how events are scheduled on counters"},
    {"eval", eval_main, NULL, "compute metrics from saved counts"},
    {"tables", tables_main, NULL, "add, check and export vendors' event tables"},
    {"record", record_main, "record", "sample into a perf.data file"},
    {"report", report_main, "analyse", "show where the samples fell"},
    {"script", script_main, "analyse", "print each sample"},
    {"flamegraph", flamegraph_main, "analyse", "draw the sampled stacks"},
    {"mem", mem_main, "analyse", "find slow loads and stores"},
    {"c2c", c2c_main, "analyse", "find contended cache lines"},
    {"serve", serve_main, "serve", "export counts and metrics to Prometheus"},
    {"doctor", doctor_main, NULL, "say what works on this machine, and why not"},
    {"snapshot", snapshot_main, NULL, "capture this machine for --machine"},
    {0},
};
