"""What every log format provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from datetime import tzinfo
from typing import TYPE_CHECKING, BinaryIO, ClassVar, NamedTuple

from cachetui.errors import MALFORMED, LeftOut
from cachetui.ingest.exchange import Exchange, Json
from cachetui.ingest.pieces import Part
from cachetui.ingest.times import epoch

if TYPE_CHECKING:
    from sqlite3 import Connection


class Label(NamedTuple):
    title: str = ""
    project: str = ""


class Share(NamedTuple):
    """One of the parts in which a database is read."""

    number: int
    of: int


WHOLE = Share(0, 1)
Seen = dict[str | int, str | None]  # what a reader has had of a database, which spares the next one reading it again


class Reader(ABC):
    independent_lines: ClassVar[bool] = True  # each record makes sense without those before it
    self_contained: ClassVar[bool] = True  # the result depends on no other file
    spans_suffice: ClassVar[bool] = False  # though lines lean on each other, a call's own lines give it again
    recalls: ClassVar[bool] = False  # it can give again any one call among the lines that it was fed
    shares_lines: ClassVar[bool] = False  # a line can hold many calls
    has_own_cache: ClassVar[bool] = False  # its calls have nothing to do with those of any other file
    zone: ClassVar[tzinfo | None] = None  # of a time that names none, where the format defines it
    syntaxes: ClassVar[tuple[str, ...]] = ("json",)  # or "csv", or "yaml"
    listed_under: ClassVar[str] = ""  # the key under which a document lists its records
    # Keys of which a document has one near its start. No other document is parsed.
    mentions: ClassVar[tuple[str, ...]] = ("messages", "contents", "input", "entries", "sessionId", "payload")

    def __init__(self, path: str, warn: Callable[[int, str], None]) -> None:
        self.path = path
        self.warn = warn
        self.wanted: int | None = None  # in a reread of a shared line, the only `part` that need be returned
        self.share = WHOLE
        self.seen: Seen = {}

    @staticmethod
    @abstractmethod
    def recognises(record: Json) -> bool:
        """Whether a parsed record, always an object, is of this format."""

    def begin(self, header: bytes) -> None:  # noqa: B027
        """Takes what a document holds beside the records that it lists."""

    @abstractmethod
    def feed(self, data: bytes, line: int, offset: int) -> Exchange | list[Exchange] | None:
        """Takes one record as JSON, and returns the calls that it completes. Those of one line differ in `part`."""

    def flush(self) -> Iterable[Exchange]:
        """The calls still open at the end of a read. A later read may return them again, more complete."""
        return ()

    def recall(self, line: int) -> Exchange | None:
        """For a reader that `recalls`: its calls are too large to make them all for the sake of one."""
        return None

    @staticmethod
    def label(stream: BinaryIO) -> Label:
        """The name that the log itself gives to its conversation."""
        return Label()

    @classmethod
    def project(cls, stream: BinaryIO) -> str:
        """That of its label, for a format in which it is found sooner."""
        return cls.label(stream).project

    @staticmethod
    def parts(record: bytes) -> list[Part]:
        """What one record puts into prompts, for a format that hands over `Exchange.pieces`."""
        return []

    def leave_out(self, line: int, why: LeftOut = LeftOut.NO_MODEL) -> Exchange | None:
        self.warn(line, why)
        return None

    def time(self, value: Json, line: int) -> float | None:
        try:
            return epoch(value, self.zone)
        except MALFORMED:
            self.warn(line, "its time is ambiguous or in no known form, and is ignored; use ISO 8601 or epoch time")
            return None


class DatabaseReader(Reader):
    independent_lines = False
    syntaxes = ()
    tables: ClassVar[frozenset[str]]  # by which it is recognised, and beyond which it cannot read

    @staticmethod
    def recognises(record: Json) -> bool:
        return False

    @abstractmethod
    def rows(self, database: "Connection", only: int | None = None) -> Iterable[tuple[int, bytes]]:
        """The records of its share that changed since it was last asked, or `only` those of the call at that line.

        Each has a lasting number, which stands for its line.
        """

    @staticmethod
    def label_in(database: "Connection", session: str) -> Label:
        return Label()
