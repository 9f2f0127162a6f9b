#include "cli/record/memory.h"
#include "cli/record/record.h"
#include "cli/target.h"

struct memory_settings {
    struct record_settings record;
    struct pms_memory_choice choice;
};

#define FIELD(name) offsetof(struct memory_settings, name)

static CLI_SETTER(set_types)
{
    struct pms_memory_choice *choice = field;
    unsigned operations;
    PMS_TRY(cli_set_operations(option, &operations, value));
    choice->loads = operations & PERF_MEM_OP_LOAD;
    choice->stores = operations & PERF_MEM_OP_STORE;
    return NULL;
}

static CLI_SETTER(ask_physical)
{
    *(uint64_t *)field |= PERF_SAMPLE_PHYS_ADDR;
    return NULL;
}

static const struct cli_option type_options[] = {
    {'t', "type", "TYPES", set_types, FIELD(choice), "load, store or load,store (the default)"},
    {'l', "ldlat", "CYCLES", cli_set_positive, FIELD(choice.least_latency),
     "sample only loads that take longer than this (Intel's default: 30)"},
    {0, "tid", "TIDS", cli_extend_list, FIELD(record.target.threads),
     "watch these running threads"},
    {'i', "no-inherit", NULL, cli_set_true, FIELD(record.target.no_inherit),
     "leave out child processes and new threads"},
    {0},
};

/* perf gives some letters a different meaning in each of the two commands. */
static const struct cli_option mem_options[] = {
    {0, "pid", "PIDS", cli_extend_list, FIELD(record.target.processes),
     "watch these running processes"},
    {'p', NULL, NULL, ask_physical, FIELD(record.sampling.fields), "the same as --phys-data"},
    {'U', NULL, NULL, cli_set_true, FIELD(record.sampling.only_user), "the same as --all-user"},
    {'K', NULL, NULL, cli_set_true, FIELD(record.sampling.only_kernel), "the same as --all-kernel"},
    {0},
};

static const struct cli_option c2c_options[] = {
    {'p', "pid", "PIDS", cli_extend_list, FIELD(record.target.processes),
     "watch these running processes"},
    {'u', NULL, NULL, cli_set_true, FIELD(record.sampling.only_user), "the same as --all-user"},
    {'k', NULL, NULL, cli_set_true, FIELD(record.sampling.only_kernel), "the same as --all-kernel"},
    {0},
};

static int record_memory(const char *name, const struct cli_option *own_options, uint64_t fields,
                         int argc, char **argv)
{
    const struct cli_option_group groups[] = {
        {type_options}, {own_options}, RECORD_OPTION_GROUPS, {0}};
    const struct cli_syntax syntax = {
        .name = name,
        .usage = "[OPTIONS] [--] [COMMAND...]",
        .description = "Samples loads and stores with their addresses, sources and latencies. The "
                       "events are chosen for the machine; --dry-run shows which.",
        .groups = groups,
        .perf_only = record_perf_only,
        .operands_are_command = true,
    };
    struct memory_settings settings = {
        .record.sampling.fields =
            fields | PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT_STRUCT,
        .record.memory = &settings.choice,
        .choice = {.loads = true, .stores = true},
    };
    return record_run(&syntax, argc, argv, &settings.record);
}

int mem_record_main(int argc, char **argv)
{
    return record_memory("mem record", mem_options, 0, argc, argv);
}

/* Physical addresses tell a line's node; they are left out for a user who may not see them. */
int c2c_record_main(int argc, char **argv)
{
    uint64_t fields = pms_can_sample_fields(PERF_SAMPLE_PHYS_ADDR) ? PERF_SAMPLE_PHYS_ADDR : 0;
    return record_memory("c2c record", c2c_options, fields, argc, argv);
}
