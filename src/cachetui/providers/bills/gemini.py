"""Gemini's usage, in which the prompt total includes what was read, and the output leaves out thinking."""

import re

from msgspec import Struct, convert

from cachetui.ingest.exchange import Json
from cachetui.providers.bills.answer import Answer, ByModality, Count, label, note_media
from cachetui.providers.bills.response import Response
from cachetui.providers.call import Usage
from cachetui.providers.shapes import as_array, member
from cachetui.providers.streams import events

_WORD_BREAK = re.compile("_([a-z])")


class _Share(Struct, gc=False, rename="camel"):
    modality: str | None = None
    token_count: Count = None
    tokens: Count = None  # as Interactions names it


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


class _Grounding(Struct, gc=False):
    type: str | None = None
    count: Count = None


class _InteractionCounts(Struct, gc=False):
    total_input_tokens: Count = None
    total_cached_tokens: Count = None
    total_tool_use_tokens: Count = None
    total_output_tokens: Count = None
    total_thought_tokens: Count = None
    input_tokens_by_modality: list[_Share] | None = None
    cached_tokens_by_modality: list[_Share] | None = None
    output_tokens_by_modality: list[_Share] | None = None
    grounding_tool_count: list[_Grounding] | None = None


def bill(response: Response) -> Answer:
    dumped = "prompt_token_count" in response.counts
    counts = convert(_as_on_the_wire(response.counts) if dumped else response.counts, _Counts, strict=False)
    usage = _usage(counts)
    usage.searches = len(_search_queries(response))
    return Answer(usage, tier=label(counts.traffic_type or counts.service_tier))


def interaction_bill(response: Response) -> Answer:
    counts = convert(response.counts, _InteractionCounts, strict=False)
    usage = _usage(
        _Counts(
            prompt_token_count=counts.total_input_tokens,
            cached_content_token_count=counts.total_cached_tokens,
            tool_use_prompt_token_count=counts.total_tool_use_tokens,
            candidates_token_count=counts.total_output_tokens,
            thoughts_token_count=counts.total_thought_tokens,
            prompt_tokens_details=counts.input_tokens_by_modality,
            cache_tokens_details=counts.cached_tokens_by_modality,
            candidates_tokens_details=counts.output_tokens_by_modality,
        )
    )
    usage.searches = sum(each.count or 0 for each in counts.grounding_tool_count or () if each.type == "google_search")
    return Answer(usage)


def _as_on_the_wire(value: Json) -> Json:
    """The Python SDK dumps its objects with keys in snake case."""
    if type(value) is dict:
        return {_WORD_BREAK.sub(lambda letter: letter[1].upper(), key): _as_on_the_wire(value[key]) for key in value}
    return list(map(_as_on_the_wire, value)) if type(value) is list else value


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
    return {share.modality.lower(): share.token_count or share.tokens for share in shares or () if share.modality}


def _search_queries(response: Response) -> set[str]:
    """Any chunk of a stream may list them, and a query that is repeated or empty has no fee."""
    if type(response.logged) is str and "ueries" not in response.logged:
        return set()
    return {
        str(query)
        for event in events(response.logged)
        for candidate in as_array(event.get("candidates"))
        for query in as_array(member(_grounding_of(candidate), "webSearchQueries"))
        if query
    }


def _grounding_of(candidate: Json) -> Json:
    return member(candidate, "groundingMetadata") or _as_on_the_wire(member(candidate, "grounding_metadata"))
