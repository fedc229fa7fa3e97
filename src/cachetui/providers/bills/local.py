"""The counts of local servers that have a form of their own."""

from msgspec import Struct, convert

from cachetui.ingest.decoding import seconds
from cachetui.providers.bills.answer import Answer, Count
from cachetui.providers.bills.response import Response
from cachetui.providers.call import Usage


class _Timings(Struct, gc=False):
    cache_n: Count = None
    prompt_n: Count = None
    predicted_n: Count = None
    prompt_ms: float | None = None


class _Ollama(Struct, gc=False):
    prompt_eval_count: Count = None  # the whole prompt
    prompt_eval_cached_count: Count = None
    prompt_eval_duration: float | None = None  # nanoseconds
    eval_count: Count = None


def llama_cpp(response: Response) -> Answer:
    timings = convert(response.fields["timings"], _Timings, strict=False)
    usage = Usage(timings.cache_n or 0, 0, timings.prompt_n or 0, timings.predicted_n or 0)
    return Answer(usage, takes_markers=False, prefill=seconds(timings.prompt_ms))


def ollama(response: Response) -> Answer:
    counts = convert(response.fields, _Ollama, strict=False)
    read = counts.prompt_eval_cached_count
    uncached = max(0, (counts.prompt_eval_count or 0) - (read or 0))
    usage = Usage(read or 0, 0, uncached, counts.eval_count or 0, counted=read is not None)
    return Answer(usage, takes_markers=False, prefill=seconds((counts.prompt_eval_duration or 0) / 1e6))
