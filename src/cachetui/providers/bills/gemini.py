"""Gemini's usage, in which the prompt total includes what was read, and the output leaves out thinking."""

from msgspec import Struct, convert

from cachetui.providers.bills.answer import Answer, ByModality, Count, label, note_media
from cachetui.providers.bills.response import Response
from cachetui.providers.call import Usage
from cachetui.providers.shapes import as_array, member
from cachetui.providers.streams import events


class _Share(Struct, gc=False, rename="camel"):
    modality: str | None = None
    token_count: Count = None


class _Counts(Struct, gc=False, rename="camel"):
    prompt_token_count: Count = None
    cached_content_token_count: Count = None
    tool_use_prompt_token_count: Count = None
    candidates_token_count: Count = None
    thoughts_token_count: Count = None
    prompt_tokens_details: list[_Share] | None = None
    cache_tokens_details: list[_Share] | None = None
    candidates_tokens_details: list[_Share] | None = None
    service_tier: str | None = None
    traffic_type: str | None = None  # Vertex


def bill(response: Response) -> Answer:
    counts = convert(response.counts, _Counts, strict=False)
    usage = _usage(counts)
    usage.searches = len(_search_queries(response))
    return Answer(usage, tier=label(counts.traffic_type or counts.service_tier))


def _usage(counts: _Counts) -> Usage:
    read = counts.cached_content_token_count or 0
    uncached = max(0, (counts.prompt_token_count or 0) - read)
    output = (counts.candidates_token_count or 0) + (counts.thoughts_token_count or 0)
    usage = Usage(read, 0, uncached, output)
    if from_tools := counts.tool_use_prompt_token_count:  # billed as input, but no part of the request's prompt
        usage = Usage(read, 0, uncached + from_tools, output, looped=True, first_pass=usage)
    shares = counts.prompt_tokens_details, counts.cache_tokens_details, counts.candidates_tokens_details
    note_media(usage, *map(_by_modality, shares))
    return usage


def _by_modality(shares: list[_Share] | None) -> ByModality:
    return {share.modality.lower(): share.token_count for share in shares or () if share.modality}


def _search_queries(response: Response) -> set[str]:
    """Any chunk of a stream may list them, and a query that is repeated or empty has no fee."""
    if type(response.logged) is str and "ueries" not in response.logged:
        return set()
    return {
        str(query)
        for event in events(response.logged)
        for candidate in as_array(event.get("candidates"))
        for query in as_array(member(member(candidate, "groundingMetadata"), "webSearchQueries"))
        if query
    }
