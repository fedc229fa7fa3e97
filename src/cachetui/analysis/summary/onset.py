"""When a cause began, and which part of the traffic has it."""

from collections import Counter
from typing import NamedTuple

from cachetui.analysis.summary.findings import CONVERSATION, Findings
from cachetui.analysis.summary.groups import Key as CauseKey
from cachetui.analysis.summary.groups import Shows, leading_cause
from cachetui.analysis.summary.keys import Key, sample_of, tag_names
from cachetui.analysis.summary.narrowing import Has
from cachetui.analysis.summary.turns import Turns

_MOSTLY = 0.9  # of a cause's turns. A few elsewhere may have the same cause by another fault
_CHANCE = 0.01  # at most, that as many conversations would share a value by luck
_QUIET = 10  # times its mean interval: a cause that has been gone for longer has ended


class Onset(NamedTuple):
    turns: Turns
    log_span: tuple[float, float]
    has_ended: bool
    accounted_by: dict[str, str]  # the value of each key that sets its turns apart
    is_exclusive: bool  # no turn of it has another value


def onset_of(cause: CauseKey, findings: Findings) -> Onset:
    """Over the whole log: a cause does not begin where a filter does."""
    findings = findings.chosen_from or findings
    turns = findings.judged.by(leading_cause).get(cause) or findings.judged.only(Shows(cause))
    first, last = turns.span
    has_ended = len(turns) > 1 and findings.turns.span[1] - last > _QUIET * (last - first) / (len(turns) - 1)
    shares = {}
    names = (*tag_names(turns, findings.library), "project", "model", "client")
    for name in names if len(turns.by(CONVERSATION)) > 1 else ():
        key = Key(name, findings.library)
        if value := _telling_value(key, turns, findings):
            shares[name, value] = len(turns.only(Has(key, frozenset([value])))) / len(turns)
    exclusive = dict(pair for pair, share in shares.items() if share == 1)
    return Onset(turns, findings.turns.span, has_ended, exclusive or dict(shares.keys()), bool(exclusive))


def _telling_value(key: Key, turns: Turns, findings: Findings) -> str | None:
    sample, counts = sample_of(turns), Counter[str]()
    for turn in sample:  # each value may have to be reread, and a few settle it for most keys
        counts[key(turn)] += 1
        if counts.total() - max(counts.values()) > (1 - _MOSTLY) * len(sample):
            return None
    [(value, _)] = counts.most_common(1)
    everywhere = [key(turn) for turn in sample_of(findings.billed)]
    usual_share = (everywhere.count(value) + 1) / (len(everywhere) + 1)
    # The turns of a conversation go together, and the first conversation only picks the value.
    return value if usual_share ** (len(turns.by(CONVERSATION)) - 1) <= _CHANCE else None
