"""Compressed streams, known by their first bytes."""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import IO, TYPE_CHECKING, Any

from cachetui.errors import UnreadableError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd
if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

MAX_UNPACKED = 64 * 2**30
ZIP = b"PK\3\4"
DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError)

_OPENERS: dict[bytes, Callable[..., IO[bytes] | io.BufferedIOBase]] = {
    b"\x1f\x8b": gzip.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_MAGICS = tuple(_OPENERS)
_LARGEST_BODY = 2**26
_LAYERS = 2  # Firehose compresses what CloudWatch has compressed


def is_compressed(head: bytes) -> bool:
    return head.startswith(_MAGICS)


def is_zip_or_tar(head: bytes) -> bool:
    return head.startswith(ZIP) or head[257:262] == b"ustar"


def unpacked(stream: io.BufferedReader, buffer: int) -> io.BufferedReader:
    """The stream itself, if it is not compressed."""
    for _ in range(_LAYERS):
        head = stream.peek(16)
        if is_compressed(head):
            opener = next(opener for magic, opener in _OPENERS.items() if head.startswith(magic))
            stream = io.BufferedReader(Unpacked(opener(stream)), buffer)
    return stream


def as_text(body: bytes) -> str:
    """An HTTP body as it came over the wire."""
    body = unpacked(io.BufferedReader(io.BytesIO(body)), io.DEFAULT_BUFFER_SIZE).read(_LARGEST_BODY + 1)
    if len(body) > _LARGEST_BODY:
        raise UnreadableError(f"holds a body that unpacks to more than the limit of {_LARGEST_BODY >> 20} MiB")
    return body.decode(errors="replace")


def too_large() -> UnreadableError:
    return UnreadableError(f"unpacks to more than the limit of {MAX_UNPACKED >> 30} GiB")


def damaged(error: Exception) -> UnreadableError:
    return UnreadableError(f"the archive is damaged or cut short ({error})")


class Unpacked(io.RawIOBase):
    """What comes out of a decompressor or an archive, up to the limit. The `guard` is held around each read."""

    def __init__(self, stream: Any, guard: Callable[[], AbstractContextManager[object]] = nullcontext) -> None:
        self._stream, self._guard, self._size = stream, guard, 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def readinto(self, buffer: "WriteableBuffer") -> int:
        try:
            with self._guard():
                count: int = self._stream.readinto1(buffer)
        except DAMAGE as error:
            raise damaged(error) from error
        self._size += count
        if self._size > MAX_UNPACKED:
            raise too_large()
        return count
