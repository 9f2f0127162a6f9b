pmuscope-stat(1)

# NAME

pmuscope-stat - count events and metrics

# SYNOPSIS

*pmuscope stat* [_OPTIONS_] [--] [_COMMAND_...]

# DESCRIPTION

Counts events while a command runs, or until Ctrl-C, and prints them on standard
error. With *-p*, *-t*, *-a*, *-C* or a cgroup, the command only sets how long
to count.

Each count has a raw value, the share of the time that it was on a counter, and
the estimate for the whole time. What was not counted is never 0: the reason and
the remedy follow the table. An event that several PMUs or core types count is
one row, unless *--no-merge* is given.

An ordinary user may be limited to user space; such events are marked *:u*.

# OPTIONS

@OPTIONS@

# EXIT STATUS

The command's own: 128+N for signal N, 127 if it was not found, and 126 if it
could not run. 1 if none of the events can be counted, in which case the command
does not run. 2 for a mistake in the options.

# EXAMPLES

The usual events, with cache events too:

	pmuscope stat -d -- make

Ten runs, saved for *pmuscope compare*:

	pmuscope stat -r 10 --format json -o before.json -- ./app

Memory bandwidth of each die, each second:

	pmuscope stat -a --per-die -I 1000 -M ddr_read_bandwidth.all

# SEE ALSO

*pmuscope*(1), *pmuscope-doctor*(1), *pmuscope-list*(1), *pmuscope-topdown*(1)
