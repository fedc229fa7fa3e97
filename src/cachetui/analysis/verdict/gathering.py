"""Works out the facts about a turn: how much it paid for again, and what stood in the way."""

from contextlib import suppress

from msgspec.structs import replace

from cachetui.analysis.cache.entries import Forecast
from cachetui.analysis.diff.changes import Change, Changes, Place
from cachetui.analysis.diff.echo import echo_difference, echoed_blocks
from cachetui.analysis.diff.overlap import Overlap
from cachetui.analysis.journal import Journal
from cachetui.analysis.matching.match import Match
from cachetui.analysis.matching.repeats import Repeats
from cachetui.analysis.prompt import Prompt, Tree
from cachetui.analysis.thresholds import (
    BYTES_PER_TOKEN,
    EXACT_NOISE,
    FRAMING,
    HABIT_SHARE,
    HABIT_TURNS,
    NOISE,
    VISIBLE_CHANGE_SHARE,
)
from cachetui.analysis.turn import Request, Turn
from cachetui.analysis.verdict.facts import Facts, Signs, Symptom
from cachetui.analysis.verdict.histories import Histories
from cachetui.analysis.verdict.openings import with_stable_text
from cachetui.analysis.verdict.signs import marking_of, signs_of
from cachetui.analysis.verdict.sizes import never_cached, resent_of, shortfall_of
from cachetui.analysis.verdict.templates import in_the_order_read
from cachetui.errors import UnreadableError
from cachetui.ingest.gaps import Part
from cachetui.providers.call import MESSAGES, SYSTEM

_LAYERS = Part.TOOLS, Part.SYSTEM, Part.MESSAGES


class Gatherer:
    def __init__(self, tree: Tree, changes: Changes, journal: Journal) -> None:
        self._tree, self._changes = tree, changes
        self._repeats, self._histories = Repeats(tree, journal), Histories(tree)

    def change(self, request: Request, match: Match) -> Change | None:
        """Rereads both prompts, where their divergence can have cost anything."""
        overlap, prompt, usage = match.overlap, request.prompt, request.call.usage
        if overlap is None or overlap.layer is None or prompt is None or match.compaction:
            return None
        read = usage.read if usage else 0
        per_token = prompt.weight / usage.prompt if usage and read else BYTES_PER_TOKEN
        behind = (overlap.resent + overlap.alike) / per_token
        if request.rules.self_hosted and overlap.layer == SYSTEM:
            behind += prompt.head.tools.weight / per_token  # the template may put them there
        if not match.continues:
            at_stake = min(behind, overlap.score / per_token - read) >= EXACT_NOISE
        elif _is_a_branch(match.prompt, prompt, overlap, behind):
            at_stake = False
        elif match.prompt.markers and overlap.common >= match.prompt.marked_weight(self._tree):
            at_stake = behind >= EXACT_NOISE  # a note for one turn belongs there, and a document does not
        else:
            at_stake = not read or read < match.turn.cached
        if not at_stake:
            return None
        change = self._changes.between(match.turn, request, overlap)
        return in_the_order_read(change, request, overlap) if request.rules.self_hosted else change

    def facts(self, turn: Turn, match: Match, forecast: Forecast, change: Change | None) -> Facts | None:
        """None if all that it paid for is new."""
        if turn.bill.read >= match.turn.bill.prompt - FRAMING and turn.prompt is None and not match.compaction:
            return None  # the usual turn of a transcript, kept cheap
        if turn.call.gap or match.turn.call.gap:
            change = change and _as_logged(change, turn, match.turn)
            lacks_text = turn.lacks(Part.PROMPT) or match.turn.lacks(Part.PROMPT)
            if lacks_text and not (turn.continues or change):
                return None  # what the log leaves out may be all that sets the two apart
        overlap, kept, repeated = match.overlap, float(match.shared), 0
        if overlap:
            if overlap.layer == MESSAGES and forecast.hit and forecast.hit.weight > overlap.common:
                change = None  # a third turn had already gone this way
            kept += change.kept if change else overlap.resent + overlap.alike
        resent, exact = resent_of(turn, match, forecast, kept, change.lead if change else None)
        shortfall = shortfall_of(turn, match, forecast)
        resent = max(resent, shortfall)
        if change and turn.reuse and shortfall >= EXACT_NOISE and resent - shortfall < turn.rules.step + FRAMING:
            change = None  # the read ended well before it, and nothing stands behind it
        if turn.prompt and match.turn.prompt and not overlap:
            repeated = min(self._repeats.tokens_in(turn, turn.prompt, match.prompt), turn.bill.paid - resent)
        echo = self._echo(turn, match) if turn.rules.self_hosted and not overlap else None
        if not (resent or repeated or echo or match.compaction):
            return None
        facts = Facts(
            turn,
            match.turn,
            forecast,
            resent + repeated,
            exact and turn.read_is_known and match.turn.read_is_known,
            shortfall,
            never_cached(turn, match, forecast, resent) if turn.rules.markers or resent else 0,
            repeated=repeated,
            kept=kept,
            changes=change.places if change else (),
            compaction=match.compaction,
        )
        if echo:
            tokens, place = echo
            return replace(facts, resent=min(facts.resent + tokens, turn.bill.paid), exact=False, changes=(place,))
        if resent >= EXACT_NOISE:
            return self._in_detail(facts, match, change)
        if turn.reuse and shortfall > FRAMING and forecast.exact:  # too small to name, but it may explain a larger one
            return replace(facts, signs=self._signs(turn, match))
        return facts

    def _in_detail(self, facts: Facts, match: Match, change: Change | None) -> Facts:
        turn = facts.turn
        facts = replace(facts, marking=marking_of(turn, match.turn, self._tree))
        if facts.shortfall:
            facts = replace(facts, signs=self._signs(turn, match))
        if not turn.continues and turn.prompt:
            return with_stable_text(facts, turn.prompt, match, change)
        if change and facts.marking.last_before and match.shared >= facts.marking.last_before:
            facts = replace(facts, never_cached=0)  # it is there on every turn, so it belongs in front of the marker
        if facts.at_stake < (NOISE if facts.is_best_effort and not change else EXACT_NOISE):
            return facts
        name = facts.changes[0].pattern if facts.changes else "shortfall" if facts.shortfall else "not cached"
        return replace(facts, symptoms=(Symptom(name, HABIT_TURNS, HABIT_SHARE),))

    def _signs(self, turn: Turn, match: Match) -> Signs:
        return signs_of(turn, match, self._tree, self._changes, self._histories)

    def _echo(self, turn: Turn, match: Match) -> tuple[int, Place] | None:
        """The tokens of the baseline's reply that went unread, if the client did not send it back as it came."""
        before, bill, prompt = match.turn.bill, turn.bill, turn.prompt
        unread = turn.rules.cacheable(min(before.prompt + before.output, bill.prompt)) - bill.read
        if (
            unread < FRAMING
            or not (prompt and match.turn.prompt and turn.read_is_known)
            or bill.read < turn.rules.cacheable(before.prompt - FRAMING)
        ):
            return None
        if unread < min(EXACT_NOISE, VISIBLE_CHANGE_SHARE * bill.prompt):
            return None
        blocks = echoed_blocks(match.prompt, prompt, self._tree)
        with suppress(UnreadableError):
            if spot := echo_difference(self._changes.texts(match.turn), self._changes.texts(turn), blocks):
                echoed = sum(block.size for block in blocks) * bill.prompt // prompt.weight
                return min(unread, echoed), Place(MESSAGES, spot.path, spot.byte, spot.pattern)
        return None


def _as_logged(change: Change, turn: Turn, baseline: Turn) -> Change | None:
    """A layer that only one of the two records holds has not changed for that."""
    places = tuple(each for each in change.places if not any(t.lacks(_LAYERS[each.layer]) for t in (turn, baseline)))
    return replace(change, places=places) if places else None


def _is_a_branch(old: Prompt, new: Prompt, overlap: Overlap, tokens_behind: float) -> bool:
    """A rewind or a fork: the history is as it was, and only goes on another way."""
    block = overlap.at_divergence()[1]
    if overlap.layer != MESSAGES:
        return False
    if block is None:
        return True
    if tokens_behind >= NOISE and old.last.round > block.round:
        return False
    return block.round == new.last.round or (block.round == new.last.round - 1 and old.last.round >= new.last.round)
