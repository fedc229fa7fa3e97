"""CSV with a header. Each row becomes an object of strings."""

import csv
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO

import msgspec

from cachetui.errors import UnreadableError
from cachetui.ingest.files import MAX_LINE

_DELIMITERS = ",;\t"  # a spreadsheet saves with the one of its locale


def records(stream: BinaryIO, warn: Callable[[int, str], None]) -> Iterator[tuple[int, bytes]]:
    csv.field_size_limit(MAX_LINE)  # a cell can hold a whole prompt
    lines = (data.decode(errors="replace") for data in iter(partial(stream.readline, MAX_LINE), b""))
    header = next(lines, "").removeprefix("\ufeff")
    table, line = csv.reader(chain([header], lines), delimiter=max(_DELIMITERS, key=header.count)), 2
    try:
        names = next(table)
        for cells in table:
            if len(cells) == len(names):
                yield line, msgspec.json.encode(dict(zip(names, cells, strict=True)))
            elif any(cells):
                warn(line, f"has {len(cells)} cells, where the header has {len(names)}")
            line = table.line_num + 1
    except csv.Error as error:
        raise UnreadableError(f"is not valid CSV from line {line} on") from error
