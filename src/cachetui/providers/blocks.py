"""Blocks: the units that a cache key is made of."""

import re
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum

import orjson
from msgspec import Raw, Struct
from xxhash import xxh3_64_intdigest as digest_of

from cachetui.ingest.exchange import Json
from cachetui.ingest.pieces import IMAGE_SIZE, Part, Topic
from cachetui.providers import labels
from cachetui.providers.samples import LONG, ends_of, samples_of
from cachetui.providers.shapes import as_object, serialised

MARKER_KEYS = frozenset({"cache_control", "cachePoint", "prompt_cache_breakpoint"})
# Written into the prompt as they stand, so their key order counts.
VERBATIM_KEYS = frozenset({"input", "input_schema", "parameters", "inputSchema"})
# The user's own JSON: every key and value counts, but not their order.
DATA_KEYS = frozenset({"args", "response", "json", "input_examples", "parametersJsonSchema", "parameters_json_schema"})

SPARE_BITS = 4  # of a hash: an integer of up to 60 bits takes a third less memory

_TEXT_TYPES = ("text", "input_text", "output_text")
_BESIDE_UNTYPED_TEXT = MARKER_KEYS | {"text", "thought", "thoughtSignature", "thought_signature", "signature"}
_LIFETIMES = {"5m": 300, "30m": 1800, "1h": 3600, "12h": 43200}
_ROLES = {"tools": 1, "system": 2, "developer": 2, "user": 3, "assistant": 4}
_ENCODED_MEDIA = re.compile(rb"[A-Za-z0-9+/]{2000,}+")
_SUMMARY = re.compile(
    "summar|being continued|compact|earlier conversation|so far|résumé|resum[eo]|zusammenfassung|요약|要約|摘要|总结"
)


class Kind(IntEnum):
    TEXT = 0
    SUMMARY = 1  # opening text with a word that makes it worth a look for a summary. It proves nothing
    IMAGE = 2
    THINKING = 3
    TOOL = 4
    TOOL_USE = 5
    TOOL_RESULT = 6
    OTHER = 7
    MARKER = 8  # no block: it marks the one before it
    INSTRUCTION = 9  # text in the role of the system or the developer
    COMPACTION = 10  # the provider's own summary, which replaces the history

    @property
    def is_text(self) -> bool:
        return self in _OF_TEXT


# Every block needs these, and looking one up on its enum takes as long as a function call.
_TEXT, _IMAGE = Kind.TEXT, Kind.IMAGE
_OF_TEXT = (Kind.TEXT, Kind.SUMMARY, Kind.INSTRUCTION)
_COUNTED_AS_RUNS = (Kind.TOOL_USE, Kind.TOOL_RESULT)
_PARTS: dict[Kind, Callable[[Json], Part]] = {
    Kind.TOOL: labels.definition,
    Kind.TOOL_USE: labels.call,
    Kind.TOOL_RESULT: labels.result,
    Kind.OTHER: labels.other,
}
_REMINDER = labels.label_of(Part(Topic.REMINDER, None, 0))


class Item(Struct, gc=False):
    """A block with its content, as a dialect cuts it from a request."""

    path: str
    role: str
    kind: Kind
    value: Json
    lifetime: int | None = None  # of its marker; 0 leaves it to the rules

    @property
    def part(self) -> Part:
        return _PARTS.get(self.kind, labels.other)(self.value)


class Section(Struct, gc=False):
    """A run of unparsed values in one layer, and how to cut each into items."""

    layer: int
    path: str
    values: Sequence[Raw]
    cut: Callable[[Json], Iterable[Item]]
    first: int | None = None  # the index of the first value, where they are members of an array


class Block(Struct, gc=False, array_like=True):
    """A link in one layer's chain. Requests with a common history share its links."""

    key: int  # stands for this block and all before it
    parent: int
    digest: int
    kind: Kind
    size: int  # in bytes of text, or what weighs as much
    weight: int  # the sizes up to here
    depth: int
    position: int  # as the lookback counts
    round: int  # changes of speaker so far: odd while the assistant speaks
    samples: tuple[int, ...] = ()  # hashes that outlast an edit elsewhere in it
    joined: bool = False  # to the block before it, in one message
    label: bytes = b""  # where its kind does not say all; see `labels`

    @property
    def is_input(self) -> bool:
        """Part of a user's or a tool's message."""
        return not self.round & 1 and self.kind not in (Kind.INSTRUCTION, Kind.TOOL)

    def then(
        self,
        digest: int,
        kind: Kind,
        size: int,
        is_reply: int,
        samples: tuple[int, ...],
        joined: bool,
        label: bytes = b"",
    ) -> "Block":
        in_run = kind is self.kind and kind in _COUNTED_AS_RUNS
        return Block(
            hash((self.key, digest)) >> SPARE_BITS,
            self.key,
            digest,
            kind,
            size,
            self.weight + size,
            self.depth + 1,
            self.position + (not in_run),
            self.round + (is_reply != self.round & 1),
            samples,
            joined,
            label,
        )

    def then_item(self, item: Item, joined: bool = False) -> "Block":
        form, kind = canonical(item.value), item.kind
        if type(form) is str:
            data, label = form.encode(), _REMINDER if form.startswith(labels.REMINDERS) else b""
            if not self.round and kind is _TEXT and item.role == "user" and _SUMMARY.search(form[:300].lower()):
                kind = Kind.SUMMARY
            elif kind is _TEXT and item.role in ("system", "developer"):
                kind = Kind.INSTRUCTION
        else:
            data, label = serialised(form), labels.label_of(_PARTS[kind](form)) if kind in _PARTS else b""
        size = len(data)
        if kind is _IMAGE:
            size = IMAGE_SIZE
        elif size > 8192 and type(form) is not str and _may_hold_media(data):
            size -= sum(len(media) - IMAGE_SIZE for media in _ENCODED_MEDIA.findall(data))
        is_reply = item.role == "assistant"
        samples: tuple[int, ...] = ()
        if kind is not _IMAGE and not (self.round or is_reply):  # where requests of one kind share their text
            samples = samples_of(data)
        elif kind is not _IMAGE and size >= LONG:
            samples = ends_of(data)
        return self.then(_digest(data, item.role), kind, size, is_reply, samples, joined, label)


ROOT = Block(0, 0, 0, Kind.OTHER, 0, 0, 0, 0, 0)


def _may_hold_media(data: bytes) -> bool:
    """Prose and code have a space in every thousand bytes, and that is a hundred times quicker to see."""
    return any(data.find(b" ", start, start + 1000) < 0 for start in range(0, len(data) - 1000, 1000))


def digest_of_item(item: Item) -> int:
    """That of its block, for a tenth of the work."""
    form = canonical(item.value)
    return _digest(form.encode() if type(form) is str else serialised(form), item.role)


def _digest(data: bytes, role: str) -> int:
    return digest_of(data, _ROLES.get(role, 0)) >> SPARE_BITS


def canonical(value: Json) -> Json:
    """The value without what the cache ignores: markers, nulls, key order, and the wrapping of plain text."""
    if type(value) is dict:
        if _is_plain_text(value):
            return value["text"]
        if value.get("type") == "thinking" and value.get("signature"):  # logs redact the text that it stands for
            return {"signature": value["signature"]}
        form = {}
        for key in sorted(value):
            member = value[key]
            if member is not None and member is not False and key not in MARKER_KEYS:
                form[key] = member if type(member) is str else _canonical_member(key, member)
        return form
    if type(value) is list:
        members = [canonical(member) for member in value]
        return members[0] if len(members) == 1 and type(members[0]) is str else members
    return value


def _canonical_member(key: str, member: Json) -> Json:
    if key in DATA_KEYS:
        return orjson.loads(serialised(member, sort_keys=True))
    return member if key in VERBATIM_KEYS else canonical(member)


def _is_plain_text(block: dict[str, Json]) -> bool:
    if type(block.get("text")) is not str or block.get("citations"):
        return False
    if kind := block.get("type"):
        return kind in _TEXT_TYPES
    return all(key in _BESIDE_UNTYPED_TEXT or member is None for key, member in block.items())


def lifetime_of(marker: Json) -> int | None:
    return _LIFETIMES.get(str(as_object(marker).get("ttl")), 0) if marker else None
