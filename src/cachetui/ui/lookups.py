"""Text that has to be reread from a log. A row is drawn without it, and again once a thread has fetched it."""

from asyncio import to_thread
from collections.abc import Callable
from typing import Generic, TypeVar

from cachetools import LRUCache
from textual.widget import Widget

V = TypeVar("V")

_KEPT = 2000


class Lookups(Generic[V]):
    def __init__(self, widget: Widget, meanwhile: V, redraw: Callable[[], object]) -> None:
        self._widget, self._meanwhile, self._redraw = widget, meanwhile, redraw
        self._known: LRUCache[int, tuple[V, int]] = LRUCache(_KEPT)
        self._wanted: dict[int, tuple[Callable[[], V], int]] = {}
        self._fetching = False

    def get(self, key: int, fetch: Callable[[], V], version: int = 0) -> V:
        """An older version stands until the new one has been fetched."""
        value, known_version = self._known.get(key, (self._meanwhile, None))
        if known_version != version:
            self._wanted[key] = fetch, version
            if not self._fetching:
                self._fetching = True
                self._widget.run_worker(self._fetch_wanted())
        return value

    async def _fetch_wanted(self) -> None:
        wanted = list(self._wanted.items())
        self._known.update(await to_thread(lambda: {key: (fetch(), version) for key, (fetch, version) in wanted}))
        # Rows that were passed meanwhile are forgotten. Those still in view ask again when they are redrawn.
        self._wanted, self._fetching = {}, False
        self._redraw()
