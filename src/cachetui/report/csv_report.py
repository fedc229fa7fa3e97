"""The report for a spreadsheet: one row a turn, or one a group."""

import csv
from collections.abc import Iterable, Iterator
from datetime import datetime

from msgspec.structs import asdict

from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.keys import Key
from cachetui.display import safe
from cachetui.report import results
from cachetui.report.json_report import groups_of, turns_of

Row = dict[str, object]

_OF_A_TURN = (
    *("started_at", "file", "line", "id", "conversation", "project", "client", "model"),
    *("read", "write", "uncached", "output", "cost_usd", "new_tokens", "lost_tokens", "excused_tokens", "lost_usd"),
    *("cause", "pattern", "confidence", "path", "byte"),
)
_FORMULA = tuple("=+-@＝＋－＠")


def csv_report(findings: Findings, by: str | None) -> Iterator[bytes]:
    if by:
        return _table(results.Group.__struct_fields__, [asdict(group) for group in groups_of(findings, by)])
    project = Key("project", findings.library)
    rows = (
        _flat(result) | {"project": project(turn), "client": turn.call.client}
        for turn, result in zip(findings.billed, turns_of(findings), strict=True)
    )
    digests = dict.fromkeys(turn.call.tags for turn in findings.billed)
    tags = dict.fromkeys(f"tags.{name}" for digest in digests for name in findings.library.tags(digest))
    return _table((*_OF_A_TURN, *tags), rows)


def _flat(turn: results.Turn) -> Row:
    divergence = asdict(turn.divergence) if turn.divergence else {}
    tags = {f"tags.{name}": value for name, value in turn.tags.items()}
    return asdict(turn) | divergence | tags | {"excused_tokens": sum(turn.excused.values())}


class _Lines:
    """A file that hands back what it is given, which `writerow` passes on."""

    write = staticmethod(str.encode)


def _table(columns: tuple[str, ...], rows: Iterable[Row]) -> Iterator[bytes]:
    # Text is always quoted, or a spreadsheet that splits at semicolons would find a new cell inside it.
    writer = csv.writer(_Lines(), quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    yield writer.writerow(map(_cell, columns))
    for row in rows:
        yield writer.writerow([_cell(row.get(column)) for column in columns])


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds")
    if not isinstance(value, str):
        return value
    text = safe(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA) else text
