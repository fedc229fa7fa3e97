"""When and where a cause shows, in words."""

from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.groups import Key
from cachetui.analysis.summary.onset import onset_of
from cachetui.display import local_time, shorten

_VALUE_LENGTH = 40
_HALF_A_YEAR = 182 * 86400


def when_and_where(cause: Key, findings: Findings) -> str:
    """Such as "since 14:00, only in feature=support". Empty if the log has no times and no telling tag."""
    onset, clauses = onset_of(cause, findings), []
    turns = onset.turns
    first, last = (local_time(at, _form(*onset.log_span)) for at in turns.span)
    if len(turns) == 1 or (onset.has_ended and first == last):
        clauses.append(first and f"{'at' if ':' in first else 'on'} {first}")
    else:
        clauses.append(first and (f"from {first} to {last}" if onset.has_ended else f"since {first}"))
    if onset.accounted_by:
        pairs = (f"{key}={shorten(value, _VALUE_LENGTH)}" for key, value in onset.accounted_by.items())
        clauses.append(f"{'only' if onset.is_exclusive else 'mostly'} in {', '.join(pairs)}")
    return ", ".join(filter(None, clauses))


def _form(first: float, last: float) -> str:
    """As short as is clear in a log of that span."""
    if local_time(first, "%F") == local_time(last, "%F"):
        return "%H:%M"
    return "%b %d %H:%M" if last - first < _HALF_A_YEAR else "%b %d %Y"
