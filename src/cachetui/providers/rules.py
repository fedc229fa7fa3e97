"""Which cache a call went to, and how that cache behaves."""

import ipaddress
import re
from functools import lru_cache

import msgspec
from msgspec import Struct

from cachetui.providers.call import SHORT, Route
from cachetui.providers.config import Config, RuleEntry

_DECORATION = re.compile(r"^.*/|^(?:[a-z-]+\.)?(?:anthropic|amazon|openai)\.|\[\w+\]$|-v\d+(?::\d+)?$|-latest$")
_DATE = re.compile(r"[-@]20\d\d-?\d\d-?\d\d")
_VERSION_FIRST = re.compile(r"claude-([4-9](?:-\d)?)-([a-z]+)")
_PROFILE = ":application-inference-profile/"  # hides its model on Bedrock, where a cache needs a cachePoint
_HOSTED_ONLY = re.compile(r"claude|gpt-[3-9]|^o[134]\b|codex|gemini|grok|nova-")


class Rules(Struct, frozen=True, gc=False):
    markers: bool = False  # entries exist only where a marker wrote one; otherwise any prefix can be read
    marks_the_end: bool = False
    minimum: int = 0
    lifetime: int | None = None
    outlives_lifetime: bool = False
    fades_after: int | None = None
    lookback: int = 20
    reads_at_message_ends: bool = False  # behind a marker, it looks only where a message ends
    step: int = 1
    keeps_thinking: bool = True
    default_effort: str | None = None
    default_thinking: str = "disabled"
    keyed_on: tuple[str, ...] = ()  # settings that stand before the whole prompt
    reads_count_to_limit: bool = True
    self_hosted: bool = False  # no price, no expiry, and it caches its own replies
    # What the price tables leave out.
    price_factor: float = 1
    long_write_factor: float = 1  # over a short write
    search_fee: float | None = None  # US dollars for a thousand
    one_search_fee: bool = False

    def cacheable(self, tokens: int) -> int:
        """How much of a prefix an automatic cache holds."""
        return tokens - tokens % self.step if tokens >= self.minimum else 0


@lru_cache(maxsize=1024)
def model_family(model: str) -> str:
    """One spelling for all of a model's ids: dated, or with a cloud's or a gateway's decoration."""
    name = _DATE.sub("", _DECORATION.sub("", _DECORATION.sub("", model.lower()))).replace(".", "-")
    return _VERSION_FIRST.sub(r"claude-\2-\1", name)


def rules_for(route: Route, config: Config) -> Rules:
    family = model_family(route.model)
    rules = Rules()
    for entry in config.built_in_rules:
        if not entry.host:
            rules = _apply(rules, entry, family, route)
    # The rules follow the server and not the request's shape.
    if route.takes_markers is False or not _HOSTED_ONLY.search(family):
        if _takes_markers(route):
            rules = Rules(markers=True, lifetime=SHORT, minimum=512)
        elif _is_private(route.host) or (route.takes_markers is False and not route.host):
            rules = Rules(self_hosted=True, step=16)
        else:
            rules = msgspec.structs.replace(rules, markers=False, lifetime=None)
    # What is known of a host outranks that guess.
    for entry in (*(entry for entry in config.built_in_rules if entry.host), *config.rules):
        rules = _apply(rules, entry, family, route)
    return rules


def _takes_markers(route: Route) -> bool:
    """Of a model that is hidden or unknown. Bedrock refuses a cachePoint that the model cannot use."""
    if route.takes_markers or route.host == "api.anthropic.com" or _PROFILE in route.asked:
        return True
    return route.dialect == "converse" and route.caching == "markers"


def _apply(rules: Rules, entry: RuleEntry, family: str, route: Route) -> Rules:
    if not entry.matches(family, route):
        return rules
    changes = {name: getattr(entry, name) for name in Rules.__struct_fields__ if getattr(entry, name) is not None}
    return msgspec.structs.replace(rules, **changes)


def _is_private(host: str) -> bool:
    name = re.sub(r":\d+$", "", host).strip("[]")
    try:
        return not ipaddress.ip_address(name).is_global
    except ValueError:
        return bool(name) and ("." not in name or name.endswith((".localhost", ".local", ".internal", ".lan", ".svc")))
