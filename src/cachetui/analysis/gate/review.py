"""Sorts what a run holds into what counts against it and what does not."""

from collections import Counter
from typing import Literal, NamedTuple

from cachetui.analysis.gate import evidence
from cachetui.analysis.gate.clocks import Search, find_clocks
from cachetui.analysis.gate.policy import Policy
from cachetui.analysis.gate.trims import trims
from cachetui.analysis.summary.faults import Fault, Filter, faults_of, identity, is_more_frequent, paired
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.groups import Key, key_of
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict import refusals
from cachetui.analysis.verdict.causes.changes import MessagesChanged
from cachetui.analysis.verdict.outcome import Reason
from cachetui.errors import UsageError

Status = Literal["new", "worse", "known"]


class Standing(NamedTuple):
    """Of a fault, against the baseline."""

    status: Status
    was: Fault | None = None


class Review(NamedTuple):
    findings: Findings
    baseline: Findings | None
    policy: Policy
    faults: list[Fault]  # that count, in the report's rows: one for each fix
    known: list[Fault]  # no worse than in the baseline
    standings: dict[Key, Standing]  # by identity
    trims: list[Turn]
    refused: list[tuple[Turn, str]]
    known_refusals: int
    lack: evidence.Lack | None
    clocks: Search

    def standing_of(self, fault: Fault) -> Standing | None:
        return self.standings.get(identity(fault.reason))


def review(findings: Findings, policy: Policy, baseline: Findings | None = None) -> Review:
    trimmed = trims(findings)
    is_a_fault = _faults_under(policy, trimmed)
    standings = _standings(findings, is_a_fault, baseline, policy) if baseline else {}
    known = {key for key, standing in standings.items() if standing.status == "known"}
    refused = [] if refusals.NAME in policy.allow else findings.refused
    newly_refused = _newly_refused(findings, baseline) if refused and baseline else refused
    lack = evidence.lack_of(findings)
    return Review(
        findings,
        baseline,
        policy,
        faults_of(findings, lambda turn, reason: is_a_fault(turn, reason) and identity(reason) not in known, key_of),
        faults_of(findings, lambda turn, reason: is_a_fault(turn, reason) and identity(reason) in known),
        standings,
        [turn for turn in findings.judged if turn in trimmed],
        newly_refused,
        len(refused) - len(newly_refused),
        None if findings.billed and evidence.NAME in policy.allow else lack,
        _unmoved_clocks(findings, policy),
    )


def _faults_under(policy: Policy, trimmed: set[Turn]) -> Filter:
    def is_a_fault(turn: Turn, reason: Reason) -> bool:
        is_the_trim = turn in trimmed and reason.cause is MessagesChanged
        return reason.avoidable and not is_the_trim and not policy.allows(reason)

    return is_a_fault


def _standings(findings: Findings, is_a_fault: Filter, baseline: Findings, policy: Policy) -> dict[Key, Standing]:
    if not baseline.billed:
        raise UsageError("the baseline holds no turns")
    pairing = paired(faults_of(baseline, _faults_under(policy, trims(baseline))), faults_of(findings, is_a_fault))
    standings = {identity(fault.reason): Standing("new") for fault in pairing.new}
    for was, fault in pairing.remaining:
        status: Status = "worse" if fault.is_worse_than(was) else "known"
        standings[identity(fault.reason)] = Standing(status, was)
    return standings


def _newly_refused(findings: Findings, baseline: Findings) -> list[tuple[Turn, str]]:
    was, now = (Counter(why for _, why in run.refused) for run in (baseline, findings))
    worse = {why for why in now if is_more_frequent(now[why], findings, was[why], baseline)}
    return [(turn, why) for turn, why in findings.refused if why in worse]


def _unmoved_clocks(findings: Findings, policy: Policy) -> Search:
    """One that has moved is a break, and is told as that."""
    search = find_clocks(findings)
    moved = {each.path for turn in findings.judged for each in turn.verdict.reasons if each.pattern == "clock"}
    unmoved = [each for each in search.clocks if each.reason.path not in moved and not policy.allows(each.reason)]
    return search._replace(clocks=unmoved)
