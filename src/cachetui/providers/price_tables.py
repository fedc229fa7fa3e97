"""Works out a route's prices at all times, from the user's own or from those that genai-prices lists."""

from datetime import UTC, datetime, time
from typing import TYPE_CHECKING

from cachetui.providers.call import UNBILLED, US_ONLY, Route
from cachetui.providers.config import Config, PriceEntry
from cachetui.providers.listings import Listing, listing_of
from cachetui.providers.rates import HALF_HOUR, MODALITIES, Rates, Schedule, Tiers
from cachetui.providers.rules import Rules, model_family, rules_for

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice

_DAY = 86400
_US_ONLY_PREMIUM = 1.1
_FREE = Rates(0, 0, 0, 0, 0, search=0, file_search=0)


def schedule_of(route: Route, config: Config) -> Schedule:
    if UNBILLED in route.pricing:
        return Schedule(flat=_FREE)
    family, rules = model_family(route.model), rules_for(route, config)
    if entry := next((entry for entry in reversed(config.prices) if entry.matches(family, route)), None):
        return Schedule(flat=_overridden(entry, rules))
    listing = None if rules.self_hosted else listing_of(route)
    if listing is None:
        return Schedule()
    conditional = listing.model.prices if isinstance(listing.model.prices, list) else []
    constraints = [price.constraint for price in conditional if price.constraint]
    constraints += [variant.constraint for variant in listing.variants if variant.constraint]
    dates = [date for each in constraints if (date := getattr(each, "start_date", None))]
    starts = sorted({datetime.combine(date, time(), UTC).timestamp() for date in dates})
    hours = range(0, _DAY, _DAY if len(dates) == len(constraints) else HALF_HOUR)
    days = tuple(tuple(_tiers(listing, route, rules, start + hour) for hour in hours) for start in (0, *starts))
    first = days[0][0]
    is_flat = first and not first.limits and all(tiers == first for day in days for tiers in day)
    return Schedule(flat=first.rates[0]) if first and is_flat else Schedule(tuple(starts), days)


def _tiers(listing: Listing, route: Route, rules: Rules, when: float) -> Tiers | None:
    moment, terms = datetime.fromtimestamp(when, UTC), dict(term for term in route.pricing if term != US_ONLY)
    price = listing.model.get_prices(moment, terms)
    if price.input_mtok is None or not _lists(listing, terms, moment):
        return None
    limits = sorted({tier.start for value in vars(price).values() for tier in getattr(value, "tiers", ())})
    factor = _US_ONLY_PREMIUM if US_ONLY in route.pricing else rules.price_factor
    return Tiers(tuple(limits), tuple(_rates(price, size + 1, factor, rules) for size in (-1, *limits)))


def _lists(listing: Listing, terms: dict[str, str], moment: datetime) -> bool:
    """For terms that it has no price for, genai-prices gives the standard price."""
    in_force = [each.when for each in listing.variants if not each.constraint or each.constraint.active(moment)]
    return all(any(when.get(name) == value for when in in_force) for name, value in terms.items())


def _rates(price: "ModelPrice", prompt_tokens: int, factor: float, rules: Rules) -> Rates:
    def listed(name: str) -> float | None:
        value = getattr(price, name, None)
        if value is None:
            return None
        reached = [tier.price for tier in getattr(value, "tiers", ()) if prompt_tokens > tier.start]
        return float(reached[-1] if reached else getattr(value, "base", value))

    def per_token(name: str, otherwise: float) -> float:
        per_million = listed(f"{name}_mtok")
        return otherwise if per_million is None else per_million * factor / 1e6

    plain, output = per_token("input", 0), per_token("output", 0)
    read, write = per_token("cache_read", plain), per_token("cache_write", plain)
    as_text = {"input_{}": plain, "cache_{}_read": read, "output_{}": output}
    premiums = {
        form.format(modality): per_token(form.format(modality), text) - text
        for modality in sorted(MODALITIES)
        for form, text in as_text.items()
    }
    return Rates(
        plain,
        output,
        read,
        write,
        write_long=per_token("cache_write_1h", write * rules.long_write_factor),
        search=_each(listed("web_searches_kcount") or rules.search_fee),
        file_search=_each(listed("storage_searches_kcount")),
        request=_each(listed("requests_kcount")) or 0,
        one_search_fee=rules.one_search_fee,
        media=tuple((name, premium) for name, premium in premiums.items() if premium),
    )


def _overridden(entry: PriceEntry, rules: Rules) -> Rates:
    read = entry.input if entry.read is None else entry.read
    write = entry.input if entry.write is None else entry.write
    write_long = write if entry.write_long is None else entry.write_long
    return Rates(
        entry.input / 1e6,
        entry.output / 1e6,
        read / 1e6,
        write / 1e6,
        write_long / 1e6,
        search=_each(rules.search_fee if entry.search is None else entry.search),
        one_search_fee=rules.one_search_fee,
        file_search=_each(entry.file_search),
    )


def _each(per_thousand: float | None) -> float | None:
    return None if per_thousand is None else per_thousand / 1000
