"""What changed between a turn and its baseline, boiled down to what a verdict needs."""

from itertools import islice

from cachetools import LRUCache
from msgspec import Struct

from cachetui.analysis.diff.blocks import Differ, Difference
from cachetui.analysis.diff.obstacles import obstacles
from cachetui.analysis.diff.overlap import Overlap
from cachetui.analysis.diff.patterns import NO_PASSAGE, Passage
from cachetui.analysis.diff.texts import Texts
from cachetui.analysis.turn import Request
from cachetui.errors import UnreadableError
from cachetui.ingest.library import Library
from cachetui.providers.call import LAYERS

DIFFERENCES_WEIGHED = 6
_TEXTS_KEPT = 4


class Place(Struct, frozen=True, gc=False):
    layer: int
    path: str
    byte: int | None = None
    pattern: str | None = None


class Change(Struct, frozen=True, gc=False):
    places: tuple[Place, ...]  # the first, and each later one that would still break the prefix without it
    lead: float  # the weight of the changed block that stands before the change
    kept: float  # the weight from that block on that was sent before
    longest: Passage = NO_PASSAGE  # of the unchanged passages inside changed blocks, behind the change


class Changes:
    """Remembers each answer, since a log may be gone by the time it is replayed again."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._known: dict[tuple[int, ...], Change] = {}
        self._recent: LRUCache[tuple[int, ...], Texts] = LRUCache(_TEXTS_KEPT)

    def texts(self, request: Request) -> Texts:
        """One turn's break is often the next one's baseline."""
        key = _address(request)
        if key not in self._recent:
            self._recent[key] = Texts(request, self._library)
        return self._recent[key]

    def between(self, baseline: Request, request: Request, overlap: Overlap) -> Change:
        key = _address(baseline) + _address(request)
        if key not in self._known:
            try:
                self._known[key] = self._reread(baseline, request, overlap)
            except UnreadableError:
                assert overlap.layer is not None
                return Change((Place(overlap.layer, LAYERS[overlap.layer]),), 0, overlap.resent + overlap.alike)
        return self._known[key]

    def _reread(self, baseline: Request, request: Request, overlap: Overlap) -> Change:
        assert baseline.prompt
        differences = list(islice(Differ(overlap, self.texts(baseline), self.texts(request)), DIFFERENCES_WEIGHED))
        kept = sum(difference.kept for difference in differences)
        if len(differences) == DIFFERENCES_WEIGHED:
            kept = max(kept, overlap.alike)
        return Change(
            tuple(map(_place_of, obstacles(differences, overlap, baseline.prompt))),
            differences[0].lead,
            overlap.resent + kept,
            max(difference.longest for difference in differences),
        )


def _place_of(difference: Difference) -> Place:
    spot, layer = difference.spot, difference.layer if difference.counts_as is None else difference.counts_as
    return Place(layer, spot.path, spot.byte, spot.pattern)


def _address(request: Request) -> tuple[int, ...]:
    """A fuller copy of a call keeps its id and changes its place, and a continuation may find its parent late."""
    return request.id, request.call.file, request.prompt.weight if request.prompt else 0
