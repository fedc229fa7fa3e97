"""Chooses the turns that are shown. The replay has seen them all, so no verdict changes."""

from dataclasses import dataclass
from math import inf

from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.keys import Key
from cachetui.analysis.turn import Turn
from cachetui.filters import Filter


@dataclass(frozen=True)
class Between:
    since: float
    until: float

    def __call__(self, turn: Turn) -> bool:
        """A request log with no times is kept. In a transcript, a call with no time is a copy of an old one."""
        return self.since <= turn.call.order < self.until or not (turn.call.order or turn.call.lineage)


@dataclass(frozen=True)
class Has:
    key: Key
    values: frozenset[str]

    def __call__(self, turn: Turn) -> bool:
        return self.key(turn) in self.values


def narrowed(findings: Findings, wanted: Filter) -> Findings:
    if wanted.since or wanted.until:
        findings = findings.where(range_of(wanted, findings))
    for name in dict(wanted.where):
        values = frozenset(value for key, value in wanted.where if key == name)
        findings = findings.where(Has(Key(name, findings.library), values))
    return findings


def range_of(wanted: Filter, findings: Findings) -> Between:
    since, until, span = wanted.since, wanted.until, findings.turns.span
    if since is None:
        return Between(-inf, until.between(*span) if until else inf)
    start = since.between(*span)
    return Between(start, until.after(start) if until else inf)
