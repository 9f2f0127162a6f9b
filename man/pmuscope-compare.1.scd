pmuscope-compare(1)

# NAME

pmuscope-compare - compare commands or saved runs

# SYNOPSIS

*pmuscope compare* [_OPTIONS_] '_COMMAND_'|_FILE_ '_COMMAND_'|_FILE_...

# DESCRIPTION

Runs the commands in rounds, in a random and balanced order. For wall time, CPU
time, peak memory and each event and metric it shows the mean, the standard
deviation, and the change from the first command with its confidence interval.
A change whose interval includes 0 is within noise. Runs that were plainly
disturbed are left out of the change, and the report says so.

A _FILE_ holds one or more runs that *pmuscope stat* or *perf stat* printed, in any
form. *pmuscope stat -r* _N_ *--format json* keeps the most.

Commands get no input, and their output is dropped. If one needs a shell, all
run under _/bin/sh_.

*--fail-above* judges the measures named with *-e*, *-M* and *--metric*. Besides
events, *-e* takes *wall_time*, *cpu_time* and *peak_memory*. With none named it
judges instructions, or CPU time where those cannot be counted, and also fails
on wall time that is worse by more than both the limit and 10%. If an interval
holds the limit, the report says "cannot tell", and how many runs are needed.

# OPTIONS

@OPTIONS@

# EXIT STATUS

*0*
	No judged measure is shown to be worse by more than the limit.

*1*
	One is.

*2*
	An error, a command that failed, or a measure that was not counted in full
	or has only one run. With *--require-verdict*, also "cannot tell".

# EXAMPLES

Two builds of a program:

	pmuscope compare './old input' './new input'

Fail a build that takes over 2% more instructions, and write a comment for the
pull request:

	pmuscope compare --fail-above 2% --format markdown -o comment.md ./old ./new

Start each run from a clean tree, and judge time and memory:

	pmuscope compare --prepare 'make clean' -e wall_time,peak_memory --fail-above 5% 'make -j4' 'make -j8'

Runs saved earlier:

	pmuscope compare before.json after.json

# SEE ALSO

*pmuscope*(1), *pmuscope-stat*(1)
