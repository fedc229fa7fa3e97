"""Markers that are missing, in the wrong place, or not honoured. Where the log leaves them out, only bills tell."""

from collections.abc import Iterator

from cachetui.analysis.diff.blocks import Difference
from cachetui.analysis.thresholds import ESTIMATE_ERROR, EXACT_NOISE, FRAMING, GROWTH_ERROR, RESPONSE_UNDER_WAY
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes.cause import Cause
from cachetui.analysis.verdict.facts import Facts
from cachetui.analysis.verdict.habits import is_stuck
from cachetui.analysis.verdict.outcome import Reason
from cachetui.display import span
from cachetui.providers.call import HOUR


class MarkerIgnored(Cause):
    name, rank, has_a_price = "marker_ignored", 30, True

    @classmethod
    def foresee(cls, facts: Facts) -> Iterator[Reason]:
        turn, baseline, blocked = facts.turn, facts.baseline, facts.forecast.blocked
        if facts.marking.ignored and baseline.shows_markers:
            yield Reason(cls)
        elif blocked and blocked.shortened and blocked.lifetime < (facts.forecast.idle or 0) <= HOUR:
            yield Reason(cls, sign="shortened")
        elif _is_an_agent_that_caches_nothing(turn) and _is_an_agent_that_caches_nothing(baseline):
            yield Reason(cls, "likely")

    @classmethod
    def sentence(cls, turn: Turn, reason: Reason) -> str:
        if reason.sign == "shortened":
            pause = span(turn.idle or 0)
            return f"The marker asked for 1 hour, but was billed for 5 minutes, and the pause was {pause}."
        return "A cache marker was sent, but the bill shows no write for it."

    @classmethod
    def fix(cls, turn: Turn, reason: Reason, difference: Difference | None) -> str:
        what = 'the marker\'s "ttl"' if reason.sign == "shortened" else "cache markers"
        between = turn.call.route.host or "the provider"
        return f"Suspect a gateway or proxy at or before {between}: have it pass {what} on, or call the API directly."


class NoMarker(Cause):
    name, rank = "no_marker", 50

    @classmethod
    def foresee(cls, facts: Facts) -> Iterator[Reason]:
        turn, outline = facts.turn, facts.turn.call.outline
        if outline and outline.switched_off:
            yield Reason(cls, path=outline.switched_off)
        elif turn.prompt and turn.shows_markers:
            if turn.rules.markers and not turn.prompt.markers:
                yield Reason(cls)
        elif turn.prompt and _caches_nothing(turn) and _caches_nothing(facts.baseline):
            yield Reason(cls, "likely", sign="bill")

    @classmethod
    def suspect(cls, facts: Facts) -> Iterator[Reason]:
        outline = facts.turn.call.outline
        if not facts.turn.bill.read and is_stuck(facts) and not (outline and outline.switched_off):
            yield Reason(cls, "likely", by_server=True)

    @classmethod
    def label(cls, reason: Reason) -> str:
        return "caching off" if reason.path or reason.by_server else super().label(reason)

    @classmethod
    def sentence(cls, turn: Turn, reason: Reason) -> str:
        if reason.by_server:
            return "The server has never read a token, even of the prompt just before, so its cache seems to be off."
        if reason.path:
            return f"The request switches caching off, with {reason.path}."
        if reason.sign == "bill":
            return "The bills show nothing written and nothing read, so no cache marker took effect."
        return "The request has no cache marker, so nothing was cached."

    @classmethod
    def fix(cls, turn: Turn, reason: Reason, difference: Difference | None) -> str:
        if reason.by_server:
            return f"{turn.rules.own_server.switch_on} If it is on, look for a clock at the start of the chat template."
        if reason.path:
            return f"Leave {reason.path} out of the request."
        return f"Add {marker_name(turn)} to the last system block and to the newest message."


class BelowMinimum(Cause):
    name, rank = "below_minimum", 60

    @classmethod
    def foresee(cls, facts: Facts) -> Iterator[Reason]:
        turn, prompt, minimum = facts.turn, facts.turn.prompt, facts.turn.rules.minimum
        if prompt and prompt.markers and turn.shows_markers and not turn.cached:
            marked = turn.bill.prompt * facts.marking.last / max(prompt.weight, 1)
            if (1 - GROWTH_ERROR) * marked < minimum:
                yield Reason(cls, "proven" if turn.bill.prompt < minimum else "likely")

    @classmethod
    def sentence(cls, turn: Turn, reason: Reason) -> str:
        return f"The marked prefix is under this model's minimum of {turn.rules.minimum:,} tokens."

    @classmethod
    def fix(cls, turn: Turn, reason: Reason, difference: Difference | None) -> str:
        return f"Mark a prefix of {turn.rules.minimum:,} tokens or more, or use a model with a lower minimum."


class MarkerMisplaced(Cause):
    name, rank = "marker_misplaced", 140

    @classmethod
    def foresee(cls, facts: Facts) -> Iterator[Reason]:
        if not (facts.marking.last_before and facts.turn.cached):
            return
        if not _shows_markers(facts):
            yield from cls._by_the_bills(facts)
        elif not facts.marking.ignored:
            yield from cls._by_the_markers(facts)

    @classmethod
    def _by_the_bills(cls, facts: Facts) -> Iterator[Reason]:
        turn, baseline = facts.turn, facts.baseline
        if turn.continues:
            if facts.never_cached >= EXACT_NOISE and turn.cached - baseline.cached <= FRAMING:
                yield Reason(cls, "likely", sign="stuck")
        elif not (facts.changes or facts.forecast.blocked) and _on_the_same_terms(facts):
            mostly_unread = facts.resent > ESTIMATE_ERROR * (turn.bill.read + facts.resent)
            was_answered = (turn.since(baseline) or 0) >= (baseline.call.duration or RESPONSE_UNDER_WAY)
            if mostly_unread and was_answered and turn.bill.read >= baseline.bill.read:
                yield Reason(cls, "likely")

    @classmethod
    def _by_the_markers(cls, facts: Facts) -> Iterator[Reason]:
        turn, marking = facts.turn, facts.marking
        if turn.continues:
            behind_the_marker = facts.never_cached >= EXACT_NOISE if facts.changes else turn.shared > marking.last
            if behind_the_marker and not marking.advanced:
                yield Reason(cls, sign="stuck")
        elif not (facts.changes or facts.forecast.blocked or _is_out_of_reach(facts)):
            behind_every_entry = facts.resent - facts.shortfall >= EXACT_NOISE
            if behind_every_entry and _on_the_same_terms(facts):
                yield Reason(cls)

    @classmethod
    def sentence(cls, turn: Turn, reason: Reason) -> str:
        if reason.sign == "stuck":
            return "The marker has stopped advancing, so all that follows it is paid for in full."
        return "No marker stands at the end of the text that these requests share, so it is not read."

    @classmethod
    def fix(cls, turn: Turn, reason: Reason, difference: Difference | None) -> str:
        if reason.sign == "stuck":
            return "Move a marker to the last block that the next request will repeat, on every request."
        return f"Give the content that repeats a block of its own, and put {marker_name(turn)} on that block."


class LookbackExceeded(Cause):
    name, rank = "lookback_exceeded", 150

    @classmethod
    def foresee(cls, facts: Facts) -> Iterator[Reason]:
        stuck = facts.turn.continues and not facts.marking.advanced
        if _is_out_of_reach(facts) and not (stuck or facts.changes or facts.forecast.blocked):
            yield Reason(cls, "proven" if _shows_markers(facts) else "likely")

    @classmethod
    def sentence(cls, turn: Turn, reason: Reason) -> str:
        return "The entry was alive, but too many blocks behind the marker to be found."

    @classmethod
    def fix(cls, turn: Turn, reason: Reason, difference: Difference | None) -> str:
        return "Keep a second marker where the previous request ended, so that its entry is found."


def _is_an_agent_that_caches_nothing(turn: Turn) -> bool:
    """Its requests are not in the log, but a coding agent always sends markers."""
    return bool(turn.call.client) and not turn.prompt and _caches_nothing(turn)


def _caches_nothing(turn: Turn) -> bool:
    needs_markers = turn.rules.markers and not turn.rules.marks_the_end
    return needs_markers and turn.read_is_known and not turn.cached


def _shows_markers(facts: Facts) -> bool:
    return facts.turn.shows_markers and facts.baseline.shows_markers


def _is_out_of_reach(facts: Facts) -> bool:
    """The baseline's entry lies within this prompt, in front of a marker, and was not found."""
    turn, marking = facts.turn, facts.marking
    within = facts.baseline.entry is not None and 0 < marking.last_before <= min(turn.shared, marking.last)
    return within and (turn.hit.weight if turn.hit else 0) < marking.last_before and _on_the_same_terms(facts)


def _on_the_same_terms(facts: Facts) -> bool:
    new, old = facts.turn.prompt, facts.baseline.prompt
    return bool(new and old and (new.head.model, new.head.settings) == (old.head.model, old.head.settings))


def marker_name(turn: Turn) -> str:
    if turn.call.route.dialect == "converse":
        return "a cachePoint"
    return "a prompt_cache_breakpoint" if turn.rules.marks_the_end else 'cache_control: {"type": "ephemeral"}'
