"""All that stays in memory of a call: counts, offsets and hashes. No prompt text."""

from msgspec import Struct

from cachetui.ingest.exchange import Lineage, Span
from cachetui.ingest.gaps import Gap
from cachetui.ingest.pieces import Pieces

TOOLS, SYSTEM, MESSAGES = range(3)
LAYERS = ("tools", "system", "messages")
SUSPECT = 3  # in place of a layer: a setting that may cost the cache, though no rule says that it does

SHORT, HOUR = 300, 3600

Terms = tuple[tuple[str, str], ...]  # on which a call was served, named as genai-prices names them
US_ONLY = ("inference_geo", "us")
FAST = ("speed", "fast")
UNBILLED = ("billed", "no")  # the provider reports the tokens, and waives them


class Usage(Struct, gc=False, array_like=True):
    """Tokens as billed. `read`, `write` and `uncached` never overlap."""

    read: int = 0
    write: int = 0
    uncached: int = 0
    output: int = 0
    write_long: int = 0  # the part of `write` on the longer, dearer lifetime
    lifetime: int | None = None  # of the end of what was written. If the bill has none, `write_long` is an estimate
    searches: int = 0
    counted: bool = True  # the server reported a cached count, even if 0
    looped: bool = False  # server tools ran, so the counts are of several passes
    first_pass: "Usage | None" = None
    file_searches: int = 0
    media: tuple[tuple[str, int], ...] = ()  # how many of the tokens above are not text, by the name of their price
    summed: bool = False  # over many calls, so it tells of no one prompt

    @property
    def prompt(self) -> int:
        return self.read + self.write + self.uncached

    @property
    def paid(self) -> int:
        """The input tokens that were not read."""
        return self.write + self.uncached


class Route(Struct, frozen=True, gc=False, array_like=True, cache_hash=True):
    """Who served a call, and on what terms. Many calls share one."""

    model: str = ""
    asked: str = ""
    dialect: str = ""
    host: str = ""
    upstream: str = ""
    takes_markers: bool | None = None  # as the bill shows it
    pricing: Terms = ()
    account: int = 0  # a hash of the organisation, workspace or deployment that the response names
    caching: str = ""  # what the request asks of the cache: "markers", or a retention such as "24h"
    server: str = ""  # the self-hosted server that the response gives away


class Marker(Struct, frozen=True, gc=False, array_like=True):
    layer: int
    block: int  # its key
    lifetime: int


class Setting(Struct, frozen=True, gc=False, array_like=True):
    path: str
    layer: int  # the first that a change costs
    digest: int


class Preamble(Struct, frozen=True, gc=False, array_like=True, cache_hash=True):
    """What stands before the messages, each layer as the key of its last block. Many calls share one."""

    tools: int
    system: int
    markers: tuple[Marker, ...] = ()
    settings: tuple[Setting, ...] = ()


class Outline(Struct, gc=False, array_like=True):
    """A rendered request."""

    preamble: Preamble
    messages: int  # the key of their last block
    markers: tuple[Marker, ...] = ()
    end_marker: int | None = None  # the lifetime of a marker that the server puts on the last block
    continues: str | None = None  # the id of the response that holds the history
    reply: int = 0  # kept only where a later request may continue it
    switched_off: str | None = None  # the setting with which it turns caching off
    conversation: str | None = None  # the server keeps its history, so it continues the latest call that named it
    own_markers_only: bool = False  # entries are looked for at its markers, and nowhere behind them


class Call(Struct, gc=False, array_like=True):
    line: int
    offset: int
    length: int
    route: Route
    usage: Usage | None = None
    outline: Outline | None = None
    lineage: Lineage | None = None
    id: str | None = None
    request_id: str | None = None
    started: float | None = None
    duration: float | None = None
    first_byte: float | None = None
    failure: str | None = None
    diagnosis: str | None = None  # the provider's own word on a miss
    gap: Gap | None = None
    advisors: tuple[tuple[str, Usage], ...] = ()  # other models that the call consulted
    declined: tuple[tuple[str, Usage], ...] = ()  # billed attempts of the models that refused it before a fallback
    charged: float | None = None  # US dollars, where the response states them
    client: str = ""  # the coding agent that made it
    cleared: int | None = None  # tokens that the server says it took out of the prompt
    span: Span | None = None
    tags: int = 0  # a digest of them all. The library has their text
    part: int = 0  # tells apart the calls of one line
    pieces: Pieces | None = None
    prefill: float | None = None  # seconds that the server says it spent on the prompt
    queued: float | None = None  # and before it began
    serial: int = 0  # its identity, which outlasts a move to another file or a fuller copy
    file: int = 0
    scope: int = 0  # calls share a cache only within one. Each test's cassette is a scope of its own
    order: float = 0  # when to replay it: its start, or what stands in for one


def is_from_transcript(call: Call) -> bool:
    return bool(call.lineage and call.lineage.client)
