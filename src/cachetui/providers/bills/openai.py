"""OpenAI's usage, in which the prompt total includes what was read and written. Most other servers follow it."""

from msgspec import Struct, convert

from cachetui.providers.bills.answer import Answer, Count, split_writes
from cachetui.providers.bills.anthropic import Lifetimes
from cachetui.providers.bills.response import Response
from cachetui.providers.call import HOUR, Usage
from cachetui.providers.shapes import member

_HOSTED_TOOLS = ("web_search_call", "file_search_call", "code_interpreter_call", "mcp_call", "image_generation_call")


class _Lifetimes(Struct, gc=False):
    ttl_30m_tokens: Count = None
    ttl_12h_tokens: Count = None


class _Details(Struct, gc=False):
    cached_tokens: Count = None
    cache_write_tokens: Count = None
    cache_write_tokens_details: _Lifetimes | None = None
    reasoning_tokens: Count = None
    cache_creation_tokens: Count = None  # LiteLLM
    cache_creation_token_details: Lifetimes | None = None


class _Counts(Struct, gc=False):
    prompt_tokens: Count = None
    prompt_tokens_details: _Details | None = None
    completion_tokens: Count = None
    completion_tokens_details: _Details | None = None
    # The same, as the Responses API names them.
    input_tokens: Count = None
    input_tokens_details: _Details | None = None
    output_tokens: Count = None
    output_tokens_details: _Details | None = None

    total_tokens: Count = None
    prompt_cache_hit_tokens: Count = None  # DeepSeek
    num_cached_tokens: Count = None  # Mistral
    cached_tokens: Count = None  # Kimi
    cache_read_input_tokens: Count = None  # LiteLLM
    cache_creation_input_tokens: Count = None


_NO_DETAILS = _Details()


def bill(response: Response) -> Answer:
    counts = convert(response.counts, _Counts, strict=False)
    details = counts.prompt_tokens_details or counts.input_tokens_details or _NO_DETAILS
    output_details = counts.completion_tokens_details or counts.output_tokens_details or _NO_DETAILS
    prompt = counts.prompt_tokens or counts.input_tokens or 0
    usage = _prompt_usage(prompt, counts, details)
    usage.output = counts.completion_tokens or counts.output_tokens or 0
    reasoning = output_details.reasoning_tokens or 0
    if counts.total_tokens == prompt + usage.output + reasoning:  # xAI counts reasoning beside the output
        usage.output += reasoning
    if type(items := response.fields.get("output")) is list:
        kinds = [member(item, "type") for item in items]
        usage.looped = any(kind in _HOSTED_TOOLS for kind in kinds)
        usage.searches = kinds.count("web_search_call")
    return Answer(usage)


def _prompt_usage(prompt: int, counts: _Counts, details: _Details) -> Usage:
    reads = (
        details.cached_tokens,
        counts.prompt_cache_hit_tokens,
        counts.num_cached_tokens,
        counts.cached_tokens,
        counts.cache_read_input_tokens,
    )
    stated = [count for count in reads if count is not None]
    read = max(stated, default=0)
    write = details.cache_write_tokens or details.cache_creation_tokens or counts.cache_creation_input_tokens or 0
    if read == write and read + write > prompt:  # OpenRouter on Gemini: what it has just stored, it also counts as read
        read = 0
    # A total smaller than its cached part cannot include it.
    usage = Usage(read, write, prompt - read - write if read + write <= prompt else prompt, counted=bool(stated))
    if split := details.cache_creation_token_details:
        split_writes(usage, split.ephemeral_5m_input_tokens, split.ephemeral_1h_input_tokens)
    elif own_split := details.cache_write_tokens_details:
        split_writes(usage, own_split.ttl_30m_tokens, own_split.ttl_12h_tokens, (HOUR // 2, 12 * HOUR))
    return usage
