"""The changes that are worth trying on a stream of requests."""

from collections.abc import Iterator
from math import ceil, sqrt
from statistics import median_low

from cachetui.analysis.advice.changes import PING_EVERY, Lifetime, Markers, Mend, Way
from cachetui.analysis.advice.steps import Step, Stream, ignores_markers
from cachetui.analysis.summary.groups import Key
from cachetui.analysis.thresholds import TRIM_SHARE, TRIM_TURNS
from cachetui.analysis.verdict.causes import MARKER_FAULTS
from cachetui.providers.call import HOUR, SHORT
from cachetui.providers.clients import CLIENTS

_MOST_PINGS = 12  # beyond these, pings cost more than writing the entry again
_MOST_FAULTS = 12  # of one stream; the costliest are tried
_LARGEST_STEP = 100  # turns
_WAYS = {
    **dict.fromkeys(("clock", "id"), (Way.BEHIND,)),
    **dict.fromkeys(("edited", "removed"), (Way.BEHIND, Way.KEPT)),
    **dict.fromkeys(("window", "truncated", "image_dropped"), (Way.IN_STEPS,)),
    "thinking_dropped": (Way.KEPT,),
}


def costliest_faults(stream: Stream) -> list[Key]:
    at_stake = dict.fromkeys(stream.examples, 0)
    for step in stream.faulty:
        for fault in step.faults:
            at_stake[fault] += step.reusable - step.turn.bill.read
    return sorted(at_stake, key=at_stake.__getitem__, reverse=True)[:_MOST_FAULTS]


def ways_to_mend(stream: Stream, fault: Key) -> list[Mend]:
    """The usual one first."""
    if stream.sender.client:
        return [Mend(fault)]
    cause, pattern, _ = fault
    faulty = [step for step in stream.faulty if fault in step.faults]
    steps = [step for step in faulty if step.turn.continues]
    is_marked = stream.marks_its_preamble and cause != "messages_changed"
    adds_a_marker = bool(
        pattern and len(steps) < len(faulty) and stream.first.cached and stream.sender.markers and not is_marked
    )
    if not steps:
        return [Mend(fault, adds_a_marker=adds_a_marker)]
    dropped = median_low(step.dropped for step in steps)
    is_a_lost_tool = (cause, pattern) == ("tools_changed", "removed")
    ways = (Way.KEPT,) if is_a_lost_tool else _WAYS.get(pattern or "", (Way.AS_IT_IS,))
    return [
        Mend(fault, way, _turns_in_a_step(steps) if way is Way.IN_STEPS else dropped, adds_a_marker) for way in ways
    ]


def markers_to_try(stream: Stream) -> Iterator[Markers]:
    if not stream.sender.markers or stream.sender.client or not stream.first.prompt or ignores_markers(stream):
        return
    turns = [step.turn for step in stream.steps]
    reasons = [reason for turn in turns for reason in turn.verdict.reasons or turn.verdict.dormant]
    rarely_read = len(turns) > 2 and sum(turn.bill.read for turn in turns) < 2 * sum(turn.bill.write for turn in turns)
    if rarely_read:
        yield Markers.NONE
    if rarely_read or any(reason.cause in MARKER_FAULTS for reason in reasons):
        if not stream.stable or any(turn.continues for turn in turns):
            yield Markers.NEWEST
        if stream.stable:
            yield Markers.STABLE
    if any(step.is_far_behind for step in stream.steps):
        yield Markers.PREVIOUS


def lifetimes_to_try(stream: Stream) -> Iterator[Lifetime]:
    steps = stream.steps
    if not stream.sender.markers or stream.sender.marks_the_end or ignores_markers(stream):
        return
    if (client := CLIENTS.get(stream.sender.client)) and not client.lifetime_settings:
        return
    if any(step.turn.entry and step.turn.entry.shortened for step in steps):
        return
    pauses = [step.gap for step in steps if SHORT < step.gap <= HOUR and step.reusable > step.turn.bill.read]
    if pauses:
        yield Lifetime(HOUR)
    if not stream.sender.client:
        needed = sorted({min(_MOST_PINGS, ceil((gap - SHORT) / PING_EVERY)) for gap in pauses})
        yield from (Lifetime(SHORT, pings) for pings in needed[:: max(1, len(needed) // 3)])
    times = [step.turn.call.started for step in steps if step.turn.lifetime == HOUR and step.turn.call.started]
    if times and max(times) - min(times) > SHORT:  # traffic too brief to hold one pause says nothing about pauses
        yield Lifetime(SHORT)


def _turns_in_a_step(steps: list[Step]) -> int:
    """A miss every n turns costs 1/n of one a turn, and n/2 turns' worth of drops are carried on average."""
    miss = sum(step.turn.lost_usd or 0 for step in steps)
    carrying = sum(step.dropped * step.rates.read for step in steps)
    if not carrying:
        return _LARGEST_STEP
    turns_kept = sum(step.turn.verdict.lost for step in steps) / sum(step.dropped for step in steps)
    passes_the_check = max(TRIM_TURNS, ceil(turns_kept * TRIM_SHARE / (1 - TRIM_SHARE)))
    return min(_LARGEST_STEP, max(passes_the_check, round(sqrt(2 * miss / carrying))))
