"""The bill under the other lifetime, or with keep-alive reads, given the real gaps."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from math import ceil

from cachetui.analysis.advice.markers import without_markers
from cachetui.analysis.advice.scenario import Advice, Bills, Scenario, reading
from cachetui.analysis.cache.entries import IdleEntry
from cachetui.analysis.summary.pooling import pooled
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes import Expired
from cachetui.display import counted, dollars, span
from cachetui.providers.call import HOUR, SHORT

PING_EVERY = 270  # seconds
_MOST_PINGS = 14  # beyond these, pings cost more than writing the entry again
_SAME_GAPS = "the pauses between requests stay as they were"

Option = tuple[Advice, Callable[[], Bills]]  # most are turned down, so their bills are never worked out


def change_lifetimes(scenario: Scenario) -> None:
    """Dropping markers rules out a better lifetime for them, so the larger saving goes first."""
    drops, options = without_markers(scenario), list(_options(scenario))
    if sum(advice.saves_usd for advice, _ in drops) > sum(max(0, advice.saves_usd) for advice, _ in options):
        for advice, bills in drops:
            scenario.adopt(advice, bills)
            scenario.settled.update(bills)
        options = list(_options(scenario))
    for advice, rebill in options:
        if advice.saves_usd > scenario.floor:
            scenario.adopt(advice, rebill())
        elif advice.saves_usd < 0:
            scenario.remarks.append(advice.text)


def _options(scenario: Scenario) -> Iterator[Option]:
    groups: dict[tuple[str, int], list[Turn]] = defaultdict(list)
    for turn in scenario.turns:
        out_of_reach = turn in scenario.settled or (turn.entry and turn.entry.shortened)
        if turn.lifetime in (SHORT, HOUR) and turn.call.started and not out_of_reach:
            # Claude Code sets the lifetime of its subagents apart from that of the main thread.
            sender = "" if not turn.call.client else "subagents" if turn.conversation.is_side else "the main thread"
            groups[sender, turn.lifetime].append(turn)
    for (sender, lifetime), turns in groups.items():
        # Traffic too brief to hold one pause says nothing about pauses.
        if lifetime == HOUR and (turns[-1].since(turns[0]) or 0) > SHORT:
            yield _five_minutes(scenario, turns, sender)
        elif lifetime == SHORT and any(_kept(turn, HOUR) > turn.bill.read for turn in turns if turn.idle_entries):
            hour = _one_hour(scenario, turns, sender)
            yield hour
            banked = hour[0].saves_usd if hour[0].saves_usd > scenario.floor else 0
            if not sender and (pings := _keep_warm(scenario, turns, banked)):
                yield pings


def _kept(turn: Turn, lifetime: float) -> int:
    """What it would have read, had entries lived that long."""
    entries = turn.idle_entries
    if turn.prompt is None and turn.idle and [reason.cause for reason in turn.verdict.reasons] == [Expired]:
        entries = IdleEntry(turn.bill.read + turn.verdict.lost, turn.idle), IdleEntry(turn.bill.read, 0)
    return next((entry.tokens for entry in entries if entry.idle <= lifetime), 0)


def _with_lifetime(
    scenario: Scenario, turns: list[Turn], reads: dict[Turn, int], *, long: bool
) -> tuple[float, Callable[[], Bills]]:
    """`reads`: of the turns after a pause. The others read as they did, and only their writes are priced anew."""

    def bills(turns: Iterable[Turn]) -> Bills:
        return {turn: reading(bill := scenario.bill(turn), reads.get(turn, bill.read), long=long) for turn in turns}

    steady = pooled((turn.rates, scenario.bill(turn)) for turn in turns if turn not in reads)
    saving = sum(rates.saving(bill, reading(bill, bill.read, long=long)) for rates, bill in steady.items() if rates)
    return saving + scenario.saving(bills(reads)), lambda: bills(turns)


def _one_hour(scenario: Scenario, turns: list[Turn], sender: str) -> Option:
    reads = _bridged(scenario, turns, HOUR)
    (saving, bills), pauses = _with_lifetime(scenario, turns, reads, long=True), len(reads)
    how = f"in Claude Code's settings for {sender}" if sender else 'by adding "ttl": "1h" to every marker'
    text = f"Use the 1-hour lifetime, {how}. It bridges {counted(pauses, 'pause')}, which outweighs its dearer writes."
    if saving < 0:
        whose = f" for {sender}" * bool(sender)
        text = f"The 1-hour lifetime{whose} would bridge {counted(pauses, 'pause')} but cost {dollars(-saving)} more."
    return Advice("ttl_1h", saving, text, _SAME_GAPS), bills


def _five_minutes(scenario: Scenario, turns: list[Turn], sender: str) -> Option:
    reads = {
        turn: min(scenario.bill(turn).read, _kept(turn, SHORT))
        for latest, turn in pairwise([turns[0], *turns])
        if turn.idle_entries or (turn.idle or turn.since(latest) or 0) > SHORT
    }
    saving, bills = _with_lifetime(scenario, turns, reads, long=False)
    how = f"in Claude Code's settings for {sender}" if sender else 'by taking "ttl": "1h" off the markers'
    text = f"Use the 5-minute lifetime, {how}. The hour's dearer writes bridge too few pauses to pay."
    if saving < 0:
        whose = f" for {sender}" * bool(sender)
        text = f"The 1-hour lifetime{whose} pays: 5 minutes would cost {dollars(-saving)} more."
    return Advice("ttl_5m", saving, text, _SAME_GAPS), bills


def _keep_warm(scenario: Scenario, turns: list[Turn], banked: float) -> Option | None:
    """`banked`: what the hour saves. Pings replace the hour, so only the rest is theirs to claim."""
    next_use = {turn.baseline.id: turn for turn in reversed(turns) if turn.baseline}
    gains = [0.0] * (_MOST_PINGS + 1)  # of allowing one ping more
    for turn in turns:
        assert turn.rates
        later = next_use.get(turn.id)
        gap = (later.since(turn) or 0) if later else _MOST_PINGS * PING_EVERY
        for ping in range(1, min(_MOST_PINGS, int(gap // PING_EVERY)) + 1):
            gains[ping] -= turn.cached * turn.rates.read
        if (
            turn.idle_entries
            and (needed := max(1, ceil((turn.idle_entries[0].idle - SHORT) / PING_EVERY))) <= _MOST_PINGS
        ):
            gains[needed] += scenario.saving(_pinged(scenario, [turn], _MOST_PINGS))
    pings = max(range(len(gains)), key=lambda count: sum(gains[: count + 1]))
    saving = sum(gains[: pings + 1])
    if saving <= banked:
        return None
    text = f"After each request, resend it with max_tokens: 0 every {span(PING_EVERY)} of quiet, "
    text += "once at most." if pings == 1 else f"up to {pings} times."
    if banked:
        text += f" This replaces the 1-hour lifetime, and saves {dollars(saving)} in all."
    assumes = f"{_SAME_GAPS}; pings after a conversation's last turn are paid for too"
    return Advice("keep_warm", saving - banked, text, assumes), lambda: _pinged(scenario, turns, pings)


def _pinged(scenario: Scenario, turns: list[Turn], pings: int) -> Bills:
    reads = _bridged(scenario, turns, pings * PING_EVERY + SHORT)
    return {turn: reading(scenario.bill(turn), read) for turn, read in reads.items()}


def _bridged(scenario: Scenario, turns: list[Turn], lifetime: int) -> dict[Turn, int]:
    """The turns that would have read more, had their entries lived that long, and how much."""
    return {
        turn: kept for turn in turns if turn.idle_entries and (kept := _kept(turn, lifetime)) > scenario.bill(turn).read
    }
