pmuscope-compare(1)

# NAME

pmuscope-compare - compare commands or saved runs

# SYNOPSIS

*pmuscope compare* [_OPTIONS_] '_COMMAND_'|_FILE_ '_COMMAND_'|_FILE_...

# DESCRIPTION

Runs the commands in turn, and shows for wall time, CPU time, peak memory and
each event and metric the mean, the standard deviation, and the change from the
first command with its confidence interval. A change whose interval includes 0
is within noise.

A _FILE_ holds one or more runs that *pmuscope stat* or *perf stat* printed, in any
form. *pmuscope stat -r* _N_ *--format json* keeps the most.

Commands get no input, and their output is dropped. If one needs a shell, all
run under _/bin/sh_.

*--fail-above* judges the measures named with *-e*, *-M* and *--metric*. With
none it judges instructions, or CPU time where those cannot be counted.

# OPTIONS

@OPTIONS@

# EXIT STATUS

*0*
	No judged measure is worse by more than the limit, with confidence.

*1*
	One is.

*2*
	An error, a command that failed, or a measure that could not be judged.

# EXAMPLES

Two builds of a program:

	pmuscope compare './old input' './new input'

Fail a build that takes over 2% more instructions, and write a comment for the
pull request:

	pmuscope compare --fail-above 2% --format markdown -o comment.md ./old ./new

Runs saved earlier:

	pmuscope compare before.json after.json

# SEE ALSO

*pmuscope*(1), *pmuscope-stat*(1)
