"""The service tier of a call, which every API names in another place and in other words."""

from cachetui.ingest.exchange import Exchange, Json
from cachetui.providers.bills.answer import Answer, label
from cachetui.providers.call import Terms
from cachetui.providers.shapes import member

_HEADERS = ("x-amzn-bedrock-service-tier", "x-gemini-service-tier")
_PREFIXES = ("service_tier_", "traffic_type_", "on_demand_")
_STANDARD = frozenset({"standard", "standard_only", "default", "auto", "on_demand", "unspecified"})


def terms_of(exchange: Exchange, answer: Answer) -> Terms:
    """The server may serve another tier than was asked for, so the request counts only if nothing else says."""
    named = exchange.service_tier or answer.tier or _in_headers(exchange) or _asked_for(exchange)
    if not named or named in _STANDARD:
        return answer.terms
    tier = named.lower()
    for prefix in _PREFIXES:
        tier = tier.removeprefix(prefix)
    if tier in _STANDARD:
        return answer.terms
    return (("processing" if tier == "batch" else "service_tier", tier), *answer.terms)


def tier_name(value: Json) -> str | None:
    """Bedrock wraps it in an object."""
    return label(member(value, "type") or value) if value else None


def _in_headers(exchange: Exchange) -> str | None:
    if not exchange.response_headers:
        return None
    return next((label(value) for name, value in exchange.response_headers.items() if name.lower() in _HEADERS), None)


def _asked_for(exchange: Exchange) -> str | None:
    body = exchange.request
    return tier_name(body.service_tier or body.serviceTier) if body else None
