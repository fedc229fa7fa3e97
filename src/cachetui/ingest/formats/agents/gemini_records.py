"""The records of a Gemini CLI session, and what each puts into a prompt."""

import msgspec
from msgspec import Raw, Struct

from cachetui.ingest.exchange import ABSENT, Json
from cachetui.ingest.formats.agents.billing import Count
from cachetui.ingest.pieces import IMAGE_SIZE, Part, Topic, target_of


class Tokens(Struct, gc=False):
    input: Count = 0  # with what was cached
    cached: Count = 0
    output: Count = 0  # without thoughts
    thoughts: Count = 0
    tool: Count = 0

    def as_usage(self) -> dict[str, int]:
        return {
            "promptTokenCount": self.input,
            "cachedContentTokenCount": self.cached,
            "candidatesTokenCount": self.output,
            "thoughtsTokenCount": self.thoughts,
            "toolUsePromptTokenCount": self.tool,
        }


class _Content(Struct, gc=False):
    """A tool's call and its result are taken from `toolCalls`, which every version has."""

    text: str = ""
    inlineData: Raw = ABSENT


class _ToolCall(Struct, gc=False):
    id: str = ""
    name: str = ""
    args: Json = None
    result: Raw = ABSENT
    timestamp: Json = None


class Message(Struct, gc=False):
    id: str = ""
    type: str = ""
    timestamp: Json = None
    content: list[_Content | str] | _Content | str | None = None
    model: str | None = None
    tokens: Tokens | None = None
    toolCalls: list[_ToolCall] | None = None

    @property
    def parts(self) -> list[Part]:
        if self.type not in ("user", "gemini"):  # a notice on the screen
            return []
        parts = [Part(Topic.THINKING, "", 0)] if self.tokens and self.tokens.thoughts else []
        for content in self.content if isinstance(self.content, list) else [self.content or ""]:
            if text := content if isinstance(content, str) else content.text:
                parts.append(Part(self._topic_of(text), text, len(text)))
            elif isinstance(content, _Content) and content.inlineData is not ABSENT:
                parts.append(Part(Topic.IMAGE, "", IMAGE_SIZE))
        for call in self.toolCalls or ():
            size = len(msgspec.json.encode(call.args))
            parts.append(Part(Topic.CALL, call.args, size, call.name, target_of(call.args), call.id))
            parts.append(Part(Topic.RESULT, call.result, len(call.result), call.name, "", call.id))
        return parts

    def _topic_of(self, text: str) -> Topic:
        if self.type == "gemini":
            return Topic.REPLY
        if text.rstrip().endswith("</state_snapshot>"):
            return Topic.SUMMARY
        return Topic.REMINDER if text.startswith("<session_context>") else Topic.USER


class _Update(Struct, gc=False):
    sessionId: str | None = None  # it is set again on a resume
    summary: str | None = None
    messages: list[Message] | None = None  # the whole history


class Record(Message, gc=False):
    """The header, a message or a change. An older session is one header, with its messages in it."""

    sessionId: str | None = None
    kind: str | None = None
    summary: str | None = None
    messages: list[Message] | None = None
    update: _Update | None = msgspec.field(default=None, name="$set")
    rewind_to: str | None = msgspec.field(default=None, name="$rewindTo")

    @property
    def held(self) -> list[Message]:
        return [self] if self.id else (self.update or self).messages or []


RECORD = msgspec.json.Decoder(Record, strict=False)
