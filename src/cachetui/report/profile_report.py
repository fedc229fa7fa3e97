"""The profile as text and as JSON. Naming a row rereads the log, so both fold their long tails."""

from collections.abc import Iterator
from heapq import nlargest

import orjson
from rich.text import Text

from cachetui.analysis.profile import Row
from cachetui.analysis.profile.rows import KIND, LAYER, PIECE, TARGET, Others
from cachetui.display import encodable
from cachetui.explain.profile import amount_of, remark_on
from cachetui.report.styled import line

_MOST_TARGETS = 200  # files and commands that the JSON names
_UNFOLDED = 0.04  # of the whole: a row this costly has its children listed
_LISTED = 0.002  # likewise, for a row below a kind to be listed
_MOST_LISTED = 5  # below one row
_EIGHTHS = " ▏▎▍▌▋▊▉"


def profile_json(root: Row) -> bytes:
    named = set(nlargest(_MOST_TARGETS, _targets(root), key=lambda row: row.weight))
    rows = [
        {
            "path": [encodable(name) for name in path],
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
    for child in row.branches if row.levels_below != (PIECE,) else ():
        yield from [child] if child.level is TARGET else _targets(child)


def _leaves(row: Row, path: list[str], named: set[Row]) -> Iterator[tuple[list[str], Row]]:
    """Single texts are not listed: their names would quote them."""
    listed: list[Row] = []
    rest: list[Row] = []
    for child in row.branches if row.levels_below != (PIECE,) else ():
        (listed if child in named or child.level not in (TARGET, PIECE) else rest).append(child)
    for child in listed:
        yield from _leaves(child, [*path, child.name], named)
    if not listed:
        yield path, row
    elif rest:
        yield [*path, "others"], Others(rest)


def profile_text(root: Row, width: int) -> list[Text]:
    if not root.weight:
        return [line("No turn has a bill.")]
    rows = [(0, root, True), *(each for layer in root.branches for each in _unfolded(layer, 0, root.weight))]
    amounts = max(len(amount_of(row)) for _, row, _ in rows)
    bars, names = width // 8, max(24, width // 3)
    lines = []
    for depth, row, is_open in rows:
        fold = "  " if row is root or not row.levels_below else "▾ " if is_open else "▸ " if row.branches else "  "
        name = line("  " * depth + fold, (row.name, "strong" if row.level in (None, LAYER) else ""))
        name.truncate(names, overflow="ellipsis", pad=True)
        figures = line(f"{amount_of(row):>{amounts}}  ", (_bar(row.weight / root.weight, bars), "good"), " ")
        lines.append(Text.assemble(figures, name, "  "))
        lines[-1].append(line((_fitted(remark_on(row), width - lines[-1].cell_len), "muted")))
        lines[-1].truncate(width, overflow="ellipsis")
    notes = []
    if not root.whole.is_priced:
        notes.append("Nothing here has a price, so rows are in tokens billed.")
    if any(row.estimated for _, row, _ in rows):
        notes.append("~ The log has no requests here, so each bill's growth is shared among what arrived.")
    return [*lines, *([line("")] if notes else []), *(line((note, "muted")) for note in notes)]


def _unfolded(row: Row, depth: int, whole: float) -> Iterator[tuple[int, Row, bool]]:
    """With the depth of each row, and whether its children follow."""
    children = row.branches if row.level is LAYER or row.weight >= _UNFOLDED * whole else []
    if children and children[0].level is not KIND:
        listed = [child for child in children[:_MOST_LISTED] if child.weight >= _LISTED * whole]
        rest = children[len(listed) :]
        children = [*listed, *([Others(rest)] if rest[1:] else rest)] if listed else []
    yield depth, row, bool(children)
    for child in children:
        yield from [(depth + 1, child, False)] if isinstance(child, Others) else _unfolded(child, depth + 1, whole)


def _bar(share: float, width: int) -> str:
    cells, eighths = divmod(round(max(0, share) * width * 8), 8)
    return ("█" * cells + _EIGHTHS[eighths])[:width].ljust(width)


def _fitted(remark: str, width: int) -> str:
    while len(remark) > width and " · " in remark:
        remark = remark.rpartition(" · ")[0]
    return remark
