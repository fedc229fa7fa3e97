"""Rebuilds whole requests from the `api-request` lines of recent Claude Code transcripts."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress

import msgspec
import orjson
from msgspec import Raw, Struct

from cachetui.errors import MALFORMED
from cachetui.ingest.exchange import ABSENT, Body, Json
from cachetui.ingest.messages import as_json, built, parsed

# The transcript leaves out the attribution block. A stand-in keeps `system[n]` true to what was sent.
_ATTRIBUTION = {"type": "text", "text": "x-anthropic-billing-header: (not recorded)"}


class _Shape(Struct, gc=False):
    system: Raw = ABSENT
    tools: Raw = ABSENT


class _Marker(Struct, gc=False):
    path: list[str | int]
    value: Json


class Request(Struct, gc=False):
    """Any of the three kinds of line: a request, its shape, or a message that only it holds."""

    type: str
    id: str = ""
    timestamp: Json = None
    shapeHash: str = ""
    params: Raw = ABSENT
    base: str | None = None
    keep: int = 0
    tail: list[str] = []
    cacheControl: list[_Marker] = []
    shape: _Shape | None = None
    hash: str = ""
    message: Raw = ABSENT


_REQUEST = msgspec.json.Decoder(Request)
_BODY = msgspec.json.Decoder(Body)
_Content = str | list[dict[str, Json]] | None
_CONTENT = msgspec.json.Decoder(_Content)


class _History(Struct, gc=False):
    """The messages of one request: the first of an earlier one's, and then its own."""

    base: int  # the index of that history, if any of it is kept
    keep: int
    tail: list[Raw]


class Requests:
    def __init__(self) -> None:
        self.by_id: dict[str, Request] = {}
        # Roles and contents by their first line, hashed only once a request needs them.
        self.unhashed: dict[int, tuple[str, list[Raw]]] = {}
        self._shapes: dict[str, _Shape] = {}
        self._messages: dict[str, Raw] = {}
        self._histories = [_History(0, 0, [])]
        self._whole: dict[str | None, int] = {}  # the history of each request that lacks no message
        self._latest: tuple[int, list[Raw]] = 0, []  # the history that was last spelt out, which the next extends
        self._marked: dict[tuple[str, str, bytes], Raw] = {}

    def feed(self, data: bytes) -> None:
        line = _REQUEST.decode(data)
        if line.type == "api-request":
            self.by_id[line.id] = line
            self._add_history(line)
        elif line.shape:
            self._shapes[line.shapeHash] = line.shape
        elif line.hash:
            self._messages[line.hash] = line.message

    def rebuild(self, request_id: str, then: Sequence[Raw] = ()) -> Body | None:
        """The request as sent, and `then` more messages. None if a part of it is not in this file."""
        request = self.by_id[request_id]
        shape = self._shapes.get(request.shapeHash)
        if request_id not in self._whole or shape is None:
            return None
        messages = self._spelt_out(self._whole[request_id])
        try:
            body = _BODY.decode(request.params)
            body.thread = None  # the history here is whole, even if a thread carried it
            body.system = self._head(request, "system", shape.system)
            body.tools = self._head(request, "tools", shape.tools)
            body.messages = messages = [*messages, *then] if then else messages
            for marker in request.cacheControl:
                match marker.path:
                    case []:
                        body.cache_control = marker.value
                    case ["messages", int(index), "content", int(block)] if _is_the_end(messages, index, block):
                        body.cache_control = marker.value  # it means the same, and the message need not be rewritten
                    case ["messages", int(index), *path]:
                        message = orjson.loads(as_json(_step(messages, index)))  # a copy
                        _mark(message, path, marker.value)
                        body.messages = messages = [*messages[:index], built(message), *messages[index + 1 :]]
        except MALFORMED:
            return None
        return body

    def _add_history(self, request: Request) -> None:
        index = self._whole.get(request.base, 0)
        base = self._histories[index]
        if not all(map(self._messages.__contains__, request.tail)):
            self._hash_messages()
        if 0 <= request.keep <= base.keep + len(base.tail) and all(map(self._messages.__contains__, request.tail)):
            self._whole[request.id] = len(self._histories)
            self._histories.append(_History(index, request.keep, [self._messages[each] for each in request.tail]))

    def _spelt_out(self, wanted: int) -> list[Raw]:
        (latest, messages), steps, index = self._latest, [], wanted
        while index and index != latest:
            steps.append(history := self._histories[index])
            index = history.base if history.keep else 0
        messages = messages.copy() if index else []
        for history in reversed(steps):
            messages[history.keep :] = history.tail
        self._latest = wanted, messages
        return messages

    def _hash_messages(self) -> None:
        for role, parts in self.unhashed.values():
            with suppress(*MALFORMED, orjson.JSONEncodeError):  # a request that needs it says that a part is missing
                message = as_message(role, parts)
                digest = hashlib.sha256(orjson.dumps(message, option=orjson.OPT_SORT_KEYS)).hexdigest()
                self._messages[digest] = built(message)
        self.unhashed.clear()

    def _head(self, request: Request, layer: str, unmarked: Raw) -> Raw:
        markers = [marker for marker in request.cacheControl if marker.path[:1] == [layer]]
        if layer == "tools" and not markers:
            return unmarked
        key = (request.shapeHash, layer, msgspec.json.encode(markers))
        if key not in self._marked:
            blocks = _blocks(_CONTENT.decode(unmarked))
            for marker in markers:
                _mark(blocks, marker.path[1:], marker.value)
            self._marked[key] = Raw(msgspec.json.encode([_ATTRIBUTION, *blocks] if layer == "system" else blocks))
        return self._marked[key]


def _is_the_end(messages: list[Raw], index: int, block: int) -> bool:
    if index != len(messages) - 1 or index < 0:
        return False
    content = _step(parsed(messages[index]), "content")
    return block == (len(content) - 1 if isinstance(content, list) else 0)


def as_message(role: str, parts: list[Raw]) -> Json:
    return {"role": role, "content": [block for part in parts for block in _blocks(_CONTENT.decode(part))]}


def _blocks(content: _Content) -> list[dict[str, Json]]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _mark(target: Json, path: list[str | int], value: Json) -> None:
    for step in path:
        if step == "content":
            target[step] = _blocks(msgspec.convert(_step(target, step), _Content))
        target = _step(target, step)
    if not isinstance(target, dict):
        raise ValueError("a marker is on something that is no block")
    target["cache_control"] = value


def _step(holder: Json, step: str | int) -> Json:
    steps = range(len(holder)) if isinstance(holder, list) else holder if isinstance(holder, dict) else ()
    if step not in steps:
        raise ValueError("a marker's path leads nowhere")
    return holder[step]
