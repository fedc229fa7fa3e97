"""The application: themes, the command palette, the clock, and the thread that reads the logs."""

import asyncio
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, ClassVar

from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.screen import Screen

from cachetui import debug
from cachetui.analysis.summary.keys import BUILT_IN, tag_names
from cachetui.analysis.summary.narrowing import narrowed
from cachetui.display import safe
from cachetui.engine.live import Live, Update
from cachetui.engine.metrics import MetricsWatcher
from cachetui.errors import UsageError
from cachetui.filters import NO_FILTER, Filter
from cachetui.report.styled import line
from cachetui.ui import themes
from cachetui.ui.alerts import Alerts
from cachetui.ui.keys import SCREEN_KEYS
from cachetui.ui.main_screen import MainScreen
from cachetui.ui.scene import Scene, scene_of


class CacheTUI(App[None]):
    TITLE = "cachetui"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True)]

    class Updated(Message):
        pass

    def __init__(
        self,
        live: Live,
        source: str,
        wanted: Filter = NO_FILTER,
        *,
        theme: str | None = None,
        alert: bool = False,
        metrics: MetricsWatcher | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._colourless = bool(os.environ.get("NO_COLOR"))
        super().__init__(ansi_color=self._colourless or None)
        self.main = MainScreen(source, clock if live.follows else None, wanted)
        self._live, self._clock, self._wants_alerts = live, clock, alert
        self._metrics = metrics
        self._alerts: Alerts | None = None
        self._newest: Scene | None = None
        self._themes, self._broken_themes = themes.load_themes()
        if theme and theme not in self._themes:
            raise UsageError(
                self._broken_themes.get(theme) or f"no theme {theme!r}; there are {', '.join(self._themes)}"
            )
        for name, colours in self._themes.items():
            self.register_theme(colours.for_textual(name))
        name = theme or themes.remembered()
        self.use_theme(name if name in self._themes else themes.DEFAULT, remember=bool(theme))

    def get_default_screen(self) -> Screen[Any]:
        return self.main

    def use_theme(self, name: str, *, remember: bool = True) -> None:
        self.theme = "ansi-dark" if self._colourless else name
        self.painter = themes.Painter(None if self._colourless else self._themes[name])
        if remember:
            themes.remember(name)
        if self.is_running:
            self.main.repaint()

    def on_mount(self) -> None:
        for complaint in self._broken_themes.values():
            self.notify(safe(complaint), severity="warning", markup=False)
        if sys.platform != "win32" and not self.is_headless:
            for number in (signal.SIGTERM, signal.SIGHUP):  # leave the terminal as it was found
                asyncio.get_running_loop().add_signal_handler(number, self.exit)
        if self._live.follows or self._metrics:
            self.set_interval(1, self.tick)
            self.tick()
        threading.Thread(target=self._read_logs, daemon=True).start()

    def on_unmount(self) -> None:
        self._live.stop()

    def _read_logs(self) -> None:
        def publish(update: Update) -> None:
            self._newest = scene_of(update, self.main.scope, self.main.now())  # a burst of updates is drawn once
            self.post_message(self.Updated())

        try:
            self._live.run(publish)
        except Exception as error:  # a dead reader must not leave a screen that looks alive
            self.call_later(self._handle_exception, error)

    def _handle_exception(self, error: Exception) -> None:
        """Textual would print every local variable, and so the text of prompts."""
        debug.note_error(error)
        if self.is_headless:
            super()._handle_exception(error)
        else:
            is_the_users = isinstance(error, UsageError)
            self.exit(None, 2, line(f"cachetui: {error}" if is_the_users else debug.about_a_bug(error)))

    async def on_cache_tui_updated(self) -> None:
        scene = self._newest
        if scene and not (self.main.scene and self.main.scene.update is scene.update):
            await self.main.show(scene)
            if self._wants_alerts and scene.update.progress is None:
                self._alerts = self._alerts or Alerts(scene.update.findings)
                self._ring()

    def tick(self) -> None:
        self.main.tick(self._metrics.latest if self._metrics else None)
        self._ring()

    def _ring(self) -> None:
        if self._alerts and (scene := self.main.scene):
            for alert in self._alerts.due(narrowed(scene.update.findings, scene.scope.filter), self._clock()):
                self.bell()
                self.notify(safe(alert), severity="warning", timeout=10, markup=False)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for name in self._themes:
            yield SystemCommand(f"Theme: {_plain(name)}", "", partial(self.use_theme, name))
        for binding in SCREEN_KEYS:
            title = binding.tooltip[0].upper() + binding.tooltip[1:]
            yield SystemCommand(title, "", partial(self.main.run_action, binding.action))
        if scene := self.main.scene:
            for name in (*tag_names(scene.period.billed, scene.period.library), *BUILT_IN):
                yield SystemCommand(f"Group by {_plain(name)}", "", partial(self.main.action_group, name))


def _plain(name: str) -> str:
    """The palette takes its titles for markup."""
    return safe(name).replace("[", "(")
