pmuscope-topdown(1)

# NAME

pmuscope-topdown - find what holds the processor back

# SYNOPSIS

*pmuscope topdown* [*-l* _LEVEL_] [_OPTIONS_] [*--* _COMMAND_...]

# DESCRIPTION

Counts what became of the core's chances to start an operation, and prints the
shares as a tree. It marks the path to the bottleneck, explains it in a sentence,
and gives the *pmuscope record* command that finds the code responsible.

Level 1 is built in for Intel from Sandy Bridge and Goldmont, AMD from Zen 2,
and Arm's server cores. So is level 2 for AMD from Zen 4, for Intel's large cores
from Sapphire Rapids and Alder Lake, and for Neoverse N3 and V3. *pmuscope tables
add* gives up to six levels. Mixed cores get a tree for each type.

Where the usual events cannot be counted, as in a guest, others are used, and a
note says what kind of split it is.

A value that is missing or out of range is marked. No bottleneck is named among
categories that cannot be ranked because of it, or that do not add up to the whole.

Targets, scopes, intervals and the exit status are those of *pmuscope stat*. The
tree goes to standard error, or to the file after *-o*.

# OPTIONS

@OPTIONS@

# EXAMPLES

Three levels for a command:

	pmuscope topdown -l 3 -- ./app

Each socket of the machine for a minute, with charts over time:

	pmuscope topdown -a --per-socket -I 1000 --html run.html -- sleep 60

# SEE ALSO

*pmuscope*(1), *pmuscope-stat*(1), *pmuscope-eval*(1), *pmuscope-record*(1),
*pmuscope-tables*(1)
