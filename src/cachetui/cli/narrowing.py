"""Applies --since, --until, --where, --by and --at, and says so when one of them cannot mean anything."""

from argparse import Namespace
from math import inf

from cachetui.analysis.summary.breakdown import breakdown
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.keys import BUILT_IN, Key, sample_of, tag_names
from cachetui.analysis.summary.narrowing import Between, narrowed, range_of
from cachetui.cli.arguments import filter_of
from cachetui.cli.warning import warn
from cachetui.display import local_time
from cachetui.errors import UsageError
from cachetui.filters import Moment

_VALUES_NAMED = 8


def chosen(findings: Findings, options: Namespace) -> Findings:
    wanted = filter_of(options)
    if (times := range_of(wanted, findings)).until <= times.since:
        raise UsageError(f"--until ({_time(times.until)}) must be later than --since ({_time(times.since)})")
    if by := getattr(options, "by", None):
        _require_key(findings, by)
    for name, value in wanted.where:
        if findings.billed and value not in (values := _values(findings, name)):
            named = ", ".join(filter(None, values[:_VALUES_NAMED])) + (", …" if values[_VALUES_NAMED:] else "")
            warn(f"no turn has {name}={value}; " + (f"there are {named}" if named else "none has a value"))
    shown = narrowed(findings, wanted)
    if findings.turns and not shown.turns and (wanted.since or wanted.until):
        warn(f"no turn passes the filter; the log {_runs(findings)}")
    return shown


def halves(findings: Findings, at: Moment) -> tuple[Findings, Findings]:
    first, last = findings.billed.span
    if not last:
        raise UsageError("--at needs a log with times")
    if not first < (moment := at.between(first, last)) <= last:
        raise UsageError(f"--at {at.text} is outside the log, which {_runs(findings)}")
    return findings.where(Between(1, moment)), findings.where(Between(moment, inf))


def _require_key(findings: Findings, name: str) -> None:
    if name not in BUILT_IN and findings.billed and not any(map(Key(name, findings.library), findings.billed)):
        sample = sample_of(findings.billed)
        built_in = (each for each in BUILT_IN if any(map(Key(each, findings.library), sample)))
        known = ", ".join([*tag_names(sample, findings.library), *built_in])
        raise UsageError(f"no turn has the key {name}; there are {known}")


def _values(findings: Findings, name: str) -> list[str]:
    _require_key(findings, name)
    return [value for value, _ in breakdown(findings, name)]


def _runs(findings: Findings) -> str:
    first, last = findings.turns.span
    return f"runs from {_time(first)} to {_time(last)}" if last else "has no times"


def _time(seconds: float) -> str:
    return local_time(seconds, "%Y-%m-%dT%H:%M:%S")
