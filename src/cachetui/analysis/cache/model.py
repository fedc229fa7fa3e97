"""What every model of a cache provides."""

from typing import Protocol

from cachetui.analysis.cache.entries import Entry, Forecast, IdleEntry
from cachetui.analysis.matching.match import Match
from cachetui.analysis.turn import Request
from cachetui.providers.call import SHORT, Usage


class Cache(Protocol):
    def forecast(self, request: Request, match: Match | None, lead: float = 0) -> Forecast:
        """`lead` is the weight that the diverging block shares with the baseline's before they part."""

    def record(
        self, request: Request, match: Match | None, bill: Usage, forecast: Forecast
    ) -> tuple[Entry | None, int | None]:
        """Applies a billed request. Returns the longest entry that it leaves, and how long that lives."""


def forecast_from_usage(request: Request, match: Match, tokens: int, lifetime: int | None) -> Forecast:
    """With no requests to compare, a call is expected to read all that the one before it left."""
    idle, usage = request.since(match.turn), request.call.usage
    if not (idle and idle > SHORT and usage):
        return Forecast(tokens, True, idle, lifetime)
    return Forecast(tokens, True, idle, lifetime, idle_entries=(IdleEntry(usage.read, idle),))
