"""Looks a route up in the user's prices, and then in the offline tables of genai-prices."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time
from typing import TYPE_CHECKING

from cachetui.providers.call import Route
from cachetui.providers.config import Config, PriceEntry
from cachetui.providers.rates import HALF_HOUR, Rates, Schedule, Tiers
from cachetui.providers.rules import model_family, rules_for

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

_DAY = 86400
_US_ONLY_PREMIUM = 1.1
_LONG_WRITE_PREMIUM = 2 / 1.25  # over a short write, where the tables have no price
_TWELVE_HOUR_PREMIUM = 2.5 / 1.25


def schedule_of(route: Route, config: Config) -> Schedule:
    family = model_family(route.model)
    if entry := next((entry for entry in reversed(config.prices) if entry.matches(family, route)), None):
        return Schedule(flat=_overridden(entry))
    model = None if rules_for(route, config).self_hosted else _listed_model(route, family)
    if model is None:
        return Schedule()
    conditional = model.prices if isinstance(model.prices, list) else []
    constraints = [each.constraint for each in (*conditional, *(model.price_variants or ())) if each.constraint]
    dates = [date for each in constraints if (date := getattr(each, "start_date", None))]
    starts = sorted({datetime.combine(date, time(), UTC).timestamp() for date in dates})
    hours = range(0, _DAY, _DAY if len(dates) == len(constraints) else HALF_HOUR)
    days = tuple(tuple(_tiers(model, route, start + hour) for hour in hours) for start in (0, *starts))
    first = days[0][0]
    is_flat = first and not first.limits and all(tiers == first for day in days for tiers in day)
    return Schedule(flat=first.rates[0]) if first and is_flat else Schedule(tuple(starts), days)


def _tiers(model: "ModelInfo", route: Route, when: float) -> Tiers | None:
    terms = dict(route.pricing)
    price = model.get_prices(datetime.fromtimestamp(when, UTC), terms)
    if price.input_mtok is None:
        return None
    limits = sorted({tier.start for value in vars(price).values() for tier in getattr(value, "tiers", ())})
    factor = _US_ONLY_PREMIUM if "inference_geo" in terms else 1
    premium = _LONG_WRITE_PREMIUM if "claude" in model_family(route.model) else _TWELVE_HOUR_PREMIUM
    return Tiers(tuple(limits), tuple(_rates(price, size + 1, factor, premium) for size in (-1, *limits)))


def _listed_model(route: Route, family: str) -> "ModelInfo | None":
    from genai_prices.data_snapshot import get_snapshot  # slow to import, so only when needed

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
