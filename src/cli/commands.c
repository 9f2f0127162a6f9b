#include "cli/commands.h"

const struct command commands[] = {
    {"stat", stat_main, "tables", "count events and metrics"},
    {"topdown", topdown_main, "tables", "find the bottleneck in the processor"},
    {"compare", compare_main, "compare", "compare commands or saved runs"},
    {"list", list_main, "tables", "list events, metrics and PMUs"},
    {"encode", encode_main, "tables", "show what an event becomes"},
    {"plan", plan_main, "tables", "show how events are scheduled on counters"},
    {"eval", eval_main, "tables", "compute metrics from saved counts"},
    {"tables", tables_main, "tables", "add, check and export vendors' event tables"},
    {"record", record_main, "record", "sample into a perf.data file"},
    {"report", report_main, "analyse", "show where the samples fell"},
    {"script", script_main, "analyse", "print each sample"},
    {"flamegraph", flamegraph_main, "analyse", "draw the sampled stacks"},
    {"mem", mem_main, "analyse", "find slow loads and stores"},
    {"c2c", c2c_main, "analyse", "find contended cache lines"},
    {"serve", serve_main, "serve", "export counts and metrics to Prometheus"},
    {"doctor", doctor_main, "tables", "say what works on this machine, and why not"},
    {"snapshot", snapshot_main, "tables", "capture this machine for --machine"},
    {0},
};
