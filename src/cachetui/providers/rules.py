"""Which cache a call went to, and how that cache behaves."""

import ipaddress
import re
from functools import lru_cache, reduce

from msgspec import Struct
from msgspec.structs import replace

from cachetui.providers.call import SHORT, Route
from cachetui.providers.config import Config, RuleEntry
from cachetui.providers.servers import SERVERS, UNKNOWN, Server

_DECORATION = re.compile(r"^.*/|^(?:[a-z-]+\.)?(?:anthropic|amazon|openai)\.|\[\w+\]$|-v\d+(?::\d+)?$|-latest$")
_DATE = re.compile(r"[-@]20\d\d-?\d\d-?\d\d")
_VERSION_FIRST = re.compile(r"claude-([4-9](?:-\d)?)-([a-z]+)")
_USUAL_BLOCK = 16  # tokens, as vLLM has it
_PROFILE = ":application-inference-profile/"  # hides its model on Bedrock, where a cache needs a cachePoint
_HOSTED_ONLY = re.compile(r"claude|gpt-[3-9]|^o[134]\b|codex|gemini|grok|nova-")
# They sell tokens, though their responses may show the server that they run.
_PROVIDER = re.compile(
    r"(?:^|\.)(?:anthropic\.com|openai\.com|googleapis\.com|azure\.com|openrouter\.ai|router\.huggingface\.co"
    r"|ollama\.com|deepinfra\.com|together\.(?:ai|xyz)|fireworks\.ai|novita\.ai|nebius\.(?:ai|com)|hyperbolic\.xyz"
    r"|inference\.baseten\.co|chutes\.ai|siliconflow\.(?:cn|com)|api\.nvidia\.com|ai\.cloud\.ovh\.net|scaleway\.ai"
    r"|cloudflare\.com|aliyuncs\.com|deepseek\.com|mistral\.ai|moonshot\.(?:ai|cn)|z\.ai|x\.ai|groq\.com)$"
    r"|^bedrock"
)


class Rules(Struct, frozen=True, gc=False, cache_hash=True):
    markers: bool = False  # entries exist only where a marker wrote one; otherwise any prefix can be read
    marks_the_end: bool = False
    minimum: int = 0
    lifetime: int | None = None
    outlives_lifetime: bool = False
    fades_after: int | None = None
    lookback: int = 20
    reads_at_message_ends: bool = False  # behind a marker, it looks only where a message ends
    step: int = 1
    lag: int = 0  # tokens by which a read may trail an unchanged prefix
    keeps_thinking: bool = True
    default_effort: str | None = None
    default_thinking: str = "disabled"
    keyed_on: tuple[str, ...] = ()  # settings that stand before the whole prompt
    reads_count_to_limit: bool = True
    self_hosted: bool = False  # no price, no expiry, and it caches its own replies
    server: str = ""  # which one, if that is known
    learns_step: bool = False  # from the reads, once there are any
    cache_tokens: int | None = None
    # What the price tables leave out.
    price_factor: float = 1
    long_write_factor: float = 1  # over a short write
    search_fee: float | None = None  # US dollars for a thousand
    one_search_fee: bool = False

    @property
    def own_server(self) -> Server:
        return SERVERS.get(self.server, UNKNOWN)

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
    own = [entry for entry in config.rules if entry.matches(family, route)]
    stated = [entry for entry in own if entry.server or entry.self_hosted is not None]
    named = next((entry.server for entry in reversed(own) if entry.server), _server_of(route, family, config))
    if stated[-1].self_hosted is not False if stated else named:
        rules = _self_hosted(named)
    else:
        rules = _by_model_and_host(route, family, config)
    for entry in own:
        rules = _apply(rules, entry)
    return rules


def _server_of(route: Route, family: str, config: Config) -> str:
    """As its response shows it, or else as the command line names it."""
    is_an_agents_own_model = not route.host and _HOSTED_ONLY.search(family)
    named = route.server or ("" if is_an_agents_own_model else config.server or "")
    return "" if named and (route.upstream or _PROVIDER.search(route.host)) else named


def _self_hosted(name: str) -> Rules:
    step = SERVERS.get(name, UNKNOWN).step
    return Rules(self_hosted=True, server=name, step=step or _USUAL_BLOCK, learns_step=step is None)


def _by_model_and_host(route: Route, family: str, config: Config) -> Rules:
    entries = [entry for entry in config.built_in_rules if entry.matches(family, route)]
    rules = reduce(_apply, (entry for entry in entries if not entry.host), Rules())
    # The rules follow the server and not the request's shape.
    if route.takes_markers is False or not _HOSTED_ONLY.search(family):
        if _takes_markers(route):
            rules = Rules(markers=True, lifetime=SHORT, minimum=512)
        elif _is_private(route.host) or (route.takes_markers is False and not route.host):
            rules = _self_hosted("")
        else:
            rules = replace(rules, markers=False, lifetime=None)
    # What is known of a host outranks that guess.
    return reduce(_apply, (entry for entry in entries if entry.host), rules)


def _takes_markers(route: Route) -> bool:
    """Of a model that is hidden or unknown. Bedrock refuses a cachePoint that the model cannot use."""
    if route.takes_markers or route.host == "api.anthropic.com" or _PROFILE in route.asked:
        return True
    return route.dialect == "converse" and route.caching == "markers"


def _apply(rules: Rules, entry: RuleEntry) -> Rules:
    stated = {name: getattr(entry, name, None) for name in Rules.__struct_fields__}
    if entry.step and entry.learns_step is None:
        stated["learns_step"] = False
    return replace(rules, **{name: value for name, value in stated.items() if value is not None})


def _is_private(host: str) -> bool:
    name = re.sub(r":\d+$", "", host).strip("[]")
    try:
        return not ipaddress.ip_address(name).is_global
    except ValueError:
        return bool(name) and ("." not in name or name.endswith((".localhost", ".local", ".internal", ".lan", ".svc")))
