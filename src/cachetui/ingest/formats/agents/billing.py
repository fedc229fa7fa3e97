"""Agents that serve many providers log every bill in one form of their own. This gives it back what that form hides."""

import re
from typing import Annotated, NamedTuple

from msgspec import Meta

from cachetui.ingest.exchange import Exchange, Json

Count = Annotated[int, Meta(ge=0, lt=2**40)]

_LOCAL = re.compile(r"ollama|lm-?studio|llama[-._]?(cpp|swap|server)|vllm|sglang|mlx|local(host)?", re.IGNORECASE)
_LOCAL_URL = "http://localhost"
# Through these, Claude's writes may be logged as plain input.
_GATEWAYS = {
    "github-copilot": "https://api.githubcopilot.com",
    "github-copilot-enterprise": "https://api.githubcopilot.com",
    "openrouter": "https://openrouter.ai",
}


class Bill(NamedTuple):
    """The first four never overlap."""

    read: int
    write: int
    uncached: int
    output: int
    write_long: int | None = None  # the part of `write` that lasts an hour

    def as_response(self, model: str) -> dict[str, Json]:
        usage: dict[str, Json] = {
            "input_tokens": self.uncached,
            "cache_read_input_tokens": self.read,
            "cache_creation_input_tokens": self.write,
            "output_tokens": self.output,
        }
        if self.write and (long := self.write_long) is not None:
            usage["cache_creation"] = {
                "ephemeral_5m_input_tokens": self.write - long,
                "ephemeral_1h_input_tokens": long,
            }
        return {"model": model, "usage": usage}


class Providers:
    """Those of one session. A count that a provider leaves out is logged as 0, so a 0 tells only after a real one."""

    def __init__(self) -> None:
        self._count_reads: set[str] = set()
        self._count_writes: set[str] = set()

    def exchange(self, provider: str, model: str, bill: Bill, line: int, offset: int, length: int) -> Exchange:
        if bill.read:
            self._count_reads.add(provider)
        if bill.write:
            self._count_writes.add(provider)
        response, url = bill.as_response(model), _GATEWAYS.get(provider, "")
        response["provider"] = provider
        if url and provider not in self._count_writes:
            del response["usage"]["cache_creation_input_tokens"]
        elif _LOCAL.fullmatch(provider):
            url = _LOCAL_URL
            if provider not in self._count_reads:
                del response["usage"]["cache_read_input_tokens"]
        return Exchange(line, offset, length, None, response, url)
