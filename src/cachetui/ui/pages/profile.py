"""Profile: where the money went, as a tree that unfolds."""

from collections.abc import Hashable

from rich.text import Text

from cachetui.analysis.profile import Row, profile_of
from cachetui.analysis.profile.rows import KIND, LAYER, Others
from cachetui.analysis.profile.shares import Heading
from cachetui.display import counted
from cachetui.explain.profile import amount_of, remark_on
from cachetui.report import styled
from cachetui.report.styled import line
from cachetui.ui.bars import gauge
from cachetui.ui.canvas import fitted
from cachetui.ui.pages.page import Fold, FullText, Origin, Page, View

_AT_A_TIME = 5  # rows below a name. The rest fold into one
_AMOUNT = 9  # cells


def profile(view: View) -> Page:
    page, root = Page(view.width), profile_of(view.chosen)
    if not root.weight:
        page.say(("No turn here has a bill.", "muted"))
        return page
    costliest = _way_to_the_costliest(root, 0)
    if costliest:
        leaf = costliest[-1]
        names = " ".join(row.name for row in costliest[2:] or costliest[1:])
        words = line(("Costliest to carry: ", "strong"), (amount_of(leaf), "write"), f" {names}")
        page.add(_with_remark(words, leaf, view.width), opens=_origin(leaf))
    tree = _Tree(page, root, {Fold(tuple(row.key for row in costliest[:end])) for end in range(len(costliest))}, view)
    page.add(
        tree.columns(
            amount_of(root), "".ljust(tree.bar), line((counted(view.chosen.totals.turns, "turn"), "strong")), ""
        )
    )
    for layer in root.branches:
        tree.add(layer, (), 0)
    page.cursor = 0
    return page


class _Tree:
    def __init__(self, page: Page, root: Row, opened: set[Fold], view: View) -> None:
        self._page, self._whole = page, root.weight
        self._opened = (opened | {Fold((layer.key,)) for layer in root.branches}) ^ view.flipped
        self.bar, self._names = view.width // 8, max(24, view.width * 2 // 5)

    def add(self, row: Row, above: tuple[Hashable, ...], depth: int) -> None:
        fold = Fold((*above, row.key))
        is_open = fold in self._opened
        if is_open and isinstance(row, Others):  # its rows take its place
            for child in _listed(row):
                self.add(child, fold.path, depth)
            return
        sign = "  " if not row.branches else "▾ " if is_open else "▸ "
        name = line(("  " * depth + sign, "muted"), (row.name, "strong" if row.level is LAYER else ""))
        text = self.columns(amount_of(row), gauge(row.weight / self._whole, self.bar), name, remark_on(row))
        self._page.add(text, opens=fold if row.branches else _origin(row))
        for child in _listed(row) if is_open else ():
            self.add(child, fold.path, depth + 1)

    def columns(self, amount: str, bar: str, name: Text, remark: str) -> Text:
        text = line(f"{amount:>{_AMOUNT}} ", (bar, "read"), " ") + fitted(name, self._names) + Text(" ")
        return text + line((styled.as_much_as_fits(remark, self._page.width - text.cell_len), "muted"))


def _listed(row: Row) -> list[Row]:
    rows = row.branches
    count = 4 * _AT_A_TIME if isinstance(row, Others) else _AT_A_TIME
    if len(rows) <= count + 1 or rows[0].level is KIND:
        return rows
    return [*rows[:count], Others(rows[count:])]


def _way_to_the_costliest(row: Row, to_beat: float) -> list[Row]:
    """The rows below this one that lead to its costliest single thing in a prompt, if that beats the other."""
    best: list[Row] = []
    for child in row.branches:
        if child.weight <= to_beat:
            break
        if not child.carried or (child.level is KIND and child.shares[0].heading is Heading.UNLOGGED_PREAMBLE):
            continue
        below = _way_to_the_costliest(child, to_beat)
        if below or not child.branches:
            best = [child, *below]
            to_beat = best[-1].weight
    return best


def _with_remark(words: Text, row: Row, width: int) -> Text:
    words.truncate(max(width * 3 // 5, width - len(remark_on(row)) - 2), overflow="ellipsis")
    return words + line(("  " + styled.as_much_as_fits(remark_on(row), width - words.cell_len - 2), "muted"))


def _origin(row: Row) -> Origin | None:
    turn = row.turn
    return Origin(turn, FullText(f"Turn {turn.number:,} · {row.name}", row.text)) if turn else None
