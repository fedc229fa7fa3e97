"""Sorts a Claude Code transcript's `assistant` lines into calls."""

from collections import defaultdict

import msgspec
from msgspec import Raw, Struct

from cachetui.ingest.exchange import Json
from cachetui.ingest.formats.agents.claude_lines import Line, Message

_SHORTEST_UNIQUE_ID = 16  # characters; some servers number their replies, or give them all one name
_PROMPT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_USAGE = msgspec.json.Decoder(dict[str, Json] | None)


class Reply(Struct, gc=False):
    """The lines of one call."""

    key: str  # the same in every copy of the call
    first: Line
    message: Message  # of its last line
    line: int
    offset: int
    end: int = 0
    usages: list[Raw] = []
    parts: list[Raw] = []
    agent: str = ""
    produced: dict[str | int, bytes] = {}  # the packed parts of each line, which a file may hold twice
    calls: list[str] = []  # the ids of its tool calls

    @property
    def usage(self) -> dict[str, Json] | None:
        """The last line has the final output count. A line copied across a compaction has only zeros."""
        for usage in map(_USAGE.decode, reversed(self.usages)):
            if usage and (usage.get("output_tokens") or any(map(usage.get, _PROMPT_COUNTS))):
                return usage
        return None


class Replies:
    """The lines of a call share a message id. Behind some relays, so do the lines of different calls."""

    def __init__(self) -> None:
        self.by_uuid: dict[str | None, Reply] = {}  # of each of their lines
        self._by_id: dict[tuple[str | None, str | None], list[Reply]] = defaultdict(list)  # and by agent

    def add(self, entry: Line, message: Message, line: int, offset: int) -> Reply:
        namesakes = self._by_id[message.id, entry.agentId]
        reply = self._continued_by(entry, message, namesakes[-1]) if namesakes else None
        if reply is None:
            reply = Reply(_key(entry, message, line, len(namesakes)), entry, message, line, offset)
            namesakes.append(reply)
        if entry.uuid:
            self.by_uuid[entry.uuid] = reply
        reply.message = message
        reply.parts.append(message.content)
        reply.usages.append(message.usage)
        return reply

    def _continued_by(self, entry: Line, message: Message, latest: Reply) -> Reply | None:
        for uuid in (entry.uuid, entry.parentUuid):
            if (reply := self.by_uuid.get(uuid)) and reply.message.id == message.id:
                return reply
        # A tool's result can come between two lines of the call that asked for it.
        is_open = latest.first.requestId == entry.requestId and latest.message.stop_reason in (None, "tool_use")
        return latest if is_open and _prompt_size(latest.message) in (0, _prompt_size(message)) else None


def _key(entry: Line, message: Message, line: int, namesakes: int) -> str:
    if message.id and len(message.id) >= _SHORTEST_UNIQUE_ID and not namesakes:
        return message.id
    if entry.agentId:  # its parent's transcript repeats each of its calls, but not each of their lines
        return f"{message.id}:{entry.agentId}:{namesakes}"
    return f"{message.id}:{entry.uuid or line}"


def _prompt_size(message: Message) -> int:
    usage = _USAGE.decode(message.usage) or {}
    return sum(count for count in map(usage.get, _PROMPT_COUNTS) if isinstance(count, int))
