"""What tokens cost, from the offline tables of genai-prices."""

import re
import time
from bisect import bisect_left
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from cachetui.providers.call import Route, Usage
from cachetui.providers.config import Config, PriceEntry
from cachetui.providers.rules import model_family, rules_for

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

_PERIOD = 1800  # prices change on the hour or the half hour
_ROUTES_KEPT, _PERIODS_KEPT = 200, 20_000
_US_ONLY_PREMIUM = 1.1
_LONG_WRITE_PREMIUM = 2 / 1.25  # over a short write, where the tables have no price
_TWELVE_HOUR_PREMIUM = 2.5 / 1.25


class Rates(Struct, frozen=True, gc=False, array_like=True):
    """US dollars for one token, or one search."""

    input: float
    output: float
    read: float
    write: float
    write_long: float
    search: float = 0

    def prompt_cost(self, read: float, write: float, write_long: float, uncached: float) -> float:
        written = (write - write_long) * self.write + write_long * self.write_long
        return read * self.read + written + uncached * self.input

    def cost(self, usage: Usage) -> float:
        prompt = self.prompt_cost(usage.read, usage.write, usage.write_long, usage.uncached)
        return prompt + usage.output * self.output + usage.searches * self.search

    def surcharge(self, usage: Usage, lost: int) -> float:
        """What the first `lost` tokens behind the read cost above the read price. Long writes come first."""
        write = min(lost, usage.write)
        return self.prompt_cost(0, write, min(write, usage.write_long), lost - write) - lost * self.read


class Tiers(Struct, frozen=True, gc=False, array_like=True):
    limits: tuple[int, ...]  # the largest prompt of each tier but the last
    rates: tuple[Rates, ...]


_DUMP = msgspec.msgpack.Decoder(list[tuple[Route, Tiers | None, list[int]]])


class Prices:
    """Loading the tables takes longer than reading most logs, so what was looked up can be kept for next time."""

    def __init__(self, config: Config) -> None:
        self.stamp = xxh3_64_hexdigest(msgspec.json.encode(config))
        self.grew = False
        self.hurried = False  # while set, what is not yet known is left unpriced
        self._known: dict[Route, dict[int, Tiers | None]] = {}
        self._config = config
        self._now = time.time()
        self._shared: dict[Tiers | None, Tiers | None] = {}

    def dump(self) -> bytes:
        groups = defaultdict(list)
        for route, periods in list(self._known.items())[-_ROUTES_KEPT:]:
            for period in list(periods)[-_PERIODS_KEPT:]:
                groups[route, periods[period]].append(period)
        return msgspec.msgpack.encode([(*key, periods) for key, periods in groups.items()])

    def recall(self, dump: bytes) -> None:
        for route, tiers, periods in _DUMP.decode(dump):
            tiers = self._shared.setdefault(tiers, tiers)
            self._known.setdefault(route, {}).update(dict.fromkeys(periods, tiers))

    def rates(self, route: Route, when: float | None, prompt_tokens: int) -> Rates | None:
        period = int((when or self._now) // _PERIOD)
        try:
            tiers = self._known[route][period]
        except KeyError:
            if self.hurried:
                return None
            tiers = self._look_up(route, period * _PERIOD)
            self._known.setdefault(route, {})[period] = tiers = self._shared.setdefault(tiers, tiers)
            self.grew = True
        return tiers.rates[bisect_left(tiers.limits, prompt_tokens)] if tiers else None

    def _look_up(self, route: Route, when: float) -> Tiers | None:
        family = model_family(route.model)
        if entry := next((entry for entry in reversed(self._config.prices) if entry.matches(family, route)), None):
            return Tiers((), (_overridden(entry),))
        model = None if rules_for(route, self._config).self_hosted else _listed_model(route, family)
        if model is None:
            return None
        terms = dict(route.pricing)
        price = model.get_prices(datetime.fromtimestamp(when, UTC), terms)
        if price.input_mtok is None:
            return None
        limits = sorted({tier.start for value in vars(price).values() for tier in getattr(value, "tiers", ())})
        factor = _US_ONLY_PREMIUM if "inference_geo" in terms else 1
        premium = _LONG_WRITE_PREMIUM if "claude" in family else _TWELVE_HOUR_PREMIUM
        return Tiers(tuple(limits), tuple(_rates(price, size + 1, factor, premium) for size in (-1, *limits)))


def _listed_model(route: Route, family: str) -> "ModelInfo | None":
    from genai_prices.data_snapshot import get_snapshot  # a fifth of a second, so only when needed

    model = re.sub(r"\[\w+\]$", "", route.model)
    on_bedrock = route.dialect == "converse" or route.host.startswith("bedrock") or "anthropic." in model
    lookups: list[tuple[str, str | None, str | None]] = []  # a name, with a provider's id or its URL
    if on_bedrock:
        lookups += [(route.asked, "aws", None), (model, "aws", None)]
    lookups += [(model, None, f"https://{route.host}/"), (model, None, None)]
    if "/" in model and (route.upstream or not route.host):  # named as a gateway names it
        lookups += [(model, "litellm", None), (model, "openrouter", None)]
    if "claude" in family:
        lookups.append((family, None, None))
    for name, provider, url in lookups:
        with suppress(LookupError):
            return get_snapshot().find_provider_model(name, None, provider, url)[1]
    return None


def _rates(price: "ModelPrice", prompt_tokens: int, factor: float, long_premium: float) -> Rates:
    def per_token(name: str, otherwise: float) -> float:
        value = getattr(price, name)
        if value is None:
            return otherwise
        reached = [tier.price for tier in getattr(value, "tiers", ()) if prompt_tokens > tier.start]
        return float(reached[-1] if reached else getattr(value, "base", value)) * factor / 1e6

    plain = per_token("input_mtok", 0)
    write = per_token("cache_write_mtok", plain)
    write_long = per_token("cache_write_1h_mtok", write * long_premium)
    search = per_token("web_searches_kcount", 0) * 1000 / factor
    return Rates(plain, per_token("output_mtok", 0), per_token("cache_read_mtok", plain), write, write_long, search)


def _overridden(entry: PriceEntry) -> Rates:
    read = entry.input if entry.read is None else entry.read
    write = entry.input if entry.write is None else entry.write
    write_long = write if entry.write_long is None else entry.write_long
    return Rates(*(price / 1e6 for price in (entry.input, entry.output, read, write, write_long)))
