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

from cachetui.display import safe
from cachetui.engine.live import Live, Update
from cachetui.errors import UsageError
from cachetui.ui import themes
from cachetui.ui.alerts import Alerts
from cachetui.ui.keys import KEYS
from cachetui.ui.main_screen import MainScreen


class CacheTUI(App[None]):
    TITLE = "cachetui"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True)]

    class Updated(Message):
        pass

    def __init__(
        self,
        live: Live,
        source: str,
        *,
        theme: str | None = None,
        alert: bool = False,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._colourless = bool(os.environ.get("NO_COLOR"))
        super().__init__(ansi_color=self._colourless or None)
        self.main = MainScreen(source, clock if live.follows else None)
        self._live, self._clock, self._wants_alerts = live, clock, alert
        self._alerts: Alerts | None = None
        self._newest: Update | None = None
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
        if self._live.follows:
            self.set_interval(1, self.tick)
        threading.Thread(target=self._read_logs, daemon=True).start()

    def on_unmount(self) -> None:
        self._live.stop()

    def _read_logs(self) -> None:
        def publish(update: Update) -> None:
            self._newest = update  # a burst of updates is drawn once
            self.post_message(self.Updated())

        try:
            self._live.run(publish)
        except Exception as error:  # a dead reader must not leave a screen that looks alive
            self.call_later(self.exit, None, 2, f"cachetui: reading stopped: {safe(repr(error))}")

    def on_cache_tui_updated(self) -> None:
        update = self._newest
        if update and update is not self.main.update:
            self.main.show(update)
            if self._wants_alerts and update.progress is None:
                self._alerts = self._alerts or Alerts(update.findings)
                self._ring()

    def tick(self) -> None:
        self.main.tick()
        self._ring()

    def _ring(self) -> None:
        for alert in (
            self._alerts.due(self.main.update.findings, self._clock()) if self._alerts and self.main.update else ()
        ):
            self.bell()
            self.notify(safe(alert), severity="warning", timeout=10, markup=False)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for name in self._themes:
            yield SystemCommand(f"Theme: {safe(name).replace('[', '(')}", "", partial(self.use_theme, name))
        for binding in KEYS:
            if isinstance(binding, Binding):
                title = binding.description[0].upper() + binding.description[1:]
                yield SystemCommand(title, "", partial(self.main.run_action, binding.action))
