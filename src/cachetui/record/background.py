"""Recording proxies on a thread of their own, for a program that records itself."""

import asyncio
import threading
from collections.abc import Coroutine
from contextlib import AsyncExitStack
from typing import TypeVar

from yarl import URL

from cachetui.record.log import CallLog
from cachetui.record.proxy import proxy

T = TypeVar("T")


class BackgroundProxies:
    def __init__(self, log: CallLog) -> None:
        self._log = log
        self._origins: dict[URL, URL] = {}  # by upstream
        self._running = AsyncExitStack()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="cachetui", daemon=True)
        self._thread.start()

    def stand_in_for(self, upstream: URL) -> str:
        """The base URL to call in place of that one."""
        if upstream.origin() in self._origins.values():
            return str(upstream)  # or each call would be logged twice
        if upstream not in self._origins:
            self._origins[upstream] = self._start(upstream, port=0)
        return f"{self._origins[upstream]}{upstream.raw_path_qs}".rstrip("/")

    def flush(self) -> None:
        """A client has its answer just before the call is logged. A proxy that stops logs all that it holds."""
        self._wait_for(self._running.aclose())
        for upstream, origin in self._origins.items():
            self._start(upstream, origin.port or 0)

    def close(self) -> None:
        self._wait_for(self._running.aclose())
        self._wait_for(self._loop.shutdown_default_executor())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _start(self, upstream: URL, port: int) -> URL:
        return self._wait_for(self._running.enter_async_context(proxy(upstream, self._log, port)))

    def _wait_for(self, work: Coroutine[object, object, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()
