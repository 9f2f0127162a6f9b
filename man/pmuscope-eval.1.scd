pmuscope-eval(1)

# NAME

pmuscope-eval - compute metrics from saved counts

# SYNOPSIS

*pmuscope eval* *-i* _FILE_ [*-M* _NAMES_] [*--metric* _NAME_=_EXPR_] [*--topdown*] [_OPTIONS_]

# DESCRIPTION

Reads what *pmuscope stat* or *perf stat* printed, as plain text or in any other
form, and computes metrics for each of its runs, scopes and intervals. It counts nothing and
needs no privilege. Without a metric it prints the file's counts and metrics.

Our own JSON carries what it needs of its machine. For the other forms, give a
snapshot of the machine with *--machine*; otherwise this one is assumed.

A metric whose input is missing, or a percentage outside 0 to 100, is marked and
does not change the exit status. A file that cannot be read, an unknown metric
or a bad formula gives status 1, and a mistake in the options gives 2.

# OPTIONS

@OPTIONS@

# EXAMPLES

Count now and compute later:

```
pmuscope stat --format json -o run.json -e cycles,instructions -- ./app
pmuscope eval -i run.json --metric 'cpi=cycles/instructions'
```

Show the top-down tree of counts that perf made on another machine:

	pmuscope eval -i perf.csv --machine server/ --topdown --html run.html

# SEE ALSO

*pmuscope*(1), *pmuscope-stat*(1), *pmuscope-topdown*(1), *pmuscope-snapshot*(1)
