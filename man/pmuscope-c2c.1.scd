pmuscope-c2c(1)

# NAME

pmuscope-c2c - find false and true sharing of cache lines

# SYNOPSIS

*pmuscope c2c record* [_OPTIONS_] [\--] _COMMAND_ [_ARGS_]

*pmuscope c2c report* [*-i* _FILE_] [_OPTIONS_]

# DESCRIPTION

*c2c record* samples loads and stores, as *pmuscope mem record* does.

*c2c report* lists the cache lines that threads take from each other, worst
first. For each it names the variable, the member at each offset, and the
threads, nodes, functions and source lines that use it. It gives a verdict of
false, true or mixed sharing, with the usual remedy.

Lines are ranked by HITM: accesses that found the line modified in another
core's cache. Where the samples have none, they are ranked by their stores, as
far as other threads use the line too.

A damaged file gives what could be read, and exit status 1.

# OPTIONS

@OPTIONS@

# EXAMPLES

Record a program, and see its worst lines:

	pmuscope c2c record -- ./server

	pmuscope c2c report

Draw pairs of lines, which some processors fetch together:

	pmuscope c2c report --double-cl --html lines.html

# SEE ALSO

*pmuscope*(1), *pmuscope-mem*(1), *pmuscope-record*(1)
