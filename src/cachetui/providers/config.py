"""The built-in cache rules, and the user's overrides of rules and prices."""

import re
import tomllib
from datetime import date
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from cachetui.errors import UsageError
from cachetui.locations import config_folder
from cachetui.providers.call import Route
from cachetui.providers.servers import SERVERS

Count = Annotated[int, Meta(ge=1)]
Price = Annotated[float, Meta(ge=0, le=1e9)]


class Entry(Struct, kw_only=True, forbid_unknown_fields=True):
    model: str = ""
    host: str = ""

    def __post_init__(self) -> None:
        for pattern in (self.model, self.host):
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"{pattern!r} is not a regular expression ({error})") from error

    def matches(self, family: str, route: Route) -> bool:
        named = self.model == route.model or re.search(self.model, family, re.IGNORECASE)
        return bool(named and re.search(self.host, route.host))


class RuleEntry(Entry, kw_only=True):
    dated: date | None = None
    source: str = ""
    caching: str | None = None
    markers: bool | None = None
    marks_the_end: bool | None = None
    minimum: Annotated[int, Meta(ge=0)] | None = None
    lifetime: Count | None = None
    outlives_lifetime: bool | None = None
    fades_after: Count | None = None
    lookback: Count | None = None
    reads_at_message_ends: bool | None = None
    step: Count | None = None
    learns_step: bool | None = None
    lag: Count | None = None
    keeps_thinking: bool | None = None
    default_effort: str | None = None
    default_thinking: str | None = None
    keyed_on: tuple[str, ...] | None = None
    reads_count_to_limit: bool | None = None
    self_hosted: bool | None = None
    server: str | None = None
    cache_tokens: Count | None = None
    price_factor: Price | None = None
    long_write_factor: Price | None = None
    search_fee: Price | None = None
    one_search_fee: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.server is not None and self.server not in SERVERS:
            raise ValueError(f"{self.server!r} is not one of the servers {', '.join(SERVERS)}")

    def matches(self, family: str, route: Route) -> bool:
        return self.caching in (None, route.caching) and super().matches(family, route)


class PriceEntry(Entry, kw_only=True):
    """US dollars for a million tokens, or a thousand searches."""

    tier: str | None = None
    input: Price
    output: Price
    read: Price | None = None
    write: Price | None = None
    write_long: Price | None = None
    search: Price | None = None
    file_search: Price | None = None

    def matches(self, family: str, route: Route) -> bool:
        on_its_tier = self.tier is None or any(value == self.tier for _, value in route.pricing)
        return on_its_tier and super().matches(family, route)


class _File(Struct, forbid_unknown_fields=True):
    rules: list[RuleEntry] = []
    prices: list[PriceEntry] = []


class Config(Struct):
    built_in_rules: list[RuleEntry]
    rules: list[RuleEntry]
    prices: list[PriceEntry]
    server: str | None = None  # as the command line names it


def load_config(server: str | None = None) -> Config:
    path = config_folder() / "config.toml"
    user = _read(path) if path.is_file() else _File()
    return Config(_read(Path(__file__).with_name("rules.toml")).rules, user.rules, user.prices, server)


def _read(path: Path) -> _File:
    try:
        return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), _File)
    except (OSError, ValueError) as error:
        raise UsageError(f"{path}: {error}") from error
