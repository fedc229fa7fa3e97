"""Advice is an experiment: a change to the logged traffic, whose saving comes from billing that traffic again.

`steps` boils each turn down to what a change can act on, `rebilling` bills steps under a set of `changes`, `search`
finds, among the `options`, the set that pays best for each stream of requests, and `ranking` makes one list of them.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from cachetui.analysis.advice.changes import Change, Lifetime
from cachetui.analysis.advice.compacting import compactions_of
from cachetui.analysis.advice.ranking import Piece, Ranked, ranked
from cachetui.analysis.advice.search import Proposal, Search
from cachetui.analysis.advice.slimming import options_to_slim
from cachetui.analysis.advice.steps import Stream, streams_of
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.thresholds import WORTH_SAYING


class Experiments(NamedTuple):
    streams: list[Stream]
    taken: list[Ranked]  # in the order in which to follow them
    declined: list[Piece]  # they would not have paid


def run_experiments(findings: Findings) -> Experiments:
    compactions, streams = compactions_of(findings), streams_of(findings)
    searches = {stream: Search(stream, compactions, list(options_to_slim(stream, findings))) for stream in streams}
    taken = _merged(proposal for search in searches.values() for proposal in search.taken())
    programs = (stream for stream in streams if not stream.sender.client)  # an agent's usual fixes are not tried
    declined = _merged(proposal for stream in programs for proposal in searches[stream].declined())
    return Experiments(streams, ranked(taken, searches, WORTH_SAYING * (findings.totals.cost_usd or 0)), declined)


def _merged(proposals: Iterable[Proposal]) -> list[Piece]:
    """The same changes to several streams of one sender are one piece of advice."""
    alike: dict[tuple[tuple[Change, ...], object], list[Proposal]] = defaultdict(list)
    for proposal in sorted(proposals, key=lambda proposal: -abs(proposal.saves)):
        alike[proposal.changes, _whose(proposal)].append(proposal)
    return list(map(tuple, alike.values()))


def _whose(proposal: Proposal) -> object:
    """A coding agent's user does the same on any model, and for subagents too, unless they have a setting for it."""
    sender = proposal.stream.sender
    has_a_setting = any(isinstance(change, Lifetime) for change in proposal.changes)
    return (sender.client, has_a_setting and sender.is_side) if sender.client else sender
