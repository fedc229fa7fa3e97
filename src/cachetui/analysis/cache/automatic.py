"""A model of a cache that needs no markers: it reads the whole common prefix, in steps."""

from cachetui.analysis.cache.entries import NOTHING, Entry, Forecast
from cachetui.analysis.cache.model import forecast_from_usage
from cachetui.analysis.matching.match import Match
from cachetui.analysis.turn import Request
from cachetui.providers.call import Usage


class AutomaticCache:
    def forecast(self, request: Request, match: Match | None, lead: float = 0) -> Forecast:
        prompt, rules = request.prompt, request.rules
        if match is None:
            return Forecast() if prompt else NOTHING
        earlier, lifetime = match.turn, rules.lifetime
        if prompt is None or earlier.prompt is None:
            return NOTHING if match.compaction else forecast_from_usage(request, match, earlier.cached, lifetime)
        idle, shared = request.since(earlier), match.shared + lead
        if earlier.prompt.head.salts[0] != prompt.head.salts[0] or (lifetime and (idle or 0) > lifetime):
            return Forecast(0, True, idle, lifetime)
        if shared >= earlier.prompt.weight:
            return Forecast(rules.cacheable(earlier.bill.prompt), True, idle, lifetime)
        tokens = int(earlier.bill.prompt * shared / earlier.prompt.weight)
        return Forecast(rules.cacheable(tokens), not tokens, idle, lifetime)

    def record(
        self, request: Request, match: Match | None, bill: Usage, forecast: Forecast
    ) -> tuple[Entry | None, int | None]:
        return None, bill.lifetime or request.rules.lifetime
