"""Applies --since, --until, --where, --by and --at, and says so when one of them cannot mean anything."""

import sys
from argparse import Namespace
from math import inf

from cachetui.analysis.summary.breakdown import breakdown
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.keys import BUILT_IN, Key, tag_names
from cachetui.analysis.summary.narrowing import Between, narrowed, time_of
from cachetui.cli.arguments import filter_of
from cachetui.display import local_time, safe
from cachetui.errors import UsageError
from cachetui.filters import Moment

_VALUES_NAMED = 8


def chosen(findings: Findings, options: Namespace) -> Findings:
    wanted = filter_of(options)
    if wanted.since and wanted.until and time_of(wanted.until, findings) <= time_of(wanted.since, findings):
        raise UsageError("--until must be later than --since; a date stands for the midnight that starts it")
    if (by := getattr(options, "by", None)) and by not in BUILT_IN:
        _values(findings, by)
    for name, value in wanted.where:
        if findings.billed and value not in (values := _values(findings, name)):
            named = ", ".join(filter(None, values[:_VALUES_NAMED])) + (", …" if values[_VALUES_NAMED:] else "")
            words = f"no turn has {name}={value}; " + (f"there are {named}" if named else "none has a value")
            print(f"warning: {safe(words)}", file=sys.stderr)
    return narrowed(findings, wanted)


def halves(findings: Findings, at: Moment) -> tuple[Findings, Findings]:
    first, last = findings.billed.span
    if not last:
        raise UsageError("--at needs a log with times")
    if not first < (moment := time_of(at, findings)) <= last:
        start, end = (local_time(each, "%Y-%m-%dT%H:%M:%S") for each in (first, last))
        raise UsageError(f"--at {at.text} is outside the log, which runs from {start} to {end}")
    return findings.where(Between(1, moment)), findings.where(Between(moment, inf))


def _values(findings: Findings, name: str) -> list[str]:
    if name not in BUILT_IN and findings.billed and not any(map(Key(name, findings.library), findings.billed)):
        known = ", ".join([*BUILT_IN, *tag_names(findings.billed, findings.library)])
        raise UsageError(f"no turn has the key {name}; there are {known}")
    return [value for value, _ in breakdown(findings, name)]
