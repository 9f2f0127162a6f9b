"""Lays out counts as `perf stat` prints them for people, and spoils them as pasting does."""
import re
import textwrap
from collections import namedtuple

# The decimal mark, the mark between thousands, and the sizes of the groups from the right.
LOCALES = {
    "C": (".", "", [3]), "en_US": (".", ",", [3]), "de_DE": (",", ".", [3]),
    "fr_FR": (",", "\u202f", [3]), "old fr_FR": (",", " ", [3]), "ru_RU": (",", "\u00a0", [3]),
    "de_CH": (".", "\u2019", [3]), "old de_CH": (".", "'", [3]), "en_IN": (".", ",", [3, 2]),
    "cmn_TW": (".", ",", [4]), "ps_AF": ("\u066b", "\u066c", [3]), "pt_PT": (",", "", [3]),
}
SCOPES = [["all"], ["CPU0", "CPU12"], ["S0", "S1"], ["S0-D0", "S0-D1"], ["S0-C1"], ["S0-D0-C3"],
          ["S0-D0-CLS8"], ["S0-D0-L3-ID0"], ["N0", "N1"],
          ["app-12", "Web Content-345", "GC Thread#0-7", "kworker/0:1-events-88", "7z-9"]]
EVENTS = {"task-clock": "msec", "cycles": "", "instructions:u": "", "cpu_core/branches/": "",
          "r01c2": "", "cpu/event=0x3c,umask=0/k": "", "sched:sched_switch": "",
          "INST_RETIRED.ANY": "", "power/energy-pkg/": "Joules", "unc_m_cas_count.rd": "MiB"}
STATUSES = {"<not counted>": "not-counted", "<not supported>": "unsupported"}

Row = namedtuple("Row", "scope event value unit percent cgroup", defaults=("", 100, None))


def number(value, decimals, locale, grouped=True):
    point, mark, sizes = LOCALES[locale]
    whole, _, fraction = f"{value:.{decimals}f}".partition(".")
    groups = []
    while whole:
        size = sizes[min(len(groups), len(sizes) - 1)]
        groups.insert(0, whole[-size:])
        whole = whole[:-size]
    return (mark if grouped else "").join(groups) + (point + fraction if fraction else "")


def row_lines(row, version, locale, time=None, spread=None, ratios=0):
    def plain(value, decimals=2):
        return number(value, decimals, locale, grouped=False)

    lead = "" if time is None else f"{time:16.9f} "
    if row.scope.startswith(("S", "N")):
        lead += f"{row.scope:<12} {4:>4} "
    elif row.scope != "all":
        lead += f"{row.scope:<6} " if row.scope.startswith("CPU") else f"{row.scope:>24} "
    value, unit, event = row.value, row.unit, row.event
    if not isinstance(value, str):
        value = number(value, 2 if unit else 0, locale)
    if event == "task-clock" and version in ("4.9", "6.17") and not isinstance(row.value, str):
        unit = ""
        value = plain(row.value, 6) if version == "4.9" else number(row.value * 1e6, 0, locale)
        event += " (msec)" if version == "4.9" else ""
    line = f"{lead}{value:>18} {unit:<6} {event:<25}" + (f" {row.cgroup:<16}" if row.cgroup else "")
    lines = [line + (f" # {plain(1.5, 3):>8} of some other count  " if ratios else " " * 30)]
    if ratios > 1:
        lines.append(f"{lead}{'':50} # {plain(12.25):>7}% stalled cycles per insn")
    if spread:
        lines[-1] += f"  ( +-{plain(spread):>6}% )"
    if row.percent < 100:
        lines[-1] += ("  [{}%]" if version == "4.0" else "  ({}%)").format(plain(row.percent))
    return lines


def run_text(rows, version="6.12", locale="en_US", title="./app", elapsed=1.5, runs=1, spread=None,
             ratios=lambda: 0):
    lines = ["", f" Performance counter stats for '{title}'{f' ({runs} runs)' * (runs > 1)}:", ""]
    for row in rows:
        lines += row_lines(row, version, locale, spread=spread, ratios=ratios())
    seconds = number(elapsed, 9, locale, grouped=False)
    if runs > 1:
        error = number(elapsed * (spread or 0) / 100, 9, locale, grouped=False)
        return "\n".join([*lines, "", f" {seconds:>17} +- {error} seconds time elapsed", "", ""])
    return "\n".join([*lines, "", f" {seconds:>17} seconds time elapsed", "",
                      f" {seconds:>17} seconds user", f" {seconds:>17} seconds sys", "", ""])


def interval_text(intervals, version="6.12", locale="en_US", ratios=lambda: 0, between=()):
    lines = ["#           time             counts unit events"]
    for time, rows in intervals:
        for row in rows:
            lines += row_lines(row, version, locale, time, ratios=ratios())
        lines += between
    return "\n".join([*lines, ""])


def random_rows(rng):
    scopes, cgroup = rng.choice(SCOPES), rng.choice([None, None, "/", "system.slice/a.service"])
    rows = []
    for event in rng.sample(list(EVENTS), rng.randint(1, 5)):
        for scope in scopes:
            unit, percent = EVENTS[event], rng.choice([100, rng.randrange(1, 10000) / 100])
            value = rng.randrange(10 ** rng.randint(1, 8 if unit else 14)) / (100 if unit else 1)
            if rng.random() < 0.1:
                value, percent = rng.choice(list(STATUSES)), 100
            rows.append(Row(scope, event, value, unit, percent, cgroup))
    return rows


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.split("\n"))


def wrapped(line):
    """As mail wraps it, but never before the event's name ends."""
    head, mark, remarks = line.partition(" # ")
    return "\n".join(textwrap.wrap(head + mark + remarks, max(72, len(head) + 2),
                                   break_on_hyphens=False)) if mark and head.strip() else line


PASTINGS = {
    "as printed": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "quoted twice": each_line(lambda line: f"> > {line}".rstrip()),
    "comment": each_line(lambda line: f" * {line}".rstrip()),
    "hash comment": each_line(lambda line: f"# {line}".rstrip()),
    "log": each_line(lambda line: f"2027-01-02T10:11:{len(line) % 60:02}.{len(line)}Z {line}"),
    "double spaced": lambda text: text.replace("\n", "\n\n"),
    "no indent": each_line(str.strip),
    "spaces collapsed": each_line(lambda line: re.sub(" +", " ", line).strip()),
    "no-break spaces": lambda text: text.replace("  ", "\u00a0 "),
    "tabs": lambda text: text.replace(" " * 8, "\t"),
    "entities": lambda text: text.replace("<", "&lt;").replace(">", "&gt;"),
    "colours": lambda text: re.sub(r"# +(\S+)", "# \x1b[31m\\1\x1b[m", text),
    "fenced": lambda text: f"I ran it 3 times:\n```\n{text}```\n2 things stand out.\n",
}
PROGRAM_OUTPUT = ["3 errors", "42 files changed", "   1000   cycles", "1,2,3",
                  "10,ms,sort,200,35.5", '{"ok": true', "[INFO] 12 ms elapsed",
                  "0.5 seconds elapsed", "progress (50.00%)", "Counts for words", "\0\1\2",
                  "4\t./src/a/"]
