"""What the hunches have in common."""

from collections.abc import Hashable
from typing import NamedTuple

from msgspec.structs import replace

from cachetui.analysis.cache.entries import NOTHING
from cachetui.analysis.thresholds import RESPONSE_UNDER_WAY
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.facts import Facts, Hunch, Symptom
from cachetui.providers.call import SHORT


class Observation(NamedTuple):
    """A turn that could have shown a symptom."""

    peers: Hashable
    facts: Facts | None = None  # if it did


def supposing(hunch: Hunch, turn: Turn, earlier: Turn, tokens: int, *symptoms: Symptom) -> Facts:
    """That the turn could have read so many more tokens of the earlier one's."""
    turn = replace(turn, idle=turn.since(earlier))
    return Facts(turn, earlier, NOTHING, tokens, exact=False, shortfall=tokens, symptoms=symptoms, hunch=hunch)


def is_readable(earlier: Turn, turn: Turn) -> bool:
    """It had been answered, and what it cached had not lapsed."""
    answered = earlier.call.duration or RESPONSE_UNDER_WAY
    return answered <= (turn.since(earlier) or 0) <= (earlier.lifetime or SHORT)


def sender_of(turn: Turn) -> Hashable:
    assert turn.call.span
    return turn.call.span.sender, turn.call.route.model


def release_of(turn: Turn) -> Hashable:
    assert turn.call.span
    return turn.call.span.sender, turn.call.route.model, turn.call.span.release
