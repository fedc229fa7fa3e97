"""The price of each call."""

import time
from bisect import bisect_left, bisect_right

import msgspec
from xxhash import xxh3_64_hexdigest

from cachetui.providers.call import Route, Usage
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

    def rates(self, route: Route, when: float | None, usage: Usage) -> Rates | None:
        schedule = self._known.get(route) or self.look_up(route)
        if schedule.flat:
            return schedule.flat
        when = when or self._now
        day = schedule.days[bisect_right(schedule.starts, when)]
        tiers = day[int(when // HALF_HOUR) % len(day)]
        return tiers.rates[bisect_left(tiers.limits, usage.prompt)] if tiers else None

    def look_up(self, route: Route) -> Schedule:
        if route not in self._known and not self.hurried:
            self._known[route], self.grew = schedule_of(route, self._config), True
        return self._known.get(route, _UNPRICED)
