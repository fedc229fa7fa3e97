"""The line above the timeline: every filter that is in force, and why the stretch cost what it did."""

from collections.abc import Callable

from rich.text import Text

from cachetui.analysis.turn import Conversation
from cachetui.explain.stretches import Story
from cachetui.explain.titles import Title
from cachetui.report import styled
from cachetui.report.styled import line
from cachetui.ui.scene import Scene

_NOTABLE = 0.2  # of a stretch's cost, in one conversation
_LEAST_OF_A_TITLE = 24  # cells


def caption(scene: Scene, title: Callable[[Conversation], Title], width: int) -> Text:
    scope = scene.scope
    stretch = scope.stretch or (scope.zoom[-1] if scope.zoom else None)
    badges = [*scope.filter.words, *([str(stretch)] if stretch else [])]
    text = line(" ", *(part for badge in badges for part in ((f" {badge} ", "badge"), " ")))
    return text + _told(scene.story, title, width - text.cell_len) if scene.story else text


def _told(story: Story, title: Callable[[Conversation], Title], width: int) -> Text:
    """Where it does not all fit, the least telling parts go first."""
    lead = line((f"{story.lead}: ", "strong"), f"{story.name} · ") if story.lead else Text()
    name = title(story.costliest[0].conversation).short(width) if story.share >= _NOTABLE else ""
    for against, lost_to in ((story.against_the_usual, story.lost_to), ("", story.lost_to), ("", "")):
        parts = [(story.spent + against, ""), (story.lost + lost_to, "write")]
        text = lead + styled.summary([part for part in parts if part[0]])
        if text.cell_len + (_LEAST_OF_A_TITLE if name and not story.lost_much else 0) <= width:
            break
    if name and text.cell_len + _LEAST_OF_A_TITLE <= width:
        text += line((" · ", "muted"), f"{story.share:.0%} in {name}")
    return text
