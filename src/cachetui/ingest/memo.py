"""Logs repeat themselves, so what is costly to decode is decoded once."""

from collections.abc import Callable
from typing import Generic, TypeVar

import msgspec

from cachetui.ingest.decoding import decode

T = TypeVar("T")
_BYTES_KEPT = 2**24
_ENTRY = 200  # bytes that one takes beside its text
_PIECE = 2**13  # bytes, and on to the next space, which is part of no escape sequence
_TEXT = msgspec.json.Decoder(str)


class Memo(dict[bytes, T], Generic[T]):
    """Bounded in bytes. A hit runs no Python, as it would in a library's cache."""

    def __init__(self, compute: Callable[[bytes], T]) -> None:
        self._compute, self._size = compute, 0

    def __missing__(self, data: bytes) -> T:
        self._size += len(data) + _ENTRY
        if self._size > _BYTES_KEPT:
            self.clear()
            self._size = len(data)
        found = self[data] = self._compute(data)
        return found


_UNESCAPED = Memo(lambda data: decode(_TEXT, b'"%b"' % data).encode())


def unescaped(data: bytes, start: int, end: int) -> bytes:
    """What lies between the quotes of a JSON string. In pieces, since a prompt begins as the one before it did."""
    pieces = []
    while (cut := data.find(b" ", start + _PIECE, end)) > 0:
        pieces.append(_UNESCAPED[data[start:cut]])
        start = cut
    pieces.append(_UNESCAPED[data[start:end]])
    return b"".join(pieces)
