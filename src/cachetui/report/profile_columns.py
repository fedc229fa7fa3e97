"""The profile's table, as the report and the screen both draw it."""

from typing import NamedTuple

from rich.text import Text

from cachetui.analysis.profile import Row
from cachetui.analysis.profile.rows import LAYER, TARGET
from cachetui.display import keep_the_end, safe
from cachetui.explain.profile import amount_of, size_of
from cachetui.report.styled import line

_HEADINGS = ("tokens", "pieces", "carried")
_FIGURE, _NOTE = 8, 14  # columns
_EIGHTHS = " ▏▎▍▌▋▊▉"


class Columns(NamedTuple):
    """Their widths. A narrow terminal loses the notes, and then the bars."""

    amount: int
    bar: int
    name: int
    note: int

    @classmethod
    def within(cls, width: int, amount: int) -> "Columns":
        room = width - amount - 3 - len(_HEADINGS) * _FIGURE
        bar, note = (room // 6 if room >= 36 else 0), (_NOTE if room >= 70 else 0)
        return cls(amount, bar, max(12, room - bar - note), note)

    def headings(self, root: Row) -> Text:
        headings = self._laid_out("cost" if root.whole.is_priced else "billed", "", line(""), _HEADINGS, "")
        headings.stylize("muted")
        return headings

    def row(self, row: Row, depth: int, is_open: bool, whole: float) -> Text:
        """`whole` is the weight of a full bar. The row's name may have to be reread."""
        fold = "▾ " if is_open else "▸ " if row.level and not row.is_leaf else "  "
        name = name_of(row, self.name - 2 * depth - len(fold))
        label = line("  " * depth + fold, (name, "strong" if row.level in (None, LAYER) else ""))
        bar = _bar(row.weight / whole if whole else 0, self.bar)
        return self._laid_out(amount_of(row), bar, label, _figures(row), _note(row))

    def _laid_out(self, amount: str, bar: str, name: Text, figures: tuple[str, ...], note: str) -> Text:
        name.truncate(self.name, overflow="ellipsis", pad=True)
        return Text.assemble(
            line(f"{amount:>{self.amount}}  ", (bar.ljust(self.bar), "good"), " "),
            name,
            line(*(figure.rjust(_FIGURE) for figure in figures), (f"  {note}"[: self.note], "muted")),
        )


def name_of(row: Row, width: int) -> str:
    """A path that is too long keeps its end."""
    name = safe(row.name)
    return keep_the_end(name, width) if row.level is TARGET and " " not in name else name


def _figures(row: Row) -> tuple[str, ...]:
    if row.level is None:
        return ()
    return size_of(row), f"{row.pieces:,}", f"{row.carried:,.0f}" if row.carried else ""


def _note(row: Row) -> str:
    if row.level and len(row.never_called) == row.pieces:
        return "never called"
    return f"turn {row.largest.turn.number:,}" if row.pieces == 1 else ""


def _bar(share: float, width: int) -> str:
    cells, eighths = divmod(round(max(0, share) * width * 8), 8)
    return ("█" * cells + _EIGHTHS[eighths])[:width]
