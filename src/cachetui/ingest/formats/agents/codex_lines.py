"""The lines of a Codex transcript. Each kind has a payload of its own."""

from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from cachetui.ingest.exchange import Json

P = TypeVar("P")


class Line(Struct, Generic[P], gc=False):
    payload: P
    type: str | None = None
    timestamp: Json = None


class Kind(Struct, gc=False):
    """Enough of any payload to tell what it is. Its prose is skipped and not parsed."""

    type: str = ""
    role: str | None = None

    @property
    def is_input(self) -> bool:
        """Whether it is something that the next call sends, and not something that a call returned."""
        return self.type.endswith("_output") or self.role in ("user", "developer")


class _Spawn(Struct, gc=False):
    parent_thread_id: str | None = None


class _Subagent(Struct, gc=False):
    thread_spawn: _Spawn | None = None


class _Source(Struct, gc=False):
    subagent: _Subagent | str | None = None


class _Base(Struct, gc=False):
    thread_id: str = ""


class Thread(Struct, gc=False):
    id: str = ""
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    history_base: _Base | None = None
    source: _Source | str | None = None

    @property
    def parent(self) -> str | None:
        """The thread that spawned this one."""
        match self.source:
            case _Source(_Subagent(_Spawn(str(parent)))):
                return self.parent_thread_id or parent
        return self.parent_thread_id


class Context(Struct, gc=False):
    model: str | None = None
    effort: str | None = None


class _Settings(Struct, gc=False):
    service_tier: str | None = None


class _SettingsApplied(Struct, gc=False):
    thread_settings: _Settings


class Counts(Struct, frozen=True, gc=False):
    input_tokens: int
    cached_input_tokens: int | None = None
    output_tokens: int = 0
    cache_write_input_tokens: int | None = None

    def plus(self, other: "Counts", times: int = 1) -> "Counts":
        return Counts(
            self.input_tokens + times * other.input_tokens,
            (self.cached_input_tokens or 0) + times * (other.cached_input_tokens or 0),
            self.output_tokens + times * other.output_tokens,
        )

    def as_usage(self) -> Json:
        """As the Responses API has it."""
        details = {"cached_tokens": self.cached_input_tokens, "cache_write_tokens": self.cache_write_input_tokens}
        return {"input_tokens": self.input_tokens, "input_tokens_details": details, "output_tokens": self.output_tokens}


class UsageRecord(Struct, gc=False):
    usage: Counts
    thread_id: str | None = None
    response_id: str | None = None
    model: str | None = None


class Tally(Struct, gc=False):
    total_token_usage: Counts
    last_token_usage: Counts


class _TokenCount(Struct, gc=False):
    info: Tally | None = None


class _Text(Struct, gc=False):
    text: str = ""


class _Item(Struct, gc=False):
    type: str = ""
    content: list[_Text] = []


class _Prose(Struct, gc=False):
    type: str = ""
    cwd: str | None = None
    message: str = ""
    item: _Item | None = None

    @property
    def prompt(self) -> str:
        """What the user typed."""
        if self.item and self.item.type == "UserMessage":
            return "".join(part.text for part in self.item.content)
        return self.message if self.type == "user_message" else ""


LINE = msgspec.json.Decoder(Line[Kind])
THREAD = msgspec.json.Decoder(Line[Thread])
CONTEXT = msgspec.json.Decoder(Line[Context])
SETTINGS = msgspec.json.Decoder(Line[_SettingsApplied])
USAGE_RECORD = msgspec.json.Decoder(Line[UsageRecord])
TOKEN_COUNT = msgspec.json.Decoder(Line[_TokenCount])
PROSE = msgspec.json.Decoder(Line[_Prose])
