"""The section on a self-hosted server, as the text report and the screen both draw it."""

from collections.abc import Iterator
from textwrap import wrap

from rich.text import Text

from cachetui.analysis.summary.capacity import Capacity, Size
from cachetui.engine.metrics import Reading
from cachetui.explain import capacity as words
from cachetui.providers.servers import UNKNOWN, Server
from cachetui.report.styled import line

_ROWS = 10  # of the curve, besides those that are marked
_BESIDE_THE_BAR, _LONGEST_BAR = 30, 50


def server_title(capacity: Capacity | None, reading: Reading | None) -> str:
    server = _server(capacity, reading)
    return "Server" if server is UNKNOWN else f"Server ({server.title})"


def server_lines(capacity: Capacity | None, reading: Reading | None, width: int) -> list[Text]:
    """None is wider than `width`. There are none for hosted traffic without metrics."""
    return list(_lines(capacity, reading, max(1, width)))


def _lines(capacity: Capacity | None, reading: Reading | None, width: int) -> Iterator[Text]:
    metrics = reading.metrics if reading else None
    if rates := words.hit_rates(capacity, metrics):
        yield from _paragraph(f"Hit rate: {' · '.join(rates)}.", width)
    if capacity:
        size = words.present_size(capacity, metrics)
        yield from _paragraph(words.enough(capacity, size), width, "strong")
        if fix := words.how_to_enlarge(capacity, size, _server(capacity, reading)):
            yield from _paragraph(fix, width, "good")
        yield from _curve(capacity, size, width)
        yield from _paragraph(" ".join(words.times(capacity)), width)
    elif metrics and metrics.cache_tokens:
        yield from _paragraph(f"The cache holds {words.size_in_words(metrics.cache_tokens)} tokens.", width)
    if metrics:
        yield from _paragraph(" ".join(words.own_figures(metrics)), width)
    if reading and reading.note:
        yield from _paragraph(
            reading.note + (" The figures are the last that came." if metrics else ""), width, "break"
        )


def _curve(capacity: Capacity, size: Size | None, width: int) -> Iterator[Text]:
    """Up to the size that is enough. A full bar is the ceiling."""
    if not capacity.needed:
        return
    smaller = [point for point in capacity.curve if point.tokens < capacity.needed]
    useless = sum(not point.hit_rate for point in smaller)  # one of these is enough to show
    rows = [(tokens, rate, "") for tokens, rate in smaller[max(0, useless - 1) :][-_ROWS:]]
    rows.append((capacity.needed, capacity.hit_rate_at(capacity.needed), "enough"))
    if size:
        rows.append((size.tokens, capacity.hit_rate_at(size.tokens), "now"))
    by_label = {words.size_in_words(row[0]): row for row in rows}  # a marked row takes the place of its like
    room = max(1, min(_LONGEST_BAR, width - _BESIDE_THE_BAR))
    drawn = [line(("  Cache  Hit rate", "muted"))]
    for label, (_, rate, mark) in sorted(by_label.items(), key=lambda item: item[1]):
        filled = round(room * rate / capacity.ceiling)
        bar = ("█" * filled, "good"), ("·" * (room - filled), "muted")
        drawn.append(line(f"{label:>7}  {rate:>8.1%}  ", *bar, (f" ◀ {mark}" if mark else "", "strong")))
    for row in drawn:
        row.truncate(width)
        yield row


def _paragraph(text: str, width: int, style: str = "") -> Iterator[Text]:
    return (line((row, style)) for row in wrap(text, width, break_on_hyphens=False))  # a flag stays in one piece


def _server(capacity: Capacity | None, reading: Reading | None) -> Server:
    known = capacity.rules.own_server if capacity else UNKNOWN
    return reading.metrics.server if known is UNKNOWN and reading and reading.metrics else known
