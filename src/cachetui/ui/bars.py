"""Bars made of characters. Each kind of token has its own glyph, so colour is never the only signal."""

from collections.abc import Sequence
from math import ceil

from rich.text import Text

from cachetui.providers.call import Usage
from cachetui.report.styled import line

READ, WRITE, UNCACHED = ("█", "read"), ("▓", "write"), ("░", "uncached")
LEGEND = line(READ, " read  ", WRITE, " write  ", UNCACHED, " uncached")
_EIGHTHS = " ▏▎▍▌▋▊▉"
_HEIGHTS = "▁▂▃▄▅▆▇█"


def stacked(usage: Usage, scale: int, width: int) -> Text:
    """`scale` tokens fill the width. A write always shows, however small: it is what costs."""
    prompt = usage.prompt
    if not prompt:
        return line(" " * width)
    cells = min(width, max(1, round(width * prompt / max(scale, 1))))
    uncached = round(cells * usage.uncached / prompt)
    if usage.read:
        least = 1 if usage.write and cells > 1 else 0
        write = min(cells - uncached, max(least, round(cells * usage.write / prompt)))
    else:
        write = cells - uncached
    counts = (cells - write - uncached, write, uncached)
    parts = ((glyph * count, style) for (glyph, style), count in zip((READ, WRITE, UNCACHED), counts, strict=True))
    return line(*parts, " " * (width - cells))


def gauge(share: float, width: int) -> str:
    whole, eighths = divmod(max(1, round(min(1, share) * width * 8)), 8)
    return ("█" * whole + _EIGHTHS[eighths].strip()).ljust(width)


def columns(values: Sequence[float], width: int, height: int) -> list[str]:
    """A chart, top row first. Where there are more values than columns, each shows the largest of its share."""
    per_column = ceil(len(values) / width)
    peaks = [max(values[start : start + per_column]) for start in range(0, len(values), per_column)]
    highest = max(peaks) or 1
    repeat = max(1, min(3, width // len(peaks)))
    return ["".join(column_cell(peak / highest, row, height) * repeat for peak in peaks) for row in range(height)]


def column_cell(share: float, row: int, height: int) -> str:
    """Rows count from the top. Anything above nothing shows."""
    filled = max(1, round(share * height * 8)) if share > 0 else 0
    eighths = filled - 8 * (height - 1 - row)
    return _HEIGHTS[min(eighths, 8) - 1] if eighths > 0 else " "
