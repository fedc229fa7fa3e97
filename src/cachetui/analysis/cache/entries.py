"""What a cache holds, and what a request can expect of it."""

from typing import NamedTuple

from msgspec import Struct

from cachetui.analysis.thresholds import ESTIMATE_ERROR


class Entry(Struct, frozen=True, gc=False):
    key: int
    tokens: int
    exact: bool
    weight: int
    lifetime: int
    written: float | None
    touched: float | None
    readable: float | None = None  # once its writer's response had begun
    shortened: bool = False  # its marker asked for an hour, and the bill shows five minutes
    kept_alive_by: int | None = None  # the key of a longer entry through it, whose reads count for it too

    def explains(self, read: int) -> bool:
        return read == self.tokens or (not self.exact and abs(read - self.tokens) < ESTIMATE_ERROR * self.tokens)


class IdleEntry(NamedTuple):
    tokens: int
    idle: float


class Forecast(Struct, frozen=True, gc=False):
    read: int = 0
    exact: bool = True
    idle: float | None = None  # of the entry that it would best have read
    lifetime: int | None = None  # and that entry's lifetime, if there is such an entry and it has one
    hit: Entry | None = None
    blocked: Entry | None = None  # a longer entry, expired or not yet readable
    idle_entries: tuple[IdleEntry, ...] = ()  # after a pause, longest first: what each lifetime would have kept


NOTHING = Forecast()  # where the log gives no ground for one
