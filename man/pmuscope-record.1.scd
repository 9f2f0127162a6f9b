pmuscope-record(1)

# NAME

pmuscope-record - sample into a perf.data file

# SYNOPSIS

*pmuscope record* [_OPTIONS_] [--] [_COMMAND_...]

# DESCRIPTION

Samples a command, running tasks or whole CPUs into a file that *pmuscope report*
and perf read. Without a command it runs until it is interrupted or the tasks
end. Without a command or a target it samples the whole machine.

The default event is *cycles:P*, or *cycles* with *-g*. Where no PMU can sample
cycles, it says so and samples the clock. An event named with *-e* is sampled or
refused, never replaced.

*-g* unwinds each stack while recording, so it needs no frame pointers and stores
no bytes of the stack. A call chain that is cut is marked *[truncated]*.

The file has mode 0600, and an existing one is kept as _FILE_.old. It is valid
while it grows, so it opens after a kill or a full disk. Lost and throttled
samples are reported.

# OPTIONS

@OPTIONS@

# EXIT STATUS

The command's; 128 plus the number of a signal that ended it; 127 or 126 if
it could not be run; 1 if the recording failed; 2 for a mistake in the options.

# ENVIRONMENT

*PERF_BUILDID_DIR*
	The build-id cache, which keeps the sampled programs. The default is _~/.debug_.

# EXAMPLES

Profile a program, with its call chains:

	pmuscope record -g \-- ./app

Sample the whole machine for five seconds:

	pmuscope record -a -g -F 999 sleep 5

Read instructions with each sample of cycles:

	pmuscope record -e '{cycles,instructions}:S' -p 1234

# SEE ALSO

*pmuscope-report*(1), *pmuscope-script*(1), *pmuscope-flamegraph*(1), *pmuscope-mem*(1)
