"""The keys that choose what the screen is about: a stretch of time, an order, a grouping and a filter."""

import shlex
from asyncio import to_thread
from dataclasses import replace

from textual.widgets import Input

from cachetui.analysis.summary.keys import BUILT_IN, tag_names
from cachetui.analysis.summary.timeline import MINUTE
from cachetui.display import safe
from cachetui.explain.stretches import Stretch
from cachetui.filters import parse_filter
from cachetui.ui.panes import Panes
from cachetui.ui.scene import ORDERS, groupings
from cachetui.ui.timeline import Timeline


class Scoping(Panes):
    def _say(self, message: str) -> None:
        self.app.clear_notifications()
        self.notify(safe(message), timeout=3, markup=False)

    async def _to_stretch(self, starts: list[float], otherwise: str) -> None:
        if not (self.scene and self.scene.timeline):
            self._say("These turns have no times.")
        elif not starts:
            self._say(otherwise)
        else:
            self._set_following(False)
            scope = self.scope._replace(stretch=Stretch(starts[0], self.scene.step))
            self._timeline.show(replace(self.scene, scope=scope))  # at once: adding a long stretch up takes a while
            await self.rescope(scope)

    def _beyond_the_stretch(self, starts: list[float]) -> list[float]:
        chosen = self.scope.stretch
        return starts[starts.index(chosen.start) + 1 :] if chosen and chosen.start in starts else starts

    async def action_next_stretch(self, direction: int) -> None:
        starts = list(self.scene.timeline if self.scene else ())[::direction]
        await self._to_stretch(self._beyond_the_stretch(starts), f"Nothing {'later' if direction > 0 else 'earlier'}.")

    async def action_costliest_stretch(self) -> None:
        timeline = self.scene.timeline if self.scene else {}
        ranked = sorted(timeline, key=lambda start: timeline[start].tally.spend, reverse=True)
        await self._to_stretch(self._beyond_the_stretch(ranked) or ranked, "")

    def on_timeline_clicked(self, clicked: Timeline.Clicked) -> None:
        self.app.call_later(self._to_stretch, [clicked.stretch.start], "")

    async def action_zoom_in(self) -> None:
        stretch = self.scope.stretch or (self.scene.story.stretch if self.scene and self.scene.story else None)
        if stretch and stretch.step.seconds > MINUTE:
            await self.rescope(self.scope._replace(zoom=(*self.scope.zoom, stretch), stretch=None))
        else:
            self._say("The timeline has nothing finer to show.")

    async def action_zoom_out(self) -> None:
        zoom = self.scope.zoom
        await self.rescope(self.scope._replace(zoom=zoom[:-1], stretch=zoom[-1] if zoom else None))

    async def action_order(self) -> None:
        orders = list(ORDERS)
        await self.rescope(self.scope._replace(order=orders[(orders.index(self.scope.order) + 1) % len(orders)]))

    async def action_group(self, name: str | None = None) -> None:
        if name is None and self.scene:
            names = ["", *await to_thread(groupings, self.scene.period), ""]
            name = names[names.index(self.scope.grouping) + 1] if self.scope.grouping in names else ""
        if name == self.scope.grouping == "":
            self._say("These turns all have the same project, model and tags.")
        elif name is not None:
            self.conversations.place_cursor(0)
            self.set_focus(self.conversations)
            await self.rescope(self.scope._replace(grouping=name))

    async def _enter_group(self, value: str) -> None:
        wanted, name = self.scope.filter, self.scope.grouping
        where = (*(each for each in wanted.where if each[0] != name), (name, value))
        self.conversations.place_cursor(0)
        await self.rescope(self.scope._replace(filter=wanted._replace(where=where), grouping=""))

    async def action_filter(self) -> None:
        box, words = self._filter_box, self.scope.filter.words
        box.value = f"{safe(shlex.join(words))} " if words else ""
        box.display = True
        box.cursor_position = len(box.value)
        self.set_focus(box)
        if self.scene:
            findings = self.scene.update.findings
            names = ["since", "until", *await to_thread(tag_names, findings.billed, findings.library), *BUILT_IN]
            box.placeholder = safe(f"KEY=VALUE, with any of: {', '.join(names)}")

    async def _set_filter(self, box: Input) -> None:
        try:
            wanted = parse_filter(shlex.split(box.value))
        except ValueError as error:
            self._say(f"Not a filter: {error}.")
        else:
            self.set_focus(self.turns)
            await self.rescope(self.scope._replace(filter=wanted, zoom=(), stretch=None))
