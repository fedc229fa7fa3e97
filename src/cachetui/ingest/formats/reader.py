"""What every log format provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from datetime import tzinfo
from typing import BinaryIO, ClassVar, NamedTuple

from cachetui.errors import MALFORMED, LeftOut
from cachetui.ingest.exchange import Exchange, Json
from cachetui.ingest.times import epoch


class Label(NamedTuple):
    title: str = ""
    project: str = ""


class Reader(ABC):
    independent_lines: ClassVar[bool] = True  # each record makes sense without those before it
    self_contained: ClassVar[bool] = True  # the result depends on no other file
    zone: ClassVar[tzinfo | None] = None  # of a time that names none, where the format defines it

    def __init__(self, path: str, warn: Callable[[int, str], None]) -> None:
        self.path = path
        self.warn = warn

    @staticmethod
    @abstractmethod
    def recognises(record: Json) -> bool:
        """Whether a parsed record, always an object, is of this format."""

    @abstractmethod
    def feed(self, data: bytes, line: int, offset: int) -> Exchange | None:
        """Takes one record, and returns its call if the record completes one."""

    def flush(self) -> Iterable[Exchange]:
        """The calls still open at the end of a read. A later read may return them again, more complete."""
        return ()

    @staticmethod
    def label(stream: BinaryIO) -> Label:
        """The name that the log itself gives to its conversation."""
        return Label()

    def leave_out(self, line: int, why: LeftOut = LeftOut.NO_MODEL) -> Exchange | None:
        self.warn(line, why)
        return None

    def time(self, value: Json, line: int) -> float | None:
        try:
            return epoch(value, self.zone)
        except MALFORMED:
            self.warn(line, "its time is ambiguous or in no known form, and is ignored; use ISO 8601 or epoch time")
            return None
