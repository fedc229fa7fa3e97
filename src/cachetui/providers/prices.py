"""The price of each call."""

import time
from bisect import bisect_left, bisect_right

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from cachetui.providers.call import FAST, UNBILLED, US_ONLY, Call, Route, Usage
from cachetui.providers.config import Config
from cachetui.providers.price_tables import schedule_of
from cachetui.providers.rates import HALF_HOUR, Rates, Schedule

_ROUTES_KEPT = 200
_UNPRICED = Schedule()
_DUMP = msgspec.msgpack.Decoder(list[tuple[Route, Schedule]])


class Prices:
    """Loading the tables takes longer than reading most logs, so what was looked up can be kept for next time."""

    def __init__(self, config: Config) -> None:
        self.stamp = xxh3_64_hexdigest(msgspec.json.encode(config))
        self.grew = False
        self.hurried = False  # while set, what is not yet known is left unpriced
        self._known: dict[Route, Schedule] = {}
        self._config = config
        self._now = time.time()

    def dump(self) -> bytes:
        return msgspec.msgpack.encode(list(self._known.items())[-_ROUTES_KEPT:])

    def recall(self, dump: bytes) -> None:
        self._known.update(_DUMP.decode(dump))

    def cost(self, call: Call, rates: Rates | None = None) -> float | None:
        """US dollars for the whole call. None if it has no bill, or if any part has no known price.

        `rates` are those of its own usage, if they have been looked up.
        """
        if call.usage is None:
            return None
        if call.charged is not None:
            return call.charged
        total = self._cost(call.route, call.started, call.usage, rates)
        for model, usage in call.advisors + call.declined:
            part = self._cost(_route_to(model, call.route), call.started, usage)
            total = None if total is None or part is None else total + part
        return total

    def rates(self, route: Route, when: float | None, usage: Usage) -> Rates | None:
        schedule = self._known.get(route) or self.look_up(route)
        if schedule.flat:
            return schedule.flat
        when = when or self._now
        day = schedule.days[bisect_right(schedule.starts, when)]
        tiers = day[int(when // HALF_HOUR) % len(day)]
        return tiers.rates[0 if usage.summed else bisect_left(tiers.limits, usage.prompt)] if tiers else None

    def look_up(self, route: Route) -> Schedule:
        if route not in self._known and not self.hurried:
            self._known[route], self.grew = schedule_of(route, self._config), True
        return self._known.get(route, _UNPRICED)

    def _cost(self, route: Route, when: float | None, usage: Usage, rates: Rates | None = None) -> float | None:
        rates = rates or self.rates(route, when, usage.first_pass or usage)  # the size of one prompt chooses the tier
        return rates.cost(usage) if rates and rates.covers(usage) else None


def priced_as(call: Call) -> str:
    """All that a call needs a price for, to name when it has none."""
    parts = [call.route.model or "an unnamed model"]
    for name, value in call.route.pricing:
        if (name, value) not in (US_ONLY, UNBILLED):
            parts.append(f"on the {value} tier")
    others = dict.fromkeys(model or "an unnamed model" for model, _ in call.advisors + call.declined)
    parts += [f"with {model}" for model in others]
    if call.usage and (call.usage.searches or call.usage.file_searches):
        parts.append("with searches")
    return " ".join(parts)


def _route_to(model: str, route: Route) -> Route:
    """Another model in the same call shares its host, tier and region. Speed and waivers are each model's own."""
    terms = tuple(term for term in route.pricing if term not in (FAST, UNBILLED))
    return replace(route, model=model, asked=model, pricing=terms)
