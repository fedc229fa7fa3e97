"""The first change between a turn and its baseline, boiled down to what a verdict needs."""

from itertools import islice

from msgspec import Struct

from cachetui.analysis.diff.blocks import Differ
from cachetui.analysis.diff.overlap import Overlap
from cachetui.analysis.diff.texts import Texts
from cachetui.analysis.turn import Turn
from cachetui.errors import UnreadableError
from cachetui.ingest.library import Library
from cachetui.providers.call import LAYERS, MESSAGES

_DIFFERENCES_WEIGHED = 4


class Change(Struct, gc=False):
    path: str
    byte: int | None
    pattern: str | None
    lead: float  # the weight of the changed block that stands before the change
    kept: float  # the weight from that block on that was sent before
    in_system: bool = False  # in instructions that the dialect keeps among the messages


class Changes:
    """Remembers each answer, since a log may be gone by the time it is replayed again."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._known: dict[tuple[int, ...], Change] = {}
        self._recent: dict[Turn, Texts] = {}

    def texts(self, turn: Turn) -> Texts:
        """One turn's break is often the next one's baseline."""
        if turn not in self._recent:
            self._recent = {**dict(list(self._recent.items())[-3:]), turn: Texts(turn, self._library)}
        return self._recent[turn]

    def between(self, baseline: Turn, turn: Turn, overlap: Overlap) -> Change:
        key = (baseline.call.file, baseline.call.line, turn.call.file, turn.call.line)
        if key not in self._known:
            try:
                self._known[key] = self._reread(baseline, turn, overlap)
            except UnreadableError:
                assert overlap.layer is not None
                return Change(LAYERS[overlap.layer], None, None, 0, overlap.resent + overlap.alike)
        return self._known[key]

    def _reread(self, baseline: Turn, turn: Turn, overlap: Overlap) -> Change:
        old = self.texts(baseline)
        differences = list(islice(Differ(overlap, old, self.texts(turn)), _DIFFERENCES_WEIGHED))
        first, kept = differences[0], sum(difference.kept for difference in differences)
        if len(differences) == _DIFFERENCES_WEIGHED:
            kept = max(kept, overlap.alike)
        block = overlap.at_divergence()[0]
        opening = first.layer == MESSAGES and block and not block.round
        in_system = bool(block and opening and old.item(MESSAGES, block).role in ("system", "developer"))
        return Change(
            first.spot.path, first.spot.byte, first.spot.pattern, first.lead, overlap.resent + kept, in_system
        )
