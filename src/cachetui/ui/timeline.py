"""The timeline: what was spent and lost in each stretch of time."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from rich.text import Text
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from cachetui.analysis.summary.timeline import DAY
from cachetui.display import dollars, local_time, tokens
from cachetui.explain.stretches import Stretch, size_of
from cachetui.report.styled import line
from cachetui.ui.bars import column_cell
from cachetui.ui.canvas import painter_of
from cachetui.ui.scene import Scene

_MARGIN = 15
_WIDEST_COLUMN = 8
_TALL = 6  # rows; from this height on the loss has two of them
_BLANK = " ", ""


class _Layout(NamedTuple):
    starts: list[float | None]  # of the columns in view. None stands for many stretches with no turn
    width: int  # of each
    has_earlier: bool
    has_later: bool


class Timeline(Widget):
    ALLOW_SELECT = False

    class Clicked(Message):
        def __init__(self, stretch: Stretch) -> None:
            super().__init__()
            self.stretch = stretch

    def __init__(self) -> None:
        super().__init__(id="timeline")
        self._scene: Scene | None = None
        self._rows: list[Text] | None = None

    def show(self, scene: Scene) -> None:
        self._scene, self._rows = scene, None
        self.display = len(scene.timeline) > 1 or bool(scene.timeline and (scene.scope.zoom or scene.scope.stretch))
        self.refresh()

    def on_resize(self) -> None:
        self._rows = None

    def render_line(self, y: int) -> Strip:
        if self._rows is None and self._scene and self._scene.timeline:
            self._rows = _drawn(self._scene, self.size.width, self.size.height)
        return painter_of(self).strip(self._rows[y] if self._rows and y < len(self._rows) else Text(), self.size.width)

    def on_click(self, event: events.Click) -> None:
        if self._scene and self._scene.timeline and event.x >= _MARGIN:
            layout = _layout(self._scene, self.size.width)
            for start in layout.starts[(event.x - _MARGIN) // layout.width :][:1]:
                if start is not None and start in self._scene.timeline:
                    self.post_message(self.Clicked(Stretch(start, self._scene.step)))


def _told_of(scene: Scene) -> float:
    stretch = scene.scope.stretch or (scene.story and scene.story.stretch)
    return stretch.start if stretch else 0


def _layout(scene: Scene, width: int) -> _Layout:
    """Empty stretches give way first. If that is not enough, the view moves with the stretch that is told of."""
    room, step, used = max(1, width - _MARGIN - 2), scene.step.seconds, list(scene.timeline)
    all_fit = (used[-1] - used[0]) / step < room - 1
    starts: list[float | None] = [used[0]]
    for before, start in pairwise(used):
        empty = round((start - before) / step) - 1
        starts += [before + step * (each + 1) for each in range(empty)] if all_fit or empty < 2 else [None]
        starts.append(start)
    centre = starts.index(told) if (told := _told_of(scene)) in starts else len(starts)
    first = max(0, min(centre - room // 2, len(starts) - room))
    column = max(1, min(_WIDEST_COLUMN, room // len(starts)))
    return _Layout(starts[first : first + room], column, first > 0, first + room < len(starts))


def _drawn(scene: Scene, width: int, height: int) -> list[Text]:
    layout, timeline = _layout(scene, width), scene.timeline
    priced = any(turns.tally.cost for turns in timeline.values())
    spent = {start: size_of(turns, priced) for start, turns in timeline.items()}
    lost = {start: turns.tally.lost_usd if priced else turns.tally.lost_tokens for start, turns in timeline.items()}
    show = dollars if priced else tokens
    lost_rows = 2 if height >= _TALL else 1
    chosen = scene.scope.stretch.start if scene.scope.stretch else None

    def chart(name: str, amounts: dict[float, float], rows: int, style: str) -> list[Text]:
        values = [0 if start is None else amounts.get(start, 0) for start in layout.starts]
        styles = [style if chosen in (None, start) else "muted" for start in layout.starts]
        margin = line((f" {name:<5}{show(max(values)):>{_MARGIN - 7}} ", "muted"))
        bars = _bars(values, styles, layout.width, rows)
        return [(Text(" " * _MARGIN) if row else margin) + bar for row, bar in enumerate(bars)]

    spending = chart("spent" if priced else "sent", spent, max(1, height - 1 - lost_rows), "read")
    for index, start in enumerate(layout.starts):
        if start is None:
            at = _MARGIN + index * layout.width
            spending[-1] = spending[-1][:at] + line(("·", "muted")) + spending[-1][at + 1 :]
    return [*spending, *chart("lost", lost, lost_rows, "write"), _axis(scene, layout, width)]


def _bars(values: Sequence[float], styles: Sequence[str], width: int, height: int) -> list[Text]:
    highest, solid = max(values) or 1, max(1, width - 1)
    rows = []
    for row in range(height):
        cells = (column_cell(value / highest, row, height) * solid for value in values)
        rows.append(Text.assemble(*((cell.ljust(width), style) for cell, style in zip(cells, styles, strict=True))))
    return rows


def _axis(scene: Scene, layout: _Layout, width: int) -> Text:
    cells = [_BLANK] * (width + _MARGIN)
    cells[_MARGIN - 2] = ("‹" if layout.has_earlier else " ", "accent")
    told = _told_of(scene)
    columns = {start: _MARGIN + index * layout.width for index, start in enumerate(layout.starts)}
    apart = 1 if layout.width == _WIDEST_COLUMN else 2  # where every column has a label, they read as a row
    shown = sorted(start for start in columns if start is not None)
    new_days = {start for before, start in pairwise(shown) if _day(before) != _day(start)}
    new_days |= set(shown if scene.step.seconds == DAY else ())
    for start in sorted(shown, key=lambda start: (start != told, start not in new_days, start)):
        label, at = _day(start) if start in new_days else _time(start), columns[start]
        if start == told:
            mark = "▲" if scene.scope.stretch else "△"
            label, at = (mark + label, at) if at + len(label) < width else (label + mark, at - len(label))
        around = cells[max(_MARGIN, at - apart) : at + len(label) + apart]
        if at + len(label) <= width and all(cell is _BLANK for cell in around):
            style = "accent" if start == told else "muted"
            cells[at : at + len(label)] = [(cell, style) for cell in label]
    if layout.has_later:
        cells[width - 1] = ("›", "accent")
    return Text.assemble(*cells[:width])


def _day(start: float) -> str:
    return local_time(start, "%b %d")


def _time(start: float) -> str:
    return local_time(start, "%H:%M")
