"""What is kept between rereads, of the files in which one cannot simply seek to a call."""

from contextlib import ExitStack
from dataclasses import dataclass, field

from cachetools import LRUCache
from msgspec import Raw

from cachetui.errors import UnreadableError
from cachetui.ingest.compression import Seekable
from cachetui.ingest.exchange import Exchange
from cachetui.ingest.files import open_log, reason
from cachetui.ingest.scanner import Scanner

_FILES_KEPT = 6
_BYTES_KEPT = 2**29

Exchanges = dict[tuple[int, int], Exchange]  # by line and part


@dataclass
class Whole:
    size: int = 0
    exchanges: Exchanges = field(default_factory=dict)
    records: dict[int, bytes | Raw] = field(default_factory=dict)  # by line
    scanner: Scanner[Exchange] | None = None  # of a file that has been seen to grow
    skimmer: Scanner[Exchange] | None = None  # whose reader recalls its calls


class WholeFiles:
    """Keeps the last few, and with more room those that were wanted again after they had been dropped."""

    def __init__(self) -> None:
        self._latest = LRUCache[int, Whole](_FILES_KEPT)
        self._returning = LRUCache[int, Whole](_BYTES_KEPT, lambda kept: min(kept.size, _BYTES_KEPT // _FILES_KEPT))
        self._seen: set[int] = set()

    def get(self, number: int) -> Whole:
        return self._latest.get(number) or self._returning.get(number) or Whole()

    def keep(self, number: int, whole: Whole) -> None:
        returns = number in self._seen and number not in self._latest
        (self._returning if returns else self._latest)[number] = whole
        self._seen.add(number)

    def forget(self, number: int) -> None:
        self._latest.pop(number, None)
        self._returning.pop(number, None)
        self._seen.discard(number)


class Unpacking:
    def __init__(self, path: str) -> None:
        self._open = ExitStack()
        self._content = self._open.enter_context(Seekable(self._open.enter_context(open_log(path))))

    def __del__(self) -> None:
        self._open.close()

    def read(self, offset: int, length: int) -> bytes:
        try:
            self._content.seek(offset)
            return self._content.read(length)
        except OSError as error:
            raise UnreadableError(reason(error)) from error
