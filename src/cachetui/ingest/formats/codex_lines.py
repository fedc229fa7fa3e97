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


class _Spawn(Struct, gc=False):
    parent_thread_id: str | None = None


class _Subagent(Struct, gc=False):
    thread_spawn: _Spawn | None = None


class _Source(Struct, gc=False):
    subagent: _Subagent | str | None = None


class Thread(Struct, gc=False):
    id: str = ""
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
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


class Counts(Struct, frozen=True, gc=False):
    input_tokens: int
    cached_input_tokens: int | None = None
    output_tokens: int = 0
    cache_write_input_tokens: int | None = None


class Tally(Struct, gc=False):
    total_token_usage: Counts
    last_token_usage: Counts


class _TokenCount(Struct, gc=False):
    info: Tally | None = None


class _Prose(Struct, gc=False):
    type: str = ""
    cwd: str | None = None
    message: str = ""


LINE = msgspec.json.Decoder(Line[Kind])
THREAD = msgspec.json.Decoder(Line[Thread])
CONTEXT = msgspec.json.Decoder(Line[Context])
TOKEN_COUNT = msgspec.json.Decoder(Line[_TokenCount])
PROSE = msgspec.json.Decoder(Line[_Prose])
