"""What the course of a session does to its cache: pauses, parallel calls, restarts and summaries."""

from collections.abc import Iterator

from cachetui.analysis.diff.blocks import Difference
from cachetui.analysis.thresholds import GRACE, MOSTLY, RESPONSE_UNDER_WAY
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes.cause import Cause
from cachetui.analysis.verdict.facts import Facts
from cachetui.analysis.verdict.outcome import Reason
from cachetui.display import span
from cachetui.ingest.gaps import Part
from cachetui.providers.call import HOUR


class Compacted(Cause):
    name, rank, avoidable = "compacted", 10, False

    @classmethod
    def foresee(cls, facts: Facts) -> Iterator[Reason]:
        if facts.compaction:
            yield Reason(cls, facts.compaction)

    @classmethod
    def suspect(cls, facts: Facts) -> Iterator[Reason]:
        turn = facts.turn
        asked = turn.prompt and any(setting.path == "context_management" for setting in turn.prompt.head.settings)
        shrank = turn.continues and turn.bill.prompt < MOSTLY * facts.baseline.bill.prompt
        if asked and shrank and turn.call.cleared is None and not facts.changes:
            yield Reason(cls, "likely", by_server=True)

    @classmethod
    def sentence(cls, turn: Turn, reason: Reason) -> str:
        return "The history was replaced by a summary."

    @classmethod
    def fix(cls, turn: Turn, reason: Reason, difference: Difference | None) -> str:
        return "Nothing to fix."


class Expired(Cause):
    name, rank, avoidable = "expired", 40, False

    @classmethod
    def foresee(cls, facts: Facts) -> Iterator[Reason]:
        idle, lifetime, rules = facts.forecast.idle, facts.forecast.lifetime, facts.turn.rules
        fades = None if rules.markers and facts.has_requests else rules.fades_after
        if idle and idle > (lifetime or fades or idle):
            certain = lifetime and idle > lifetime + GRACE and not rules.outlives_lifetime
            is_assumed = facts.baseline.lacks(Part.MARKERS) and not facts.baseline.bill.lifetime and idle <= HOUR
            yield Reason(cls, "proven" if certain and not is_assumed else "likely")

    @classmethod
    def sentence(cls, turn: Turn, reason: Reason) -> str:
        lifetime = turn.baseline and turn.baseline.lifetime
        limit = f"past its lifetime of {span(lifetime)}" if lifetime else "by when an entry is often gone"
        return f"The cache sat idle for {span(turn.idle or 0)}, {limit}."

    @classmethod
    def fix(cls, turn: Turn, reason: Reason, difference: Difference | None) -> str:
        if turn.rules.markers:
            return "Compact before a long pause, so that less has to be written again afterwards."
        return "Ask for longer retention where the provider offers it, or compact before a pause."


class Concurrent(Cause):
    name, rank, has_a_price = "concurrent", 130, True

    @classmethod
    def foresee(cls, facts: Facts) -> Iterator[Reason]:
        forecast = facts.forecast
        if forecast.blocked and (forecast.idle or 0) <= forecast.blocked.lifetime:
            yield Reason(cls, "proven" if facts.baseline.call.first_byte else "likely")

    @classmethod
    def suspect(cls, facts: Facts) -> Iterator[Reason]:
        turn, baseline = facts.turn, facts.baseline
        if not (turn.prompt and baseline.prompt) or facts.forecast.blocked:
            return
        has_its_reply = turn.continues and turn.prompt.last.round > baseline.prompt.last.round
        under_way = baseline.call.first_byte or baseline.call.duration or RESPONSE_UNDER_WAY
        gap = turn.since(baseline)
        if not has_its_reply and gap is not None and gap < under_way and baseline.bill.read < facts.forecast.read:
            yield Reason(cls, "likely")

    @classmethod
    def sentence(cls, turn: Turn, reason: Reason) -> str:
        return "It was sent before the response that writes the entry had begun."

    @classmethod
    def fix(cls, turn: Turn, reason: Reason, difference: Difference | None) -> str:
        return "Send one request first, and the others once its response has begun."


class Resumed(Cause):
    name, rank, avoidable = "resumed", 160, False

    @classmethod
    def suspect(cls, facts: Facts) -> Iterator[Reason]:
        if "resume" in facts.events or "upgrade" in facts.events:
            yield Reason(cls, "likely")

    @classmethod
    def sentence(cls, turn: Turn, reason: Reason) -> str:
        return "The client was restarted or upgraded, and may have rebuilt its prompt."

    @classmethod
    def fix(cls, turn: Turn, reason: Reason, difference: Difference | None) -> str:
        return "Keep the client running through a task, or /compact before you leave a long session."
