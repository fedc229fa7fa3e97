"""Where the tokens that a turn paid for belong: new, lost or excused."""

from rich.text import Text

from cachetui.display import tokens
from cachetui.explain.explanation import Share
from cachetui.report.styled import line

_LOOKS = {"new": ("+", "good"), "lost": ("✗", "break"), "excused": ("○", "uncached")}  # unlike the bars of a bill
_BAR = 12


def split_lines(shares: tuple[Share, ...]) -> list[Text]:
    """A bar with its figures, and then a line for each excuse."""
    paid = sum(share.tokens for share in shares)
    if not paid:
        return [line(("Paid for no input tokens.", "muted"))]
    totals = {place: sum(share.tokens for share in shares if share.place == place) for place in _LOOKS}
    cells = {place: max(1, round(_BAR * count / paid)) for place, count in totals.items() if count}
    cells[max(cells, key=cells.__getitem__)] += _BAR - sum(cells.values())
    bar = line(*((_LOOKS[place][0] * count, _LOOKS[place][1]) for place, count in cells.items()))
    figures = (
        line((f"{tokens(totals[place])} {place}", _LOOKS[place][1] if totals[place] else "muted")) for place in _LOOKS
    )
    first = line((f"Paid for {tokens(paid)} ", "muted")) + bar + Text(" ") + line((" · ", "muted")).join(figures)
    excuses = (share for share in shares if share.place == "excused")
    return [first, *(line(("Excused: ", "strong"), f"{tokens(share.tokens)}, {share.why}.") for share in excuses)]
