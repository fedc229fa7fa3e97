"""The profile as text, with its costliest branches unfolded."""

from collections.abc import Iterator

from rich.text import Text

from cachetui.analysis.profile import Row
from cachetui.analysis.profile.rows import KIND, LAYER, TURN, Others
from cachetui.display import tokens
from cachetui.explain.profile import amount_of, spent_on_idle_tools
from cachetui.report.profile_columns import Columns
from cachetui.report.styled import line

_UNFOLDED = 0.04  # of the whole: a row this costly has its children listed
_LISTED = 0.002  # likewise, for a row below a kind to be listed
_MOST_LISTED = 5  # below one row


def profile_text(root: Row, width: int) -> list[Text]:
    if not root.weight:
        return [line("No turn has a bill.")]
    rows = [(0, root, False), *(each for layer in root.branches for each in _unfolded(layer, 0, root.weight))]
    columns = Columns.within(width, max(len("billed"), *(len(amount_of(row)) for _, row, _ in rows)))
    lines = [columns.headings(root), *(columns.row(row, depth, is_open, root.weight) for depth, row, is_open in rows)]
    return [*lines, line(""), *(line((note, "muted")) for note in _footnotes(root, [row for _, row, _ in rows]))]


def _footnotes(root: Row, shown: list[Row]) -> Iterator[str]:
    yield from (f"{idle}." for layer in root.branches if (idle := spent_on_idle_tools(layer)))
    if not root.whole.is_priced:
        yield "Nothing here has a price, so rows are ranked by the tokens billed for them."
    elif unpriced := sum(share.billed for share in root.shares if share.turn.cost is None):
        yield f"Turns with no price, and about {tokens(unpriced)} tokens, add nothing to these costs."
    yield "Tokens count each piece once. Carried is its turns in a prompt, on average."
    if any(row.estimated for row in shown):
        yield "~ Estimated from how each bill grew, since the log lacks the whole request."


def _unfolded(row: Row, depth: int, whole: float) -> Iterator[tuple[int, Row, bool]]:
    """With the depth of each row, and whether its children follow."""
    is_worth_opening = row.level is LAYER or row.weight >= _UNFOLDED * whole
    children = row.branches if is_worth_opening and row.levels_below != (TURN,) else []
    if children and children[0].level is not KIND:
        listed = [child for child in children[:_MOST_LISTED] if child.weight >= _LISTED * whole]
        rest = children[len(listed) :]
        if not listed:
            children = []
        elif len(rest) > 1:
            children = [*listed, Others(rest)]
    yield depth, row, bool(children)
    for child in children:
        if isinstance(child, Others):
            yield depth + 1, child, False
        else:
            yield from _unfolded(child, depth + 1, whole)
