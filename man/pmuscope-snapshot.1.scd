pmuscope-snapshot(1)

# NAME

pmuscope-snapshot - capture a description of this machine

# SYNOPSIS

*pmuscope snapshot* [_OPTIONS_] _DIR_

# DESCRIPTION

Copies the files that describe the PMUs, CPUs, caches, NUMA nodes and
tracepoints into _DIR_, which must be new or empty. Commands that count nothing
answer for that machine when given *--machine* _DIR_.

Only known files are taken. A snapshot holds no host name, serial number,
process or user-defined probe. Tracepoints are included if tracefs can be read.

With *--machine*, copies another snapshot or a raw dump of /sys and /proc,
leaving out all else that it holds.

# OPTIONS

@OPTIONS@

# EXAMPLES

Capture a server, and plan for it elsewhere:

	pmuscope snapshot server

	pmuscope plan --machine server -M TopdownL1

# SEE ALSO

*pmuscope*(1), *pmuscope-list*(1), *pmuscope-encode*(1), *pmuscope-plan*(1)
