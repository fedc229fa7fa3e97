"""The usage of Bedrock Converse, and of Nova's InvokeModel."""

from msgspec import Struct, convert

from cachetui.providers.bills.answer import Answer, Count, split_writes
from cachetui.providers.bills.response import Response
from cachetui.providers.call import Usage


class _Write(Struct, gc=False, rename="camel"):
    ttl: str | None = None
    input_tokens: Count = None


class _Counts(Struct, gc=False, rename="camel"):
    input_tokens: Count = None
    output_tokens: Count = None
    cache_read_input_tokens: Count = None
    cache_read_input_token_count: Count = None
    cache_write_input_tokens: Count = None
    cache_write_input_token_count: Count = None
    cache_details: list[_Write] | None = None


def bill(response: Response) -> Answer:
    counts = convert(response.counts, _Counts, strict=False)
    read = counts.cache_read_input_tokens or counts.cache_read_input_token_count or 0
    write = counts.cache_write_input_tokens or counts.cache_write_input_token_count or 0
    usage = Usage(read, write, counts.input_tokens or 0, counts.output_tokens or 0)
    written = {each.ttl: each.input_tokens for each in counts.cache_details or ()}
    split_writes(usage, written.get("5m"), written.get("1h"))
    return Answer(usage)
