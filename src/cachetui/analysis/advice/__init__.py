"""Advice is an experiment: a change to the logged traffic, whose saving comes from billing that traffic again.

`steps` boils each turn down to what a change can act on, `rebilling` bills steps under a set of `changes`, and
`search` finds, among the `options`, the set that pays best for each stream of requests.
"""

from collections import defaultdict
from typing import NamedTuple

from cachetui.analysis.advice.changes import Change, Lifetime, Mend
from cachetui.analysis.advice.compacting import compactions_of
from cachetui.analysis.advice.search import Search, Trial
from cachetui.analysis.advice.slimming import options_to_slim
from cachetui.analysis.advice.steps import streams_of
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.thresholds import WORTH_SAYING


class Experiments(NamedTuple):
    taken: list[Trial]  # by money saved. Each saving is on the bill that the others leave, so they add up
    declined: list[Trial]  # they would not have paid


def run_experiments(findings: Findings) -> Experiments:
    taken: list[Trial] = []
    declined: list[Trial] = []
    compactions = compactions_of(findings)
    for stream in streams_of(findings):
        search = Search(stream, compactions, list(options_to_slim(stream, findings)))
        taken += search.taken()
        if not stream.sender.client:  # a coding agent's usual fixes are none of those tried
            declined += search.declined()
    floor = WORTH_SAYING * (findings.totals.cost_usd or 0)
    worthwhile = [trial for trial in _merged(taken) if trial.saves > floor or isinstance(trial.changes[0], Mend)]
    return Experiments(sorted(worthwhile, key=lambda trial: -trial.saves), _merged(declined))


def _merged(trials: list[Trial]) -> list[Trial]:
    """The same changes to several streams of one sender are one piece of advice."""
    alike: dict[tuple[tuple[Change, ...], object], list[Trial]] = defaultdict(list)
    for trial in sorted(trials, key=lambda trial: -abs(trial.saves)):
        alike[trial.changes, _whose(trial)].append(trial)
    return [
        Trial(changes, sum(trial.saves for trial in each), tuple(trial.streams[0] for trial in each))
        for (changes, _), each in alike.items()
    ]


def _whose(trial: Trial) -> object:
    """A coding agent's user does the same on any model, and for subagents too, unless they have a setting for it."""
    sender = trial.streams[0].sender
    has_a_setting = any(isinstance(change, Lifetime) for change in trial.changes)
    return (sender.client, has_a_setting and sender.is_side) if sender.client else sender
