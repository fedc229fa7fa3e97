"""Tells a file that was appended to from one that was rewritten."""

import io

from xxhash import xxh3_64_intdigest

_LENGTH = 4096


def fingerprint(stream: io.BufferedReader, end: int) -> int:
    """Of the start and the end of what was read."""
    raw, length, parts = stream.raw, min(end, _LENGTH), []  # unbuffered, as the buffer is large
    position = raw.tell()
    for start in (0, end - length):
        raw.seek(start, io.SEEK_SET)
        parts.append(raw.read(length) or b"")
    raw.seek(position, io.SEEK_SET)
    return xxh3_64_intdigest(b"".join(parts))
