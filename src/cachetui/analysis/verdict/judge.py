"""Judges a turn whose request is in the log: what was lost, and why."""

from cachetui.analysis.cache.markers import Forecast
from cachetui.analysis.diff.changes import Change, Changes
from cachetui.analysis.diff.overlap import Overlap
from cachetui.analysis.matching.baseline import MOSTLY, Match, could_be_an_edit
from cachetui.analysis.prompt import Prompt, Tree
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict import surprises
from cachetui.analysis.verdict.causes import (
    LAYER_CHANGED,
    NOISE,
    Cause,
    Reason,
    Verdict,
    decide,
    expiry,
    is_noise,
)
from cachetui.providers.call import MESSAGES, SUSPECT

_ALL_KEPT = 0.98
_NOTHING_DROPPED = 16  # tokens
_VISIBLE = (Cause.MODEL_CHANGED, Cause.SETTINGS_CHANGED, *LAYER_CHANGED)


class Trial:
    """One turn against its baseline. Reasons are of two kinds.

    The rules foresee some, which make the expected read smaller than what the two prompts share. The others
    are `surprises`, looked for only if the bill falls short of even the expected read.
    """

    def __init__(self, turn: Turn, prompt: Prompt, match: Match, forecast: Forecast, tree: Tree, changes: Changes):
        self.turn, self.bill, self.rules, self.prompt = turn, turn.bill, turn.rules, prompt
        self.match, self.baseline, self.forecast = match, match.turn, forecast
        self.tree, self.changes = tree, changes
        self.shared: float = turn.shared

    def verdict(self) -> Verdict | None:
        if not self.match.continues and self.prompt.head.model != self.match.prompt.head.model:
            return None  # each model's first use of a preamble is new to it
        change = self._change()
        foreseen = [*self._conditions(), *self._marker_faults(change)]
        if change:
            assert self.match.overlap and self.match.overlap.layer is not None
            cause = Cause.SYSTEM_CHANGED if change.in_system else LAYER_CHANGED[self.match.overlap.layer]
            foreseen.append(Reason(cause, "proven", change.path, change.byte, change.pattern))
        reasons, lost, exact = foreseen, 0.0, False
        if foreseen:
            lost, exact = self._lost(change, foreseen)
        if (shortfall := self._shortfall()) > 0:
            reasons = foreseen + surprises.explain(self.turn, self.prompt, self.match, self.tree, self.changes)
            lost, exact = max((lost, exact), (shortfall, self.forecast.exact))
        lost = min(lost, self.bill.write + self.bill.uncached)
        cacheable = self.match.continues and self.bill.prompt >= self.rules.minimum
        visible = cacheable and any(r.cause in _VISIBLE and r.confidence == "proven" for r in foreseen)
        automatic = not self.rules.markers and not change
        if is_noise(lost, self.bill.prompt, visible_change=visible, automatic=automatic):
            return None
        billed = self.turn.read_is_known and self.baseline.read_is_known
        return decide(reasons, self.turn.call.diagnosis, lost, estimated=not (exact and billed))

    def _shortfall(self) -> float:
        expected, read = self.forecast.read, self.bill.read
        if self.baseline.bill.looped and (read or not self.rules.markers):
            return 0  # its counts include passes that this request does not repeat
        if not self.baseline.read_is_known:
            return 0  # nothing shows that it was ever cached
        if not self.forecast.exact and read > expected / 2:
            return 0
        return min(expected, self.bill.prompt) - read

    def _change(self) -> Change | None:
        """The divergence, unless all that follows it is new content or was never cached."""
        overlap, old = self.match.overlap, self.match.prompt
        if overlap is None or overlap.layer is None:
            return None
        if not self.match.continues:
            return self._change_of_preamble()
        if overlap.layer == MESSAGES and self._is_a_branch(overlap):
            return None
        if self.rules.markers and old.markers and overlap.common >= old.marked_weight(self.tree):
            return None  # behind the baseline's last marker
        if self.baseline.cached <= self.bill.read and self.bill.read:
            return None  # the bill shows it to be harmless
        return self.changes.between(self.baseline, self.turn, overlap)

    def _is_a_branch(self, overlap: Overlap) -> bool:
        """A rewind or a fork: the history is as it was, and only goes on another way."""
        block, hit = overlap.at_divergence()[1], self.forecast.hit
        if block is None or (hit and hit.weight > overlap.common):
            return True
        old, new = self.match.prompt.last, self.prompt.last
        if overlap.resent >= NOISE * self._bytes_per_token and old.round > block.round:
            return False
        return block.round == new.round or (block.round == new.round - 1 and old.round >= new.round)

    def _change_of_preamble(self) -> Change | None:
        """Between unrelated requests a divergence counts only where one is a variant of the other."""
        overlap, old = self.match.overlap, self.match.prompt
        assert overlap
        block = overlap.at_divergence()[1]
        at_stake = overlap.resent + max(overlap.alike, block.size if block and could_be_an_edit(overlap) else 0)
        if overlap.layer == MESSAGES and at_stake < NOISE * self._bytes_per_token:
            return None
        if overlap.common + at_stake < NOISE * self._bytes_per_token:
            return None
        change = self.changes.between(self.baseline, self.turn, overlap)
        if overlap.layer == MESSAGES and change.kept - change.lead < NOISE * self._bytes_per_token:
            self.shared += change.lead  # a new question at the end of an old block
            return None
        head, marked = old.head.weights[MESSAGES], old.marked_weight(self.tree)
        whole = old.weight if overlap.layer == MESSAGES else head
        if self.rules.markers and marked and overlap.common >= marked:
            return None
        return change if overlap.common + change.kept >= MOSTLY * min(whole, marked or whole) else None

    def _conditions(self) -> list[Reason]:
        """What makes even an unchanged prefix unreadable."""
        turn, baseline, blocked = self.turn, self.baseline, self.forecast.blocked
        old, new, reasons = self.match.prompt.head, self.prompt.head, []
        if old.model != new.model:
            same_request = turn.call.route.asked == baseline.call.route.asked
            reasons.append(Reason(Cause.MODEL_CHANGED, by_server=same_request))
        if old.settings is not new.settings:
            paths = [path for layer, path in old.settings_unlike(new) if layer != SUSPECT and self._reaches(layer)]
            reasons += [Reason(Cause.SETTINGS_CHANGED, path=path) for path in paths]
        entry = blocked or (baseline.entry if self.match.continues or not self.forecast.hit else None)
        if entry:
            turn.idle = entry.idle(turn.call.started)
        lifetime = entry.lifetime if entry else self.rules.lifetime
        fading = None if self.rules.markers else self.rules.fades_after
        if (entry or not self.rules.markers) and (
            expired := expiry(turn.idle, lifetime, fading, self.rules.outlives_lifetime)
        ):
            reasons.append(expired)
        elif blocked:
            reasons.append(Reason(Cause.CONCURRENT, "proven" if baseline.call.first_byte else "likely"))
        return reasons

    def _reaches(self, layer: int) -> bool:
        return self.match.continues or self.shared > self.prompt.head.weights[layer]

    def _marker_faults(self, change: Change | None) -> list[Reason]:
        if not self.rules.markers:
            return []
        cached, hit = self.bill.read + self.bill.write, self.forecast.hit
        if not self.prompt.markers:
            excused = cached or self.turn.call.gap or self.bill.prompt < self.rules.minimum
            return [] if excused else [Reason(Cause.NO_MARKER)]
        marked, marked_before = self.prompt.marked_weight(self.tree), self.match.prompt.marked_weight(self.tree)
        if not cached:  # the size up to the marker is an estimate, hence the slack
            too_short = self.bill.prompt * marked / max(self.prompt.weight, 1) < 1.25 * self.rules.minimum
            certain = self.bill.prompt < self.rules.minimum
            return [Reason(Cause.BELOW_MINIMUM, "proven" if certain else "likely")] if too_short else []
        if change or self.forecast.blocked or not marked_before:
            return []
        variants = self.match.continues or self.shared >= MOSTLY * self.match.prompt.weight
        if marked <= marked_before and self.shared > marked:  # it has stopped advancing
            return [Reason(Cause.MARKER_MISPLACED)] if variants else []
        if self.match.prompt.head is not self.prompt.head and not self.match.continues:
            return []
        if marked_before <= self.shared:  # the baseline's entry lies within this prompt
            out_of_reach = self.baseline.entry and (hit.weight if hit else 0) < marked_before
            same_terms = self.match.prompt.head.salts == self.prompt.head.salts
            return [Reason(Cause.LOOKBACK_EXCEEDED)] if out_of_reach and same_terms else []
        on_new_content = not self.match.continues and (variants or not hit)
        return [Reason(Cause.MARKER_MISPLACED)] if on_new_content else []

    def _lost(self, change: Change | None, reasons: list[Reason]) -> tuple[float, bool]:
        """Tokens sent before and paid for again, and whether the figure is billed rather than estimated."""
        causes = {reason.cause for reason in reasons}
        never_cached = bool(causes & {Cause.NO_MARKER, Cause.BELOW_MINIMUM, Cause.MARKER_MISPLACED})
        before = self.baseline.bill.prompt if never_cached else self.baseline.cached
        ceiling = min(before, self.bill.prompt) - self.bill.read
        blocked, old = self.forecast.blocked, self.match.prompt
        if blocked and not change and not never_cached and blocked.exact:
            return blocked.tokens - self.bill.read, True
        kept = self.shared + (change.kept if change else 0)
        if change and not self.rules.markers and not self.turn.read_is_known:
            return (change.kept - change.lead) / self._bytes_per_token, False  # it reads up to the very byte
        # Where nearly all was sent again, the baseline's bill gives the loss. Otherwise this turn's is shared out.
        if kept >= _ALL_KEPT * old.weight and not self.baseline.bill.looped:
            dropped = max(0, old.weight - kept) / self._bytes_per_token
            return (
                (ceiling, True)
                if dropped < _NOTHING_DROPPED
                else (min(ceiling, before - dropped - self.bill.read), False)
            )
        hit = self.forecast.hit
        read_to = self.bill.read * self._bytes_per_token
        read_to = hit.weight if hit and hit.explains(self.bill.read) else read_to
        if change:
            read_to = min(read_to, self.shared + change.lead)
        unread = max(1, self.prompt.weight - read_to)
        return min(ceiling, (self.bill.prompt - self.bill.read) * (kept - read_to) / unread), False

    @property
    def _bytes_per_token(self) -> float:
        return max(self.prompt.weight, 1) / max(self.bill.prompt, 1)
