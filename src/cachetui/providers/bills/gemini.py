"""Gemini's usage, in which the prompt total includes what was read, and the output leaves out thinking."""

from msgspec import Struct, convert

from cachetui.providers.bills.answer import Answer, Count
from cachetui.providers.bills.response import Response
from cachetui.providers.call import Usage


class _Counts(Struct, gc=False, rename="camel"):
    prompt_token_count: Count = None
    cached_content_token_count: Count = None
    candidates_token_count: Count = None
    thoughts_token_count: Count = None


def bill(response: Response) -> Answer:
    counts = convert(response.counts, _Counts, strict=False)
    read = counts.cached_content_token_count or 0
    output = (counts.candidates_token_count or 0) + (counts.thoughts_token_count or 0)
    return Answer(Usage(read, 0, max(0, (counts.prompt_token_count or 0) - read), output))
