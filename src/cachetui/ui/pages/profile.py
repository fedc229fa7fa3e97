"""Profile: where the money went, as a tree that unfolds."""

from rich.text import Text

from cachetui.analysis.profile import Row, profile_of
from cachetui.analysis.profile.rows import KIND, Others
from cachetui.analysis.profile.shares import Heading
from cachetui.explain.profile import amount_of, remark_on
from cachetui.report.profile_columns import Columns, name_of
from cachetui.report.styled import line
from cachetui.ui.pages.page import Fold, FullText, Origin, Page, View

_AT_A_TIME = 5  # rows below a name. The rest fold into one
_AMOUNT = 8  # cells


def profile(view: View) -> Page:
    page, root = Page(view.width), profile_of(view.chosen)
    if not root.weight:
        page.say(("No turn here has a bill.", "muted"))
        return page
    if way := _way_to_the_costliest(root, 0):
        page.add(_headline(way, view.width), opens=_origin(way[-1]))
    to_the_costliest = {Fold(tuple(row.key for row in way[:end])) for end in range(len(way))}
    opened = (to_the_costliest | {Fold((layer.key,)) for layer in root.branches}) ^ view.flipped
    columns = Columns.within(view.width, _AMOUNT)

    def add(row: Row, above: Fold, depth: int) -> None:
        fold = Fold((*above.path, row.key))
        is_open = fold in opened
        makes_way = is_open and isinstance(row, Others)  # for its own rows
        if not makes_way:
            page.add(columns.row(row, depth, is_open, root.weight), opens=fold if row.branches else _origin(row))
        for child in _listed(row) if is_open else ():
            add(child, fold, depth if makes_way else depth + 1)

    page.add(columns.headings(root))
    for layer in root.branches:
        add(layer, Fold(()), 0)
    page.cursor = 0
    return page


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


def _headline(way: list[Row], width: int) -> Text:
    *above, leaf = way
    lead = line(("Costliest to carry: ", "strong"), (amount_of(leaf), "write"), f" {above[-1].name} " if above else " ")
    text = lead + line(name_of(leaf, width - lead.cell_len))
    remarked = text + line((f"  {remark_on(leaf)}", "muted"))
    return remarked if remarked.cell_len <= width else text


def _origin(row: Row) -> Origin | None:
    turn = row.turn
    return Origin(turn, FullText(f"Turn {turn.number:,} · {row.name}", row.text)) if turn else None
