pmuscope-list(1)

# NAME

pmuscope-list - list the events, metrics and PMUs of a machine

# SYNOPSIS

*pmuscope list* [_OPTIONS_] [_KIND_...] [_WORD_...]

# DESCRIPTION

Lists what can be given to *-e* and *-M*, from the kernel and from the tables.

A _KIND_ is *events*, *metrics*, *groups* or *pmus*. Among events, *hw*,
*cache*, *sw* and *tracepoint* pick those kinds, and *pmu* picks the events that
tables and drivers name.

A _WORD_ is searched for in names, descriptions, topics and groups, in any
letter case. One with \* or ? must match a whole name. With several words, what
matches any of them is listed.

An event that the machine is known to lack is marked "not implemented".
Tracepoints are listed if tracefs can be read.

# OPTIONS

@OPTIONS@

# EXAMPLES

Everything about the TLB:

	pmuscope list tlb

The formulas of another machine's top-down metrics:

	pmuscope list --machine server --details metrics TopdownL1

# SEE ALSO

*pmuscope*(1), *pmuscope-encode*(1), *pmuscope-tables*(1)
