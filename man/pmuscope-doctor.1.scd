pmuscope-doctor(1)

# NAME

pmuscope-doctor - say what can be counted on this machine, and why not

# SYNOPSIS

*pmuscope doctor* [_OPTIONS_]

# DESCRIPTION

Tries to count this user's own programs, hardware and cache events, whole CPUs,
cgroups and tracepoints, and looks at privileges, the descriptor limit, the NMI
watchdog, uncore PMUs and event tables. Each check is *ok*, *limited* or *no*,
with the cause and the command that would help.

It changes nothing, and its exit status is 0 whatever it finds.

# OPTIONS

@OPTIONS@

# EXAMPLES

What could a service's user count?

	sudo -u nobody pmuscope doctor

# SEE ALSO

*pmuscope*(1), *pmuscope-stat*(1), *pmuscope-tables*(1)
