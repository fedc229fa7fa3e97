"""The loop behind the UI: loads, follows, and hands over findings as they change."""

import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from cachetui.analysis.summary.findings import Findings
from cachetui.engine.follower import Follower
from cachetui.engine.session import Session

_FIRST_PAINT = 0.06  # seconds for which the screen has the interpreter to itself
_REST = 4  # times as long as the last round of a chore took, before it is done again


class Update(NamedTuple):
    findings: Findings
    progress: float | None  # None once everything is loaded


class Live:
    def __init__(self, roots: list[str], session: Session, *, follow: bool, workers: int = 1) -> None:
        self.follows = follow
        self._session = session
        if follow:
            session.prepare_to_follow()
        self._follower = Follower(roots, session, follow=follow, workers=workers)
        self._stopped = threading.Event()
        self._settling: Iterator[None] | None = None
        self._settle_after = self._settle_time = 0.0

    def run(self, publish: Callable[[Update], None]) -> None:
        """Until `stop`, on a thread of its own."""
        try:
            for update in self.load(first_paint=_FIRST_PAINT):
                if self._stopped.is_set():
                    return
                publish(update)
            tail = self._follower.tail
            if tail:
                tail.watch()
            while tail and not self._stopped.is_set():
                if news := self.step():
                    publish(news)
                if not self._settling:
                    tail.wait()
        except Exception:
            if not self._stopped.is_set():  # stopping pulls the workers out from under a load
                raise
        finally:
            self._follower.close()

    def stop(self) -> None:
        self._stopped.set()
        self._follower.loader.close()

    def load(self, first_paint: float = 0) -> Iterator[Update]:
        loader, prices, due = self._follower.loader, self._session.prices, 0.0
        prices.hurried = True  # the first bars do not wait for the price tables
        for _ in self._follower.load():
            if time.monotonic() >= due:
                self._session.advance()
                started = time.monotonic()
                update = self._update(min(0.99, loader.done / (loader.total or 1)))
                if update.findings.turns:
                    due = time.monotonic() + max(0.1, _REST * (time.monotonic() - started))
                yield update
                if prices.hurried and update.findings.turns:
                    self._stopped.wait(first_paint)
                    self._session.price_all()
        prices.hurried = False
        self._session.advance()
        if self._session.unsettled:
            yield self._update(0.99)
            for _ in self._session.settle():
                if self._stopped.is_set():
                    return
        yield self._update(None)
        self._session.save()

    def step(self, *, thorough: bool = False) -> Update | None:
        """One look at the files. A `thorough` one looks everywhere, and leaves no verdict provisional."""
        if changed := self._follower.poll(everywhere=thorough):
            self._session.advance()
        changed |= self._settle_some(thorough)
        while thorough and (self._settling or self._session.unsettled):
            changed |= self._settle_some(thorough)
        return self._update(None) if changed else None

    def _settle_some(self, urgently: bool) -> bool:
        started = time.monotonic()
        if self._session.unsettled and not self._settling and (urgently or started >= self._settle_after):
            self._settling, self._settle_time = self._session.settle(), 0
        if self._settling is None:
            return False
        # Two steps, so that a short log is settled before anything provisional is shown.
        finished = any(next(self._settling, True) for _ in range(2))
        self._settle_time += time.monotonic() - started
        if finished:
            self._settling, self._settle_after = None, time.monotonic() + _REST * self._settle_time
        return finished

    def _update(self, progress: float | None) -> Update:
        return Update(self._session.findings(), progress)
