"""The lines of a Claude Code transcript, typed so that their prose is skipped and not parsed."""

import re

import msgspec
from msgspec import Raw, Struct

from cachetui.ingest.exchange import ABSENT, Json

MARKUP = re.compile(r"\s*(<[a-z-]+>|Caveat: |\[Request interrupted)")


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: Raw = ABSENT
    usage: Raw = ABSENT
    stop_reason: str | None = None
    stop_details: Json = None
    diagnostics: Json = None


class Detail(Struct, gc=False):
    type: str | None = None
    hookName: str | None = None
    agentId: str | None = None
    message: Raw = ABSENT  # of a subagent's progress: one of its own lines


class Link(Struct, gc=False):
    """All that is needed of a line of a kind that we do not know."""

    type: str | None = None
    uuid: str | None = None
    parentUuid: str | None = None


class Line(Link, gc=False):
    logicalParentUuid: str | None = None
    subtype: str | None = None
    sessionId: str | None = None
    agentId: str | None = None
    isSidechain: bool | None = None
    timestamp: Json = None
    version: str | None = None
    requestId: str | None = None
    requestRef: str | None = None
    isMeta: bool | None = None
    isCompactSummary: bool | None = None
    message: Message | None = None
    attachment: Detail | None = None
    data: Detail | None = None


class _Error(Struct, gc=False):
    status: Json = None


class Failure(Struct, gc=False):
    error: _Error | str | None = None

    @property
    def status(self) -> int | None:
        status = self.error.status if isinstance(self.error, _Error) else None
        return status if isinstance(status, int) and 100 <= status < 600 else None


class _Text(Struct, gc=False):
    text: str | None = None


class _Said(Struct, gc=False):
    content: str | list[_Text] = ""


class Prose(Struct, gc=False):
    """What a line has to give to a conversation's name."""

    type: str | None = None
    cwd: str | None = None
    customTitle: str | None = None
    aiTitle: str | None = None
    isMeta: bool | None = None
    isCompactSummary: bool | None = None
    message: _Said | None = None

    @property
    def prompt(self) -> str | None:
        """What the user typed, as against what Claude Code says in their name."""
        if self.type != "user" or self.isMeta or self.isCompactSummary or not self.message:
            return None
        content = self.message.content
        texts = [content] if isinstance(content, str) else [block.text for block in content]
        return next((text for text in texts if text and not MARKUP.match(text)), None)


_LINE = msgspec.json.Decoder(Line)
FAILURE = msgspec.json.Decoder(Failure)
PROSE = msgspec.json.Decoder(Prose)
_LINK = msgspec.json.Decoder(Link)


def parse(data: bytes | Raw) -> Line:
    """Keeps the chain whole across a line whose fields mean something else. A damaged call is an error."""
    try:
        return _LINE.decode(data)
    except msgspec.ValidationError:
        link = _LINK.decode(data)
        if link.type == "assistant":
            raise
        return Line(link.type, link.uuid, link.parentUuid)


def nested_in(progress: Detail) -> Line:
    """The line of a subagent that its parent's transcript repeats."""
    nested = progress.message.copy()  # the outer line can repeat the whole history
    return parse(nested) if bytes(nested) != b"null" else Line()


def events_between(previous: Line, between: list[Line], first: Line) -> tuple[str, ...]:
    """What happened between two calls, from the first line of each and the lines between them."""
    events = []
    if first.version != previous.version:
        events.append("upgrade")
    if first.sessionId != previous.sessionId:
        events.append("resume")
    for line in between:
        if line.type == "user" and line.message:
            opening = str(memoryview(line.message.content)[:200], "latin-1")
            if "tool_reference" in opening:
                events.append("tool_reference")
            elif opening.startswith('"<command-name>/exit<'):
                events.append("resume")
            elif '"[Request interrupted' in opening:
                events.append("interrupt")
        elif line.subtype in ("compact_boundary", "microcompact_boundary"):
            events.append("compaction")
        elif detail := line.attachment or line.data:
            if detail.hookName == "SessionStart:resume":
                events.append("resume")
            elif detail.type == "deferred_tools_delta":
                events.append("tool_list")
            elif detail.type in ("plan_mode", "plan_mode_exit", "auto_mode"):
                events.append("permission_mode")
    return tuple(events)
