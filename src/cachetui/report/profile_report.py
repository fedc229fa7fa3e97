"""The profile as text, with its costliest branches unfolded."""

from collections.abc import Iterator
from typing import NamedTuple

from rich.text import Text

from cachetui.analysis.profile import Row
from cachetui.analysis.profile.rows import KIND, LAYER, TARGET, TURN, Others
from cachetui.display import safe, tokens
from cachetui.explain.profile import amount_of, size_of, spent_on_idle_tools
from cachetui.report.profile_json import profile_json as profile_json
from cachetui.report.styled import line

_UNFOLDED = 0.04  # of the whole: a row this costly has its children listed
_LISTED = 0.002  # likewise, for a row below a kind to be listed
_MOST_LISTED = 5  # below one row
_HEADINGS = ("tokens", "pieces", "carried")
_FIGURE, _NOTE = 8, 14  # columns
_EIGHTHS = " ▏▎▍▌▋▊▉"


def profile_text(root: Row, width: int) -> list[Text]:
    if not root.weight:
        return [line("No turn has a bill.")]
    rows = [(0, root, False), *(each for layer in root.branches for each in _unfolded(layer, 0, root.weight))]
    columns = _Columns.within(width, max(len(amount_of(row)) for _, row, _ in rows))
    headings = columns.laid_out("cost" if root.whole.is_priced else "billed", "", line(""), _HEADINGS, "")
    headings.stylize("muted")
    lines = [headings]
    for depth, row, is_open in rows:
        fold = "▾ " if is_open else "▸ " if row is not root and _can_unfold(row) else "  "
        name = safe(row.name)
        name = _end_of(name, columns.name - 2 * depth - 2) if row.level is TARGET and " " not in name else name
        label = line("  " * depth + fold, (name, "strong" if row.level in (None, LAYER) else ""))
        bar = _bar(row.weight / root.weight, columns.bar)
        lines.append(columns.laid_out(amount_of(row), bar, label, _figures(row), _note(row)))
    return [*lines, line(""), *(line((note, "muted")) for note in _footnotes(root, [row for _, row, _ in rows]))]


class _Columns(NamedTuple):
    """Their widths. A narrow terminal loses the notes, and then the bars."""

    amount: int
    bar: int
    name: int
    note: int

    @classmethod
    def within(cls, width: int, amount: int) -> "_Columns":
        room = width - amount - 3 - len(_HEADINGS) * _FIGURE
        bar, note = (room // 6 if room >= 36 else 0), (_NOTE if room >= 70 else 0)
        return cls(amount, bar, max(12, room - bar - note), note)

    def laid_out(self, amount: str, bar: str, name: Text, figures: tuple[str, ...], note: str) -> Text:
        name.truncate(self.name, overflow="ellipsis", pad=True)
        return Text.assemble(
            line(f"{amount:>{self.amount}}  ", (bar.ljust(self.bar), "good"), " "),
            name,
            line(*(figure.rjust(_FIGURE) for figure in figures), (f"  {note}"[: self.note], "muted")),
        )


def _figures(row: Row) -> tuple[str, ...]:
    if row.level is None:
        return ()
    return size_of(row), f"{row.pieces:,}", f"{row.carried:,.0f}" if row.carried else ""


def _note(row: Row) -> str:
    if row.level and len(row.never_called) == row.pieces:
        return "never called"
    return f"turn {row.largest.turn.number:,}" if row.pieces == 1 else ""


def _footnotes(root: Row, shown: list[Row]) -> Iterator[str]:
    yield from (f"{idle}." for layer in root.branches if (idle := spent_on_idle_tools(layer)))
    if not root.whole.is_priced:
        yield "Nothing here has a price, so rows are ranked by the tokens billed for them."
    elif unpriced := sum(share.billed for share in root.shares if share.turn.cost is None):
        yield f"Turns with no price, and about {tokens(unpriced)} tokens, add nothing to these costs."
    yield "Tokens count each piece once. Carried is its turns in a prompt, on average."
    if any(row.estimated for row in shown):
        yield "~ Estimated from how each bill grew, since the log lacks the whole request."


def _can_unfold(row: Row) -> bool:
    return row.levels_below not in ((), (TURN,)) and bool(row.branches)


def _end_of(path: str, length: int) -> str:
    return path if len(path) <= length else f"…{path[1 - max(2, length) :]}"


def _unfolded(row: Row, depth: int, whole: float) -> Iterator[tuple[int, Row, bool]]:
    """With the depth of each row, and whether its children follow."""
    children = row.branches if (row.level is LAYER or row.weight >= _UNFOLDED * whole) and _can_unfold(row) else []
    if children and children[0].level is not KIND:
        listed = [child for child in children[:_MOST_LISTED] if child.weight >= _LISTED * whole]
        rest = children[len(listed) :]
        children = [*listed, *([Others(rest)] if rest[1:] else rest)] if listed else []
    yield depth, row, bool(children)
    for child in children:
        yield from [(depth + 1, child, False)] if isinstance(child, Others) else _unfolded(child, depth + 1, whole)


def _bar(share: float, width: int) -> str:
    cells, eighths = divmod(round(max(0, share) * width * 8), 8)
    return ("█" * cells + _EIGHTHS[eighths])[:width]
