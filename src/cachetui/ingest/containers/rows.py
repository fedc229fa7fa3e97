"""CSV with a header. Each row becomes an object of strings."""

import csv
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO

import msgspec

from cachetui.errors import UnreadableError
from cachetui.ingest.files import MAX_LINE

_DELIMITERS = ",;\t"  # a spreadsheet saves with the one of its locale
_HEADER = re.compile(rb'(sep=.\s+)?( *+"?(?:[@A-Za-z_][\w ./()-]*+)?"?[,;\t])+ *"?[@A-Za-z_][^{\r\n]*[\r\n]')


def may_be_a_table(head: bytes) -> bool:
    return bool(_HEADER.match(head))


def records(stream: BinaryIO, warn: Callable[[int, str], None]) -> Iterator[tuple[int, bytes]]:
    csv.field_size_limit(MAX_LINE)  # a cell can hold a whole prompt
    pieces = iter(partial(stream.readline, MAX_LINE), b"")
    lines = (data.decode(errors="replace") for piece in pieces for data in piece.splitlines(keepends=True))
    header, first = next(lines, "").removeprefix("\ufeff"), 1
    if header.startswith("sep="):  # Excel's
        header, first = next(lines, ""), 2
    table = csv.reader(chain([header], lines), delimiter=max(_DELIMITERS, key=header.count), skipinitialspace=True)
    line = first + 1
    try:
        names = [name.strip() for name in next(table, [])]
        for cells in table:
            if len(cells) == len(names) and any(cells):
                yield line, msgspec.json.encode(dict(zip(names, cells, strict=True)))
            elif any(map(str.strip, cells)):
                warn(line, f"has {len(cells)} cells, where the header has {len(names)}")
            line = first + table.line_num
    except csv.Error as error:
        raise UnreadableError(f"is not valid CSV from line {line} on") from error
