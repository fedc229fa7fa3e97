"""The part of the findings that the screen is about. Working it out can take a while, so a thread does."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from heapq import nlargest
from itertools import islice
from typing import NamedTuple

from cachetui.analysis.summary.capacity import capacity_of
from cachetui.analysis.summary.findings import CONVERSATION, Findings
from cachetui.analysis.summary.groups import costliest_break
from cachetui.analysis.summary.keys import BUILT_IN, Key, sample_of, tag_names
from cachetui.analysis.summary.narrowing import narrowed
from cachetui.analysis.summary.outline import newest_first
from cachetui.analysis.summary.timeline import Step, step_for, stretches
from cachetui.analysis.summary.turns import Turns
from cachetui.analysis.turn import Conversation, Turn
from cachetui.engine.live import Update
from cachetui.explain.stretches import Story, Stretch, story_of
from cachetui.filters import Filter

Split = Callable[[Turn], Conversation | str]

_STRETCHES_AHEAD = 4  # any other holds at most a fifth of the turns

ORDERS: dict[str, Callable[[Turns], tuple[float, int]]] = {
    "time": lambda turns: (turns[-1].call.order, turns[-1].number),
    "cost": lambda turns: turns.tally.spend,
    "loss": lambda turns: turns.tally.loss,
}


class Scope(NamedTuple):
    """What the user has asked for."""

    filter: Filter
    order: str
    grouping: str = ""  # the key by which the left pane lists, in place of conversations
    zoom: tuple[Stretch, ...] = ()  # the timeline shows the inside of the last
    stretch: Stretch | None = None


class Entry(NamedTuple):
    """A row of the left pane."""

    value: Conversation | str
    turns: Turns
    is_child: bool = False

    @property
    def id(self) -> int | str:
        """The same in every replay."""
        return self.value if isinstance(self.value, str) else self.value.first


class Listing:
    """Only as many entries are made as are looked at: a long log has too many to list for each new call."""

    def __init__(self, entries: Iterator[Entry], count: int) -> None:
        self.count = count
        self._made: list[Entry] = []
        self._rest = entries

    def __getitem__(self, index: int) -> Entry:
        self._made += islice(self._rest, max(0, index + 1 - len(self._made)))
        return self._made[index]

    def index(self, id: int | str) -> int | None:
        return next((index for index in range(self.count) if self[index].id == id), None)


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    update: Update
    scope: Scope
    step: Step
    timeline: dict[float, Turns]
    story: Story | None
    period: Findings  # inside the filter and the stretch
    split: Split  # that gives the entries of the listing
    listing: Listing

    def of(self, entry: Entry | None) -> Findings:
        return _part(self.period, self.split, entry.value) if entry else self.period


def scene_of(update: Update, scope: Scope, now: float | None) -> Scene:
    """`now` is None in an archive."""
    shown = _narrowed(update.findings, scope.filter)
    for start, step in scope.zoom:
        shown = _part(shown, step, start)
    step = scope.stretch.step if scope.stretch else step_for(shown.turns)
    timeline = stretches(shown.turns, step)
    period = _part(shown, step, scope.stretch.start) if scope.stretch else shown
    split: Split = Key(scope.grouping, period.library) if scope.grouping else CONVERSATION
    # The screen's own thread will want these.
    _ = period.totals, period.refused, period.judged, period.turns.largest_prompt, period.turns.by(split)
    _ = [turns.tally for turns in timeline.values()], update.findings.conversations, capacity_of(update.findings)
    story = story_of(timeline, step, scope.stretch, now)
    return Scene(update, scope, step, timeline, story, period, split, _listing(period.billed, split, scope))


def add_up_long_stretches(scene: Scene) -> None:
    """Ahead of time, so that a key along the timeline does not wait for it. Their turns keep the sums."""
    for start in nlargest(_STRETCHES_AHEAD, scene.timeline, key=lambda start: len(scene.timeline[start])):
        inside = scene_of(scene.update, scene.scope._replace(stretch=Stretch(start, scene.step)), None)
        costliest_break(inside.period.judged)


def groupings(findings: Findings) -> list[str]:
    """The keys that tell any turns apart, tags first. Time has the timeline."""
    names = dict.fromkeys([*tag_names(findings.billed, findings.library), *BUILT_IN[: BUILT_IN.index("day")]])
    sample = sample_of(findings.billed)
    variety = {name: len(set(map(Key(name, findings.library), sample))) for name in names}
    return sorted((name for name in names if variety[name] > 1), key=lambda name: name != "project")


def _listing(turns: Turns, split: Split, scope: Scope) -> Listing:
    parts = turns.by(split)
    if scope.order == "time" and not scope.grouping:
        return Listing((Entry(each, parts[each], is_child) for each, is_child in newest_first(turns)), len(parts))
    measure = ORDERS[scope.order]
    ranked = sorted(parts.values(), key=measure, reverse=True)
    return Listing((Entry(split(part[0]), part) for part in ranked), len(parts))


# The advice and the profile are kept for as long as their findings are, so the same part must be the same object.
_narrowed = lru_cache(maxsize=2)(narrowed)


@lru_cache(maxsize=8)
def _part(findings: Findings, key: Callable[[Turn], Hashable], value: Hashable) -> Findings:
    return findings.of(findings.turns.by(key).get(value) or Turns())
