pmuscope-plan(1)

# NAME

pmuscope-plan - show how events are scheduled on counters

# SYNOPSIS

*pmuscope plan* [*-e* _EVENTS_] [*-M* _METRICS_] [_OPTIONS_]

# DESCRIPTION

Shows the groups that *pmuscope stat* would open for the same events and
metrics, the counter that each event gets, and the share of time that each group
can expect on the counters. It counts nothing and needs no privilege, so it also
answers for a snapshot of another machine.

A _pass_ is a set of groups that fit at once. A metric is _whole_ when its
events share one group on each PMU. With *--per-die* and its like, each group
shows the scopes that it counts in.

A group in braces that cannot fit gives the reason, and exit status 1. A mistake
in the options gives 2.

# OPTIONS

@OPTIONS@

# EXAMPLES

How many runs would *stat --exact* need for these metrics?

	pmuscope plan -M TopdownL1,TopdownL2

Does this group fit?

	pmuscope plan -e '{cycles,instructions,branches,branch-misses}'

On which die does each DDR channel of another machine sit?

	pmuscope plan --machine snapshot --per-die -e hif_rd

# SEE ALSO

*pmuscope*(1), *pmuscope-stat*(1), *pmuscope-encode*(1), *pmuscope-snapshot*(1)
