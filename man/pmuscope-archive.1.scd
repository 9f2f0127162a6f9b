pmuscope-archive(1)

# NAME

pmuscope-archive - pack a recording to be read on another machine

# SYNOPSIS

*pmuscope archive* [*-i* _FILE_] [*-o* _FILE_] [_OPTIONS_]

# DESCRIPTION

Writes one compressed file with a recording and the names, source lines and
sampled code that it needs. Every view reads that file after *-i*, on a machine
that has none of the binaries. Source files are packed only with *--source*.

# OPTIONS

@OPTIONS@

# EXAMPLES

Pack perf.data, and see what would be shared:

	pmuscope archive -o app.pmuscope
	pmuscope archive --list -i app.pmuscope

# SEE ALSO

*pmuscope*(1), *pmuscope-record*(1), *pmuscope-report*(1)
