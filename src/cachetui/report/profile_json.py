"""The profile for programs. Naming a row rereads the log, so only the costliest files and commands are named."""

from collections.abc import Iterator
from heapq import nlargest

import orjson

from cachetui.analysis.profile import Row
from cachetui.analysis.profile.rows import PIECE, TARGET, TURN, Others
from cachetui.credentials import mask_credentials
from cachetui.display import encodable

_MOST_TARGETS = 200
_SINGLES = (PIECE, TURN)  # levels that are not listed: their names would quote prompts


def profile_json(root: Row) -> bytes:
    named = set(nlargest(_MOST_TARGETS, _targets(root), key=lambda row: row.weight))
    rows = [
        {
            "path": [encodable(mask_credentials(name)) for name in path],
            "tokens": round(row.tokens),
            "cost_usd": row.cost,
            "billed_tokens": round(row.billed),
            "pieces": row.pieces,
            "carried_turns": round(row.carried, 1),
            "estimated": row.estimated,
        }
        for layer in root.branches
        for path, row in _leaves(layer, [layer.name], named)
    ]
    return orjson.dumps({"version": 1, "rows": rows}, option=orjson.OPT_APPEND_NEWLINE)


def _targets(row: Row) -> Iterator[Row]:
    for child in _children(row):
        yield from [child] if child.level is TARGET else _targets(child)


def _leaves(row: Row, path: list[str], named: set[Row]) -> Iterator[tuple[list[str], Row]]:
    listed: list[Row] = []
    rest: list[Row] = []
    for child in _children(row):
        (listed if child in named or child.level not in (TARGET, *_SINGLES) else rest).append(child)
    for child in listed:
        yield from _leaves(child, [*path, child.name], named)
    if not listed:
        yield path, row
    elif rest:
        yield [*path, "others"], Others(rest)


def _children(row: Row) -> list[Row]:
    return [] if all(level in _SINGLES for level in row.levels_below) else row.branches
