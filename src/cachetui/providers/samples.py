"""Hashes of parts of a text. They outlast an edit elsewhere in it, so its other versions can be found unread."""

from xxhash import xxh32_intdigest as digest_of

LONG = 1024  # bytes
_END = 96
_BYTES_PER_SAMPLE, _MOST_SAMPLES = 512, 16
_SHORTEST_PIECE, _LONGEST_PIECE = 24, 512
_SAMPLED = 2**20  # bytes from the start
_BREAKS = bytes.maketrans(b".,;?\\\x82", b"\n" * 6)  # the last is the end of a CJK full stop


def ends_of(text: bytes) -> tuple[int, ...]:
    return digest_of(text[:_END]), digest_of(text[-_END:])


def samples_of(text: bytes) -> tuple[int, ...]:
    """Its ends, and the clauses with the lowest hashes: texts that share clauses choose the same ones."""
    if len(text) < LONG:
        return (digest_of(text[:_END].partition(b"\n")[0]),)
    pieces = text[:_SAMPLED].translate(_BREAKS).split(b"\n")
    hashes = {digest_of(piece) for piece in pieces if _SHORTEST_PIECE <= len(piece) <= _LONGEST_PIECE}
    return (*ends_of(text), *sorted(hashes)[: min(_MOST_SAMPLES, len(text) // _BYTES_PER_SAMPLE)])
