"""OpenCode's sessions and messages, which are the same in its database, its exports and its older files."""

from typing import Annotated

import msgspec
from msgspec import Meta, Raw, Struct

from cachetui.ingest.exchange import ABSENT, Json
from cachetui.ingest.formats.agents.billing import Bill, Count
from cachetui.ingest.pieces import IMAGE_SIZE, Part, Topic, target_of
from cachetui.ingest.times import LAST_SECOND


class Times(Struct, gc=False):
    """In milliseconds."""

    created: Annotated[float, Meta(ge=0, lt=LAST_SECOND * 1000)] = 0
    completed: float | None = None
    compacted: float | None = None  # when a tool's output was pruned from the history


class Session(Struct, gc=False):
    id: str = ""
    parentID: str | None = None
    title: str = ""
    directory: str = ""
    time: Times = msgspec.field(default_factory=Times)


class _Cache(Struct, frozen=True, gc=False):
    read: Count = 0
    write: Count = 0


class _Tokens(Struct, frozen=True, gc=False):
    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    total: Count | None = None
    cache: _Cache = _Cache()

    @property
    def bill(self) -> Bill:
        """Reasoning is inside `output` up to version 1.3 and beside it later, and only the total tells which."""
        read, write = self.cache.read, self.cache.write
        rest = (self.total or 0) - read - write - self.input
        is_beside = rest >= self.output + self.reasoning or self.reasoning > self.output
        return Bill(read, write, self.input, self.output + (self.reasoning if is_beside else 0))


class Info(Struct, gc=False):
    role: str
    time: Times
    sessionID: str = ""
    providerID: str = ""
    modelID: str = ""
    agent: str | None = None
    mode: str | None = None  # the agent, in older versions
    variant: str | None = None
    summary: Raw = ABSENT  # true for a compaction. A user's message has its diffs here
    tokens: _Tokens = _Tokens()

    @property
    def has_failed(self) -> bool:
        return bool(self.time.completed) and not any(self.tokens.bill)

    @property
    def is_compaction(self) -> bool:
        return self.role == "assistant" and (self.agent == "compaction" or bytes(self.summary) == b"true")


class _ToolState(Struct, gc=False):
    input: Json = None
    output: Raw = ABSENT
    error: Raw = ABSENT
    time: Times | None = None


class _Part(Struct, gc=False):
    type: str = ""
    text: Raw = ABSENT
    synthetic: bool | None = None
    ignored: bool | None = None
    mime: str = ""
    tool: str = ""
    callID: str = ""
    state: _ToolState | None = None


class Message(Struct, gc=False):
    info: Info
    stored_parts: list[_Part] = msgspec.field(default_factory=list, name="parts")

    @property
    def prunings(self) -> list[float]:
        states = (part.state for part in self.stored_parts if part.state)
        return [state.time.compacted for state in states if state.time and state.time.compacted]

    @property
    def parts(self) -> list[Part]:
        speech = Topic.USER if self.info.role == "user" else Topic.SUMMARY if self.info.is_compaction else Topic.REPLY
        parts = []
        for part in self.stored_parts:
            if state := part.state:
                size, result = len(msgspec.json.encode(state.input)), max(state.output, state.error, key=len)
                parts.append(Part(Topic.CALL, state.input, size, part.tool, target_of(state.input), part.callID))
                parts.append(Part(Topic.RESULT, result, len(result), part.tool, "", part.callID))
            elif part.type == "text" and not part.ignored:
                parts.append(Part(Topic.REMINDER if part.synthetic else speech, part.text, len(part.text)))
            elif part.type == "reasoning" and speech is Topic.REPLY:
                parts.append(Part(Topic.THINKING, part.text, 0))  # the log has a summary of it at most
            elif part.mime.startswith("image/"):
                parts.append(Part(Topic.IMAGE, "", IMAGE_SIZE))
        return parts


class Export(Struct, gc=False):
    info: Session


MESSAGE = msgspec.json.Decoder(Message, strict=False)
SESSION = msgspec.json.Decoder(Session, strict=False)
EXPORT = msgspec.json.Decoder(Export, strict=False)
