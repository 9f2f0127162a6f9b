pmuscope-encode(1)

# NAME

pmuscope-encode - show what an event becomes on each PMU

# SYNOPSIS

*pmuscope encode* [_OPTIONS_] _EVENTS_...

# DESCRIPTION

Shows the attributes that each event would be opened with, on each PMU instance
or core type, and its raw spelling. Nothing is opened. _EVENTS_ is a list in
perf's syntax.

An event that the PMU lacks is still shown, marked "not implemented". An event
that cannot be resolved is reported, the others are shown, and the exit status
is 1.

With *--perf*, prints one line that perf's *-e* takes without any table, or
nothing if an event fails.

# OPTIONS

@OPTIONS@

# EXAMPLES

An event on both core types of a hybrid processor:

	pmuscope encode instructions:u

Give perf an event from Apple's tables:

	perf record -e "$(pmuscope encode --perf L1D_CACHE_MISS_LD)" ./program

# SEE ALSO

*pmuscope*(1), *pmuscope-list*(1), *pmuscope-plan*(1), *perf-list*(1)
