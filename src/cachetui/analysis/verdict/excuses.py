"""Why tokens that were sent before and paid for again can be nobody's fault."""

from collections.abc import Callable
from typing import NamedTuple

from cachetui.analysis.thresholds import (
    BEST_EFFORT_NOISE,
    BEST_EFFORT_SHARE,
    EXACT_NOISE,
    FRAMING,
    NOISE,
    VISIBLE_CHANGE_SHARE,
)
from cachetui.analysis.verdict.causes import (
    BelowMinimum,
    Compacted,
    Concurrent,
    Expired,
    MarkerIgnored,
    MarkerMisplaced,
    NoMarker,
)
from cachetui.analysis.verdict.causes.cause import Cause
from cachetui.analysis.verdict.facts import Facts
from cachetui.analysis.verdict.outcome import Reason
from cachetui.providers.clients import CLIENTS

LAPSED, UNMARKED = "lapsed", "unmarked"  # a change of policy can win these back


class Excuse(NamedTuple):
    name: str
    covers: Callable[[Facts, list[Reason], int], int]  # of the tokens still to be placed
    words: str


def _compaction(facts: Facts, reasons: list[Reason], left: int) -> int:
    return left if _any_of(reasons, Compacted) else 0


def _repeated(facts: Facts, reasons: list[Reason], left: int) -> int:
    return facts.repeated


def _late(facts: Facts, reasons: list[Reason], left: int) -> int:
    return left if (facts.turn.since(facts.baseline) or 0) < 0 and facts.has_requests else 0


def _first_use(facts: Facts, reasons: list[Reason], left: int) -> int:
    turn, old = facts.turn, facts.baseline.prompt
    return left if not turn.continues and turn.prompt and old and turn.prompt.head.model != old.head.model else 0


def _lapsed(facts: Facts, reasons: list[Reason], left: int) -> int:
    if facts.turn.continues:
        return 0
    return left if facts.baseline.has_lapsed(facts.turn.call.started) or _any_of(reasons, Expired) else 0


def _other_session(facts: Facts, reasons: list[Reason], left: int) -> int:
    client = CLIENTS.get(facts.turn.call.client)
    out_of_reach = client and not client.user_controls_prompt and not facts.turn.continues
    return left if out_of_reach and reasons[0].cause is not Concurrent else 0


def _too_short(facts: Facts, reasons: list[Reason], left: int) -> int:
    under_the_minimum = facts.turn.bill.read + left < facts.turn.rules.minimum
    if _any_of(reasons, BelowMinimum):
        return left if left < NOISE else 0
    return left if under_the_minimum else 0


def _no_order(facts: Facts, reasons: list[Reason], left: int) -> int:
    return 0 if facts.recurs else facts.by_chance


def _rounding(facts: Facts, reasons: list[Reason], left: int) -> int:
    return 0 if facts.turn.rules.markers else facts.never_cached


def _unmarked(facts: Facts, reasons: list[Reason], left: int) -> int:
    at_fault = _any_of(reasons, NoMarker, BelowMinimum, MarkerMisplaced, MarkerIgnored)
    return facts.never_cached if facts.turn.rules.markers and not at_fault else 0


def _no_entry(facts: Facts, reasons: list[Reason], left: int) -> int:
    return _estimate(facts, reasons, left) if facts.turn.rules.markers and facts.turn.hit else 0


def _estimate(facts: Facts, reasons: list[Reason], left: int) -> int:
    return 0 if any(reason.foreseen for reason in reasons) else left - facts.shortfall


def _lag(facts: Facts, reasons: list[Reason], left: int) -> int:
    trails = facts.turn.bill.read and left <= facts.turn.rules.lag
    is_proven = any(reason.foreseen and reason.confidence == "proven" for reason in reasons)
    return left if trails and not facts.changes and not is_proven else 0


def _doubled(facts: Facts, reasons: list[Reason], left: int) -> int:
    """GitHub Copilot reports no writes, and at times counts the tokens that it wrote twice, as input."""
    before, gained = facts.baseline, facts.turn.bill.read - facts.baseline.bill.read
    is_twice = gained > 0 and abs(before.bill.uncached - 2 * gained) <= FRAMING
    return left if is_twice and before.call.route.takes_markers is False and not before.rules.self_hosted else 0


def _noise(facts: Facts, reasons: list[Reason], left: int) -> int:
    return left if left < _noise_floor(facts, reasons) else 0


def _noise_floor(facts: Facts, reasons: list[Reason]) -> float:
    turn = facts.turn
    floor: float = EXACT_NOISE if turn.rules.self_hosted or facts.recurs else NOISE
    if facts.is_best_effort and not facts.changes:
        floor = NOISE if facts.recurs else max(BEST_EFFORT_NOISE, BEST_EFFORT_SHARE * turn.bill.prompt)
    proven = any(reason.cause.visible and reason.confidence == "proven" and reason.foreseen for reason in reasons)
    if proven and turn.continues and facts.has_requests:
        return min(floor, NOISE, max(FRAMING, VISIBLE_CHANGE_SHARE * turn.bill.prompt))
    return floor


def _any_of(reasons: list[Reason], *causes: type[Cause]) -> bool:
    for reason in reasons:  # noqa: SIM110 - any() over a generator takes four times as long, for nearly every turn
        if reason.cause in causes:
            return True
    return False


EXCUSES = (
    Excuse("compaction", _compaction, "a summary replaced the history, so what was kept is cached anew"),
    Excuse("repeated", _repeated, "text that comes again in a new place, such as a file read twice"),
    Excuse("late", _late, "it was logged out of order, and is about to be judged again"),
    Excuse("first_use", _first_use, "this model's first use of text that another model had"),
    Excuse("other_session", _other_session, "shared with another session, in an order that only the client can change"),
    Excuse("too_short", _too_short, "too short for this model to cache"),
    Excuse("no_order", _no_order, "text that only some requests share, in no order that a prefix could keep"),
    Excuse(LAPSED, _lapsed, "the last copy, in another conversation, would have lapsed anyway"),
    Excuse("doubled", _doubled, "the gateway counted the new tokens of the turn before twice, so less was sent then"),
    Excuse("rounding", _rounding, "this cache keeps only whole steps of a prefix"),
    Excuse(UNMARKED, _unmarked, "it stood behind the last marker of the turn before"),
    Excuse("no_entry", _no_entry, "the history takes another way here, and no entry ends at the fork"),
    Excuse("estimate", _estimate, "sized from bytes, and within the error of that"),
    Excuse("lag", _lag, "this cache trails a growing prompt, and catches up some turns later"),
    Excuse("noise", _noise, "too little to tell from noise"),
)
WORDS = {excuse.name: excuse.words for excuse in EXCUSES} | {
    "miscounted": "billed as uncached in the log, but most likely read"
}
