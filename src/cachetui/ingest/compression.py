"""Compressed streams, known by their first bytes."""

import bz2
import io
import lzma
import sys
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from zlib_ng import zlib_ng

from cachetui.errors import UnreadableError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd
if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

MAX_UNPACKED = 64 * 2**30
ZIP = b"PK\3\4"
DAMAGE: tuple[type[Exception], ...] = (EOFError, OSError, zlib_ng.error, lzma.LZMAError, zstd.ZstdError)  # type: ignore[assignment]

_INPUT = 2**17  # bytes


class _Gzip:
    """Unlike zlib-ng's own reader, it gives every byte of a file that is cut short or still being written."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file, self._input = file, b""
        self._member = zlib_ng.decompressobj(wbits=31)

    def readinto1(self, buffer: memoryview) -> int:
        while True:
            self._input = self._input or self._file.read(_INPUT)
            if self._member.eof:
                if not self._input:
                    return 0
                if not (rest := self._input.lstrip(b"\0")):  # padding
                    self._input = rest
                    continue
                self._member, self._input = zlib_ng.decompressobj(wbits=31), rest
            has_ended, member = not self._input, self._member
            data = member.decompress(self._input, len(buffer))
            self._input = member.unused_data if member.eof else member.unconsumed_tail
            if data:
                buffer[: len(data)] = data
                return len(data)
            if has_ended and not member.eof:
                raise EOFError("it ends before its end marker")


_OPENERS: dict[bytes, Callable[..., object]] = {
    b"\x1f\x8b": _Gzip,
    b"\x28\xb5\x2f\xfd": zstd.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_MAGICS = tuple(_OPENERS)
_LARGEST_BODY = 2**26
_LARGEST_READ = 2**30
_LAYERS = 2  # Firehose compresses what CloudWatch has compressed


def is_compressed(head: bytes) -> bool:
    return head.startswith(_MAGICS)


def is_zip_or_tar(head: bytes) -> bool:
    return head.startswith(ZIP) or head[257:262] == b"ustar"


def unpacked(stream: io.BufferedReader, buffer: int) -> io.BufferedReader:
    """The stream itself, if it is not compressed."""
    for _ in range(_LAYERS):
        head = stream.peek(16)
        if not is_compressed(head):
            break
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


class Seekable(io.RawIOBase):
    """A stream that cannot seek is copied, as far as is needed, to a nameless private file."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self._stream, self._place = stream, 0
        self._copy = tempfile.TemporaryFile()  # noqa: SIM115

    def close(self) -> None:
        self._copy.close()
        super().close()

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._place = offset + (self._place if whence == io.SEEK_CUR else 0)
        return self._place

    def read(self, size: int = -1) -> bytes:
        if not 0 <= size <= _LARGEST_READ:  # as a tar's header may ask
            raise UnreadableError(f"holds an entry larger than the limit of {_LARGEST_READ >> 30} GiB")
        self._copy.seek(0, io.SEEK_END)
        while self._copy.tell() < self._place + size and (piece := self._stream.read1()):
            self._copy.write(piece)
        self._copy.seek(self._place)
        data = self._copy.read(size)
        self._place += len(data)
        return data
