"""The time left on a conversation's cache."""

from rich.text import Text

from cachetui.analysis.turn import Turn
from cachetui.display import countdown, dollars
from cachetui.providers.call import HOUR
from cachetui.report.styled import line
from cachetui.ui.bars import gauge

_SOON = 0.2  # of a lifetime
_WITH_A_GAUGE, _WITH_A_PRICE = 40, 64  # cells in the row


def time_left(last: Turn, now: float, width: int) -> Text:
    """Empty once the last turn is too long ago for its cache to matter."""
    if not last.call.started:
        return Text()
    idle = max(0, now - last.call.started)
    if idle >= (last.lifetime or 0) + HOUR:
        return Text()
    if not last.lifetime:
        return line(("no cache" if last.rules.markers and not last.cached else f"idle {countdown(idle)}", "muted"))
    if (left := last.lifetime - idle) <= 0:
        return line(("expired", "muted"))
    share = left / last.lifetime
    clock = f"{gauge(share, 6)}{countdown(left):>6}" if width >= _WITH_A_GAUGE else countdown(left)
    price = f" lapse {dollars(last.lapse_cost(last.cached))}" if width >= _WITH_A_PRICE and last.rates else ""
    return line((clock, "write" if share < _SOON else "good"), (price, "muted"))
