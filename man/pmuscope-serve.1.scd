pmuscope-serve(1)

# NAME

pmuscope-serve - export counts and metrics to Prometheus

# SYNOPSIS

*pmuscope serve* [*--listen* _HOST_:_PORT_] [*-e* _EVENTS_] [*-M* _METRICS_] [_OPTIONS_]

# DESCRIPTION

Counts the whole machine, or the chosen target, and serves the counts at
_/metrics_ until it gets SIGINT or SIGTERM. It listens on loopback by default,
and has no authentication.

Events are counters that never go down. Metrics and coverage are gauges over the
exporter's own window, so scrapers do not disturb one another. An event that
cannot be counted is exposed as failed, with the reason, while the rest go on.
With *--for-each-cgroup*, cgroups are followed as they come and go.

It needs CAP_PERFMON while kernel.perf_event_paranoid is 2 or below, and
CAP_SYS_ADMIN above that. Once it listens, it gives up root and the capabilities
that it does not need. The unit *pmuscope-serve.service* takes its options
from OPTIONS in _/etc/default/pmuscope-serve_.

# OPTIONS

@OPTIONS@

# EXAMPLES

	pmuscope serve --listen 0.0.0.0:9745 --per-socket -e cycles,instructions

Each service apart:

	pmuscope serve --for-each-cgroup '^system.slice/[^/]\*$' -e cpu-clock

# SEE ALSO

*pmuscope*(1), *pmuscope-stat*(1), *pmuscope-doctor*(1)
