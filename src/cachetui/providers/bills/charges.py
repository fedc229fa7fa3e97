"""What a response says was charged for it. That outranks any price list."""

from typing import Annotated

from msgspec import Meta, Struct, convert

from cachetui.providers.shapes import Object

_Dollars = Annotated[float, Meta(ge=0, le=1e9)]
_TICKS_PER_DOLLAR = 1e10


class _Itemised(Struct, gc=False):
    total_cost: _Dollars | None = None  # Perplexity
    upstream_inference_cost: _Dollars | None = None  # OpenRouter


class _Charge(Struct, gc=False):
    cost: _Dollars | _Itemised | None = None
    cost_details: _Itemised | None = None
    is_byok: bool | None = None
    cost_in_usd_ticks: Annotated[int, Meta(ge=0, le=2**62)] | None = None  # xAI


def charged(counts: Object) -> float | None:
    if "cost" not in counts and "cost_in_usd_ticks" not in counts:
        return None
    charge = convert(counts, _Charge, strict=False)
    if charge.cost_in_usd_ticks is not None:
        return charge.cost_in_usd_ticks / _TICKS_PER_DOLLAR
    if isinstance(charge.cost, _Itemised):
        return charge.cost.total_cost
    if not charge.is_byok:
        return charge.cost
    # With the user's own key, `cost` is only the gateway's fee.
    upstream = charge.cost_details.upstream_inference_cost if charge.cost_details else None
    return None if upstream is None else upstream + (charge.cost or 0)
