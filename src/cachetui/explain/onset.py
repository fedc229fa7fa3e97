"""When and where a cause shows, in words."""

from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.groups import Key
from cachetui.analysis.summary.onset import Onset, onset_of
from cachetui.display import local_time, shorten

_VALUE_LENGTH = 40
_HALF_A_YEAR = 182 * 86400


def when_and_where(cause: Key, findings: Findings) -> str:
    """Such as "since 14:00, only in feature=support". Empty if the log has no times and no telling tag."""
    onset = onset_of(cause, findings)
    return ", ".join(filter(None, (_when(onset), _where(onset))))


def _when(onset: Onset) -> str:
    first, last = (local_time(at, _form(*onset.log_span)) for at in onset.turns.span)
    if not first:
        return ""
    if len(onset.turns) == 1 or (onset.has_ended and first == last):
        return f"{'at' if ':' in first else 'on'} {first}"
    return f"from {first} to {last}" if onset.has_ended else f"since {first}"


def _where(onset: Onset) -> str:
    if not onset.accounted_by:
        return ""
    pairs = (f"{key}={shorten(value, _VALUE_LENGTH)}" for key, value in onset.accounted_by.items())
    return f"{'only' if onset.is_exclusive else 'mostly'} in {', '.join(pairs)}"


def _form(first: float, last: float) -> str:
    """As short as is clear in a log of that span."""
    if local_time(first, "%F") == local_time(last, "%F"):
        return "%H:%M"
    return "%b %d %H:%M" if last - first < _HALF_A_YEAR else "%b %d %Y"
