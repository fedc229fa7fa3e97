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


def llama_cpp(response: Response) -> Answer:
    timings = convert(response.fields["timings"], _Timings, strict=False)
    usage = Usage(timings.cache_n or 0, 0, timings.prompt_n or 0, timings.predicted_n or 0)
    return Answer(usage, takes_markers=False, prefill=seconds(timings.prompt_ms))
