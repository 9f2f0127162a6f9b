#include "cli/commands.h"

const struct command commands[] = {
    {"stat", stat_main, "count", "count events and metrics"},
    {"topdown", topdown_main, "count", "find the bottleneck in the processor"},
    {"compare", compare_main, "count", "compare commands or saved runs"},
    {"list", list_main, "count", "list events, metrics and PMUs"},
    {"encode", encode_main, "count", "show what an event becomes"},
    {"plan", plan_main, "count", "show how events are scheduled on counters"},
    {"eval", eval_main, "count", "compute metrics from saved counts"},
    {"tables", tables_main, "count", "add, check and export vendors' event tables"},
    {"record", record_main, "sample", "sample into a perf.data file"},
    {"report", report_main, "sample", "show where the samples fell"},
    {"script", script_main, "sample", "print each sample"},
    {"flamegraph", flamegraph_main, "sample", "draw the sampled stacks"},
    {"archive", archive_main, "sample", "pack a recording to be read on another machine"},
    {"mem", mem_main, "sample", "find slow loads and stores"},
    {"c2c", c2c_main, "sample", "find contended cache lines"},
    {"serve", serve_main, "count", "export counts and metrics to Prometheus"},
    {"doctor", doctor_main, "count", "say what works on this machine, and why not"},
    {"snapshot", snapshot_main, "count", "capture this machine for --machine"},
    {0},
};
