"""What a response says of its call, in the same terms for every provider."""

from typing import Annotated

from msgspec import Meta, Struct

from cachetui.ingest.exchange import Json
from cachetui.providers.call import HOUR, SHORT, Usage

Count = Annotated[int, Meta(ge=0, lt=2**40)] | None


class Answer(Struct, gc=False):
    usage: Usage | None = None
    id: str | None = None
    model: str | None = None
    upstream: str = ""
    takes_markers: bool | None = None
    pricing: tuple[tuple[str, str], ...] = ()
    diagnosis: str | None = None
    error: str | None = None
    prefill: float | None = None
    advisors: tuple[tuple[str, Usage], ...] = ()
    cleared: int | None = None


def split_writes(usage: Usage, short: int | None, long: int | None, lifetimes: tuple[int, int] = (SHORT, HOUR)) -> None:
    usage.write_long = min(long or 0, usage.write)
    usage.lifetime = lifetimes[0] if short else lifetimes[1] if long else None


def label(value: Json) -> str | None:
    return str(value)[:200] if value else None
