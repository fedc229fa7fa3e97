"""Finds a route's model in the offline tables of genai-prices."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from cachetui.providers.call import Route
from cachetui.providers.rules import model_family

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, PriceVariant

_BEDROCK_ID = re.compile(r"(?:[a-z-]+\.)?[a-z]+\.[a-z]")
_BEDROCK_GEOGRAPHY = re.compile(r"^[a-z]{2,4}\.(?=[a-z]+\.)")  # not "global." or "us-gov.", which differ in price


class Listing(NamedTuple):
    model: "ModelInfo"
    variants: "list[PriceVariant]"  # its prices for other tiers and speeds


class _Lookup(NamedTuple):
    name: str
    provider: str | None = None
    url: str | None = None


def listing_of(route: Route) -> Listing | None:
    from genai_prices.data_snapshot import get_snapshot  # slow to import, so only when needed

    for lookup in _lookups(route):
        with suppress(LookupError):
            provider, model = get_snapshot().find_provider_model(lookup.name, None, lookup.provider, lookup.url)
            resold = not any(model is own for own in provider.models)  # the maker's tiers are not the reseller's
            return Listing(model, [] if resold else model.price_variants or [])
    return None


def _lookups(route: Route) -> list[_Lookup]:
    model, family = _without_window(route.model), model_family(route.model)
    if route.dialect == "converse" or route.host.startswith("bedrock") or "anthropic." in model + route.asked:
        return _bedrock_lookups(route)
    lookups = [_Lookup(model, url=f"https://{route.host}/"), _Lookup(model)]
    if "/" in model and (route.upstream or not route.host):  # named as a gateway names it
        lookups += [_Lookup(model, "litellm"), _Lookup(model, "openrouter")]
    if "claude" in family:
        lookups.append(_Lookup(family))
    return lookups


def _bedrock_lookups(route: Route) -> list[_Lookup]:
    """The id that was asked for, alone or at the end of an ARN, names the geography. The response's does not."""
    asked, model = (_without_window(name).rpartition("/")[2] for name in (route.asked, route.model))
    name = asked if _BEDROCK_ID.match(asked) else model
    lookups = [_Lookup(name, "aws"), _Lookup(_BEDROCK_GEOGRAPHY.sub("", name), "aws")]
    if name.startswith("global."):  # at the maker's own price
        lookups.append(_Lookup(model_family(name)))
    return lookups


def _without_window(model: str) -> str:
    return re.sub(r"\[\w+\]$", "", model)
