pmuscope-script(1)

# NAME

pmuscope-script - print every sample of a recording

# SYNOPSIS

*pmuscope script* [*-i* _FILE_] [*-F* _FIELDS_] [_OPTIONS_]

# DESCRIPTION

Prints the samples of a perf.data file in time order, with their call chains
and tracepoint fields. The layout is that of *perf script* 6.12, so that tools
which read it keep working. Control characters in names are written as \\xNN.

Fields appear in a fixed order, whatever the order after *-F*. Asking for a
field that no event recorded is an error. A damaged file gives what could be
read, and exit status 1.

# OPTIONS

@OPTIONS@

# EXAMPLES

Add the process to the default fields:

	pmuscope script -F +pid

The sampled function alone, timed from the first sample:

	pmuscope script -G -F time,ip,sym --reltime

# SEE ALSO

*pmuscope*(1), *pmuscope-record*(1), *pmuscope-report*(1),
*pmuscope-flamegraph*(1)
