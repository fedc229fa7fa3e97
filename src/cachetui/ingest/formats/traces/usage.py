"""Token counts from attributes, as the usage of a response."""

from cachetui.ingest.exchange import Json
from cachetui.ingest.formats.traces.content import object_in

Usage = dict[str, Json]


def count(value: Json) -> int | None:
    if value is None or type(value) is int:
        return value
    if type(value) not in (str, float):
        raise ValueError("expected a count")
    return int(value)


def usage_of(prompt: Json, output: Json, read: Json, write: Json) -> Usage | None:
    """In Anthropic's shape. `prompt` includes what was read and written, unless it is too small to."""
    if (total := count(prompt)) is None:
        return None
    usage = {"input_tokens": total, "output_tokens": count(output)}
    if read is not None or write is not None:
        read = usage["cache_read_input_tokens"] = count(read) or 0
        write = usage["cache_creation_input_tokens"] = count(write) or 0
        if read + write <= total:
            usage["input_tokens"] = total - read - write
    return usage


def split_writes(usage: Usage, short: Json, long: Json) -> None:
    usage["cache_creation"] = {"ephemeral_5m_input_tokens": count(short), "ephemeral_1h_input_tokens": count(long)}


def providers_own(value: Json) -> Usage | None:
    """The usage object of the response itself, which tells more than any attribute does."""
    usage = object_in(value)
    return usage if usage.get("input_tokens") or usage.get("prompt_tokens") else None
