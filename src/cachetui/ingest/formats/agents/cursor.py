"""The usage export of Cursor's dashboard. A row is the sum of all the calls that one prompt led to."""

import re
from collections import Counter
from collections.abc import Callable
from datetime import UTC
from typing import BinaryIO

import msgspec
from msgspec import Struct

from cachetui.errors import LeftOut, UnreadableError
from cachetui.ingest import gaps
from cachetui.ingest.exchange import Exchange, Json, Lineage
from cachetui.ingest.formats.agents.billing import Bill, Count
from cachetui.ingest.formats.reader import Label, Reader

_GAP = gaps.Gap(gaps.Part.REQUEST, "each row of Cursor's export sums many calls, so it cannot show a break")
_COLUMNS = {
    "date": "date",
    "model": "model",
    "read": "cache read",
    "write": "input (w/ cache write)",  # the write alone
    "uncached": "input (w/o cache write)",
    "output": "output tokens",
}
_DOLLARS = re.compile(r"\$?(\d+(\.\d+)?)")
_GROUPING = re.compile(r"\s|[,.'](?=\d{3}\b)")
_NOT_CHARGED = re.compile(r"not? charge", re.IGNORECASE)
_EFFORT = re.compile(r"-(thinking|minimal|low|medium|x?high)\b")  # no part of the name that a price is listed under


class _Row(Struct, gc=False, rename=_COLUMNS):
    date: str
    model: str
    read: str
    write: str
    uncached: str
    output: str
    kind: str = ""
    cost: str = ""

    @property
    def charged(self) -> float | None:
        """None where a plan covers it, which leaves it at the list price."""
        if _NOT_CHARGED.search(self.kind):
            return 0
        return float(dollars[1]) if (dollars := _DOLLARS.fullmatch(self.cost.strip())) else None


_CELLS = msgspec.json.Decoder(dict[str, str])


class CursorUsage(Reader):
    independent_lines = False
    syntaxes = ("csv",)
    zone = UTC

    def __init__(self, path: str, warn: Callable[[int, str], None]) -> None:
        super().__init__(path, warn)
        self._seen: Counter[str] = Counter()

    @staticmethod
    def recognises(record: Json) -> bool:
        return _by_column(record).keys() >= set(_COLUMNS.values())

    def feed(self, data: bytes, line: int, offset: int) -> Exchange | None:
        row = msgspec.convert(_by_column(_CELLS.decode(data)), _Row)
        bill = Bill(_count(row.read), _count(row.write), _count(row.uncached), _count(row.output))
        if not any(bill):
            return self.leave_out(line, LeftOut.NO_TOKENS)
        if not row.model.strip():
            raise UnreadableError("names no model, like a row of totals, and is not counted")
        exchange = Exchange(line, offset, len(data), None, bill.as_response(_EFFORT.sub("", row.model)))
        exchange.response["usage"]["cost"] = row.charged
        exchange.started, exchange.gap, exchange.summed = self.time(row.date, line), _GAP, True
        # Exports of overlapping periods share rows, and a spreadsheet rounds times until two rows can be alike.
        key = f"cursor:{exchange.started}:{bill.read}:{bill.write}:{bill.uncached}:{bill.output}"
        self._seen[key] += 1
        exchange.lineage = Lineage("cursor", f"{key}:{self._seen[key]}", "cursor")
        return exchange

    @staticmethod
    def label(stream: BinaryIO) -> Label:
        return Label("Cursor's usage export")


def _by_column(cells: dict[str, str]) -> dict[str, str]:
    return {name.strip().lower(): cell for name, cell in cells.items()}


def _count(cell: str) -> int:
    digits = _GROUPING.sub("", cell)
    count: int = 0 if digits in ("", "-") else msgspec.convert(digits, Count, strict=False)
    return count
