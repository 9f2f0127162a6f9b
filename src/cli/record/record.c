#include "cli/record/record.h"

#include "cli/commands.h"
#include "cli/target.h"

/* `c2c record` has another -k. */
static const struct cli_option options[] = {
    {'k', NULL, "CLOCK", record_set_clock, offsetof(struct record_settings, sampling),
     "the same as --clockid"},
    {0},
};

static const struct cli_option_group groups[] = {
    {cli_task_options, offsetof(struct record_settings, target)},
    RECORD_OPTION_GROUPS,
    {options},
    {0},
};

static const struct cli_syntax syntax = {
    .name = "record",
    .usage = "[OPTIONS] [--] [COMMAND...]",
    .description = "Samples a command, running tasks or whole CPUs into a perf.data file, which "
                   "'pmuscope report' and perf read. Without a command it runs until Ctrl-C.",
    .groups = groups,
    .perf_only = record_perf_only,
    .operands_are_command = true,
};

int record_main(int argc, char **argv)
{
    struct record_settings settings = {0};
    return record_run(&syntax, argc, argv, &settings);
}
