"""Markers for which the API turns a request down."""

from itertools import pairwise

from cachetui.analysis.turn import Turn
from cachetui.providers.call import MESSAGES, SHORT, Marker

NAME = "markers_refused"
MOST_MARKERS = 4


def refusal(turn: Turn) -> str | None:
    """What is wrong and how to mend it. A request that was billed was not refused, whatever it holds."""
    outline = turn.call.outline
    if outline is None or turn.logged or not turn.rules.markers or turn.rules.marks_the_end:
        return None
    markers = [*outline.preamble.markers, *outline.markers]
    if outline.end_marker is not None and outline.end_marker >= 0:
        top_level = Marker(MESSAGES, outline.messages, outline.end_marker)
        if markers and markers[-1].block == top_level.block:
            if (markers[-1].lifetime or SHORT) != (top_level.lifetime or SHORT):
                return "Its top-level marker and the one on its last block differ in lifetime. Keep only one of them."
        else:
            markers.append(top_level)
    if len(markers) > MOST_MARKERS:
        return f"It has {len(markers)} cache markers, and the API takes {MOST_MARKERS}. Take the old ones off."
    if any((first.lifetime or SHORT) < (second.lifetime or SHORT) for first, second in pairwise(markers)):
        return "It has a 1-hour marker behind a 5-minute one. Give the earlier markers the longer lifetime too."
    return None
