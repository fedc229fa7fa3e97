"""What a transcript's records put into prompts. A `Part` has the text, and a `Piece` is all that is kept of it."""

import re
import struct
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.json import Decoder
from xxhash import xxh32_intdigest as _hash

IMAGE_SIZE = 5000  # an image costs about as many tokens as this much text, whatever its bytes
# What a tool call is about, the most telling first.
TARGET_KEYS = (
    *("file_path", "filePath", "absolute_path", "notebook_path", "command", "cmd", "pattern", "query", "url", "path"),
    *("description", "skill"),
)
_LONGEST_TARGET = 200  # characters
_PATCHED_FILE = re.compile(r"\*\*\* Begin Patch\n\*\*\* \w+ File: (.*)")
_PACKED = struct.Struct("<BIIIIIQII")
_pack, _decode = _PACKED.pack, Decoder().decode

fields_of = _PACKED.iter_unpack  # as `unpack`, but plain tuples, which are quicker to make


class Topic(IntEnum):
    USER = 0
    REMINDER = 1  # text that the client adds in the user's name
    SUMMARY = 2  # of a compaction
    IMAGE = 3
    RESULT = 4
    THINKING = 5
    REPLY = 6
    CALL = 7
    SYSTEM = 8
    TOOL = 9  # a definition
    OTHER = 10


class Part(Struct, gc=False):
    topic: int
    content: Any  # text, or JSON, parsed or raw. It is only ever shown
    size: int  # bytes of text; 0 for thinking that the log hides
    tool: str = ""
    target: str = ""  # of a call: its file or command. Of a definition: its MCP server
    link: str = ""  # the id that a call and its result share


class Piece(NamedTuple):
    """A part with its names hashed, and the way back to it."""

    topic: int
    size: int
    tool: int
    target: int
    link: int
    line: int  # of its record, as are the offset and length
    offset: int
    length: int
    place: int  # among that record's parts


class Pieces(Struct, gc=False, array_like=True):
    """Of one call, packed."""

    brought: bytes = b""  # in its prompt, and neither sent nor produced by the call before it
    produced: bytes = b""  # its reply, and all else that the next prompt is the first to hold


def pack(parts: Iterable[Part], line: int, offset: int, length: int) -> bytes:
    """All the parts of one record. What is packed can be joined with `+`."""
    packed, place = b"", 0
    for part in parts:  # once for each line of a transcript, so it calls no more than it must
        tool = _hash(part.tool.encode()) if part.tool else 0
        target = _hash(part.target.encode()) if part.target else 0
        link = _hash(part.link.encode()) if part.link else 0
        packed += _pack(part.topic, part.size, tool, target, link, line, offset, length, place)
        place += 1  # noqa: SIM113
    return packed


def unpack(packed: bytes) -> Iterator[Piece]:
    return map(Piece._make, fields_of(packed))


def hashed(name: str) -> int:
    return _hash(name.encode()) if name else 0


def server_of(tool: str) -> str:
    """The MCP server in a name such as `mcp__github__create_issue`."""
    return tool.split("__")[1] if tool.startswith("mcp__") else ""


def target_of(arguments: Any) -> str:
    """The file or command that a call is about, or else its first text. The arguments may be JSON in a string."""
    if type(arguments) is str:
        try:
            arguments = _decode(arguments)
        except (ValueError, RecursionError):
            patched = _PATCHED_FILE.match(arguments)
            return (patched[1] if patched else arguments)[:_LONGEST_TARGET]
    if type(arguments) is dict:
        for key in TARGET_KEYS:
            if named := arguments.get(key):
                break
        arguments = named or next((value for value in arguments.values() if type(value) is str), None)
    if type(arguments) is list:  # a command's words
        arguments = " ".join(word for word in arguments if type(word) is str)
    return arguments[:_LONGEST_TARGET] if type(arguments) is str else ""
