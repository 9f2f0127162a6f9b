pmuscope-tables(1)

# NAME

pmuscope-tables - install, check and convert event tables

# SYNOPSIS

*pmuscope tables add* [*--name* _NAME_] [*--into* _DIR_] _PATH_...

*pmuscope tables remove* _NAME_... | *--all*

*pmuscope tables list* [_OPTIONS_]

*pmuscope tables update* [*--from* _URL_]...

*pmuscope tables lint* [_OPTIONS_] [_PATH_ | _NAME_]...

*pmuscope tables export* [*-o* _DIR_] [_PATH_ | _NAME_]...

# DESCRIPTION

Tables name a processor's events and metrics. A _PATH_ is a file, a folder or a
tarball of perf's JSON, Apple's kpep files, Intel's perfmon files, or Arm's event
lists and telemetry specifications.

*add* keeps a copy and an index. Bad entries and absent files are reported, the
rest is added, and the status is 0. *update* fetches the kernel's, Intel's
and Arm's tables with *git*(1) and adds them.

*lint* gives the file and line of each mistake, with status 1, and lists the
conflicts between tables. *export* writes perf's JSON and its mapfile rows.
Without an operand, both take the added tables.

Tables given with *--tables* override added ones, which override packaged ones,
which override the built-in ones. Among added tables, a vendor's file wins on
events and the kernel's on metrics.

# OPTIONS

@OPTIONS@

# FILES

_$XDG_DATA_HOME/pmuscope_
	Added tables; by default _~/.local/share/pmuscope_.

_/usr/local/share/pmuscope_, _/usr/share/pmuscope_
	Packaged tables, or _pmuscope_ in each of *$XDG_DATA_DIRS*.

# EXAMPLES

The kernel's tables, from Debian's source package:

	pmuscope tables add /usr/src/linux-source-6.12.tar.xz

Apple's events, from a copy of macOS's _/usr/share/kpep_:

	pmuscope tables add kpep

Check a table against a snapshot of the machine that it is for:

	pmuscope tables lint --machine server mine.json

# SEE ALSO

*pmuscope*(1), *pmuscope-list*(1), *pmuscope-encode*(1)
