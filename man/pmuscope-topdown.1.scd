pmuscope-topdown(1)

# NAME

pmuscope-topdown - find what holds the processor back

# SYNOPSIS

*pmuscope topdown* [*-l* _LEVEL_] [_OPTIONS_] [*--* _COMMAND_...]

# DESCRIPTION

Counts what became of the core's chances to start an operation, and prints the
shares as a tree. It marks the path to the bottleneck, explains it in a sentence,
and gives the *pmuscope record* command that finds the code responsible.

Level 1 is built in for Intel from Sandy Bridge and Goldmont, AMD Zen 4 and 5,
and Arm cores that count slots. So is level 2 for AMD and for Intel's large cores
from Sapphire Rapids and Alder Lake. *pmuscope tables add* gives up to six levels.
Mixed cores get a tree for each type.

A value that is missing or out of range is marked, and is never the bottleneck.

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
