pmuscope-profile(1)

# NAME

pmuscope-profile - show where a program runs and waits

# SYNOPSIS

*pmuscope profile* [_OPTIONS_] [*--*] _COMMAND_...++
*pmuscope profile* [_OPTIONS_] *-p* _PIDS_

# DESCRIPTION

Records whole stacks and waits into perf.data, as *pmuscope record --off-cpu*
does. Then it prints how the threads' time splits between running and each kind
of waiting, the functions that run and wait the longest, and the hottest source
line. Where the machine has a PMU, it adds the top-down verdict. Last, it writes
the whole profile as one page, profile.html.

With *-p*, the child processes that already run are included, unless *-i* is
given.

Its exit status is the command's.

# OPTIONS

@OPTIONS@

# ENVIRONMENT

Unless *--no-env* is given, the command gets *NODE_OPTIONS*,
*JAVA_TOOL_OPTIONS*, *DOTNET_PerfMapEnabled* and *PYTHONPERFSUPPORT*, so that
these runtimes name the code that they generate. Values that are already set
win.

# EXAMPLES

Profile a program:

	pmuscope profile -- ./app

Profile a running server for ten seconds:

	pmuscope profile -p 1234 -- sleep 10

# SEE ALSO

*pmuscope*(1), *pmuscope-record*(1), *pmuscope-report*(1), *pmuscope-flamegraph*(1)
