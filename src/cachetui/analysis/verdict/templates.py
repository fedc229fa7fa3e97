"""A self-hosted server's template decides whether the tools or the system prompt come first."""

from msgspec.structs import replace

from cachetui.analysis.diff.changes import Change
from cachetui.analysis.diff.overlap import Overlap
from cachetui.analysis.turn import Request
from cachetui.providers.call import SYSTEM, TOOLS


def in_the_order_read(change: Change, request: Request, overlap: Overlap) -> Change:
    """Puts the system prompt first, if the read ended nearer to where that order has the prompts part."""
    prompt, usage = request.prompt, request.call.usage
    if not (prompt and usage and usage.counted and overlap.layer in (TOOLS, SYSTEM)):
        return change
    system_first = _unchanged(SYSTEM, change, overlap)
    if not (overlap.forks[SYSTEM].gone or overlap.forks[SYSTEM].come):
        system_first += _unchanged(TOOLS, change, overlap)

    def error(weight: float) -> int:
        return abs(request.rules.cacheable(int(weight * usage.prompt / max(prompt.weight, 1))) - usage.read)

    if error(system_first) >= error(overlap.common + change.lead):
        return change
    places = sorted(change.places, key=lambda place: place.layer != SYSTEM)
    return replace(change, places=tuple(places), lead=system_first - overlap.common)


def _unchanged(layer: int, change: Change, overlap: Overlap) -> int:
    """The weight of a layer in front of its first difference."""
    within = next((place.byte or 0 for place in change.places if place.layer == layer), 0)
    return within + overlap.forks[layer].same.weight
