"""What a page is given, and what it returns."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from cachetui.analysis.diff.inspection import Inspection, inspect
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.groups import CauseGroup
from cachetui.analysis.turn import Turn
from cachetui.engine.metrics import Reading
from cachetui.explain.plan import NO_PLAN, Plan
from cachetui.report.styled import line

_WRAPPER = Console(width=1000)


class FullText(NamedTuple):
    title: str
    text: Callable[[], str]
    at: int = 0  # the character to open at


class Origin(NamedTuple):
    """A text, and the turn that brought it in."""

    turn: Turn
    text: FullText


class Fold(NamedTuple):
    """A branch of the profile."""

    path: tuple[Hashable, ...]


Target = FullText | CauseGroup | Origin | Fold


class Row(NamedTuple):
    text: Text | Callable[[], Text]  # a function if it ticks, or is not worth drawing until it is in view
    opens: Target | None = None
    is_stop: bool = False  # one of the places that the next-difference key steps to

    def draw(self) -> Text:
        return self.text if isinstance(self.text, Text) else self.text()


@dataclass
class Page:
    width: int
    rows: list[Row] = field(default_factory=list)
    cursor: int | None = None  # None on a page that only scrolls

    def add(self, *texts: Text, opens: Target | None = None) -> None:
        self.rows += [Row(text, opens) for text in texts]

    def say(self, *parts: str | tuple[str, str], indent: int = 0) -> None:
        self.flow(line(*parts), indent=indent)

    def flow(self, *texts: Text, indent: int = 0) -> None:
        self.add(*(Text(" " * indent) + row for text in texts for row in wrap(text, self.width - indent)))


@dataclass(repr=False)  # a worker is described by its arguments
class View:
    findings: Findings  # of the whole log
    period: Findings  # inside the filter, the stretch and the group
    chosen: Findings  # and inside the conversation
    turn: Turn | None
    pinned: Turn | None
    clock: Callable[[], float] | None  # None in an archive
    reading: Reading | None = None  # of the server's metrics
    width: int = 0
    flipped: frozenset[Fold] = frozenset()  # by the user, from how they open
    plan: Plan = NO_PLAN  # the latest that was worked out, which may be of earlier findings

    @property
    def baseline(self) -> Turn | None:
        return self.pinned if self.pinned and self.pinned is not self.turn else self.turn and self.turn.baseline

    @cached_property
    def inspection(self) -> Inspection | None:
        return inspect(self.turn, self.findings.tree, self.findings.library, self.baseline) if self.turn else None


def wrap(text: Text, width: int) -> list[Text]:
    return list(text.wrap(_WRAPPER, max(10, width)))


def name(turn: Turn) -> str:
    return f"turn {turn.number}" if turn.number else "a failed attempt"
