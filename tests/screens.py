"""Runs the screen under Textual's pilot, on a clock that the test sets."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from cachetui.engine.live import Live
from cachetui.engine.session import Session
from cachetui.ui.app import CacheTUI

PATIENCE = 30  # seconds; only so that a failure ends


class Screen:
    def __init__(self, app, pilot):
        self.app, self.pilot, self.press = app, pilot, pilot.press

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def selected(self):
        return self.app.main.turns.selected.number

    @property
    def listed(self):
        return [turn.number for turn in self.app.main.turns.turns]

    def line_with(self, words):
        assert words in self.text
        return next(line for line in self.lines if words in line)

    async def until(self, condition):
        try:
            async with asyncio.timeout(PATIENCE):
                while not condition():
                    await self.pilot.pause()
        except TimeoutError:
            pytest.fail(f"the screen stayed at:\n{self.text}")

    async def at_rest(self):
        """The lines, once nothing more is being worked out."""
        before = None
        while before != self.lines or any(not worker.is_finished for worker in self.app.workers):
            before = self.lines
            await self.app.workers.wait_for_complete()
            await self.pilot.pause()
        return before

    async def shows(self, *phrases):
        await self.until(lambda: all(phrase in " ".join(self.text.split()) for phrase in phrases))


@asynccontextmanager
async def screen_of(path, *, clock=None, size=(120, 40), **options):
    """With a `clock`, a list that holds the time, the logs are followed."""
    live = Live([str(path)], Session(None), follow=clock is not None)
    app = CacheTUI(live, "logs", clock=lambda: clock[0], **options)
    async with app.run_test(size=size, notifications=True) as pilot:
        screen = Screen(app, pilot)
        await screen.until(lambda: app.main.scene and app.main.scene.update.progress is None)
        yield screen
