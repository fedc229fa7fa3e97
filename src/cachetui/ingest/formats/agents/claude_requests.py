"""Rebuilds whole requests from the `api-request` lines of recent Claude Code transcripts."""

import hashlib
from contextlib import suppress

import msgspec
import orjson
from msgspec import Raw, Struct

from cachetui.errors import MALFORMED
from cachetui.ingest.exchange import ABSENT, Body, Json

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


class Requests:
    def __init__(self) -> None:
        self.by_id: dict[str, Request] = {}
        self.unhashed: list[tuple[str, list[Raw]]] = []  # role and content, hashed only once a request needs them
        self._shapes: dict[str, _Shape] = {}
        self._messages: dict[str, Raw] = {}
        self._histories: dict[str, list[Raw] | None] = {}
        self._marked: dict[tuple[str, str, bytes], Raw] = {}

    def feed(self, data: bytes) -> None:
        line = _REQUEST.decode(data)
        if line.type == "api-request":
            self.by_id[line.id] = line
            self._histories[line.id] = self._history(line)
        elif line.shape:
            self._shapes[line.shapeHash] = line.shape
        elif line.hash:
            self._messages[line.hash] = line.message

    def rebuild(self, request_id: str) -> Body | None:
        """The request as sent, or None if a part of it is not in this file."""
        request, history = self.by_id[request_id], self._histories.get(request_id)
        shape = self._shapes.get(request.shapeHash)
        if history is None or shape is None:
            return None
        try:
            body = _BODY.decode(request.params)
            body.thread = None  # the history here is whole, even if a thread carried it
            body.system = self._head(request, "system", shape.system)
            body.tools = self._head(request, "tools", shape.tools)
            body.messages = messages = history.copy()
            for marker in request.cacheControl:
                match marker.path:
                    case []:
                        body.cache_control = marker.value
                    case ["messages", int(index), *path]:
                        message = orjson.loads(bytes(_step(messages, index)))
                        _mark(message, path, marker.value)
                        messages[index] = _dump(message)
        except MALFORMED:
            return None
        return body

    def _history(self, request: Request) -> list[Raw] | None:
        kept = self._histories.get(request.base or "") if request.keep else []
        if not all(map(self._messages.__contains__, request.tail)):
            self._hash_messages()
        if kept is None or len(kept) < request.keep or not all(map(self._messages.__contains__, request.tail)):
            return None
        return kept[: request.keep] + [self._messages[digest] for digest in request.tail]

    def _hash_messages(self) -> None:
        for role, parts in self.unhashed:
            with suppress(*MALFORMED, orjson.JSONEncodeError):  # a request that needs it says that a part is missing
                message = as_message(role, parts)
                digest = hashlib.sha256(orjson.dumps(message, option=orjson.OPT_SORT_KEYS)).hexdigest()
                self._messages[digest] = _dump(message)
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
            self._marked[key] = _dump([_ATTRIBUTION, *blocks] if layer == "system" else blocks)
        return self._marked[key]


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


def _dump(value: Json) -> Raw:
    return Raw(msgspec.json.encode(value))
