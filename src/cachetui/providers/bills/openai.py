"""OpenAI's usage, in which the prompt total includes what was read and written. Most other servers follow it."""

from msgspec import Struct, convert

from cachetui.ingest.exchange import Json
from cachetui.providers.bills.answer import Answer, ByModality, Count, label, note_media, split_writes
from cachetui.providers.bills.anthropic import Lifetimes
from cachetui.providers.bills.response import Response
from cachetui.providers.call import HOUR, Usage
from cachetui.providers.shapes import as_array, member

_HOSTED_TOOLS = ("web_search_call", "file_search_call", "code_interpreter_call", "mcp_call", "image_generation_call")


class _Lifetimes(Struct, gc=False):
    ttl_30m_tokens: Count = None
    ttl_12h_tokens: Count = None


class _Media(Struct, gc=False):
    audio_tokens: Count = None
    image_tokens: Count = None
    video_tokens: Count = None

    @property
    def any_media(self) -> bool:
        return bool(self.audio_tokens or self.image_tokens or self.video_tokens)

    def by_modality(self) -> ByModality:
        return {"audio": self.audio_tokens, "image": self.image_tokens, "video": self.video_tokens}


class _Details(_Media, gc=False):
    cached_tokens: Count = None
    cached_tokens_details: _Media | None = None
    cache_write_tokens: Count = None
    cache_write_tokens_details: _Lifetimes | None = None
    reasoning_tokens: Count = None
    cache_creation_tokens: Count = None  # LiteLLM
    cache_creation_token_details: Lifetimes | None = None
    cache_creation_input_tokens: Count = None  # Qwen
    cache_type: str | None = None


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
    service_tier: str | None = None
    prompt_cache_hit_tokens: Count = None  # DeepSeek
    num_cached_tokens: Count = None  # Mistral
    cached_tokens: Count = None  # Kimi
    cache_read_input_tokens: Count = None  # LiteLLM
    cache_creation_input_tokens: Count = None


class _Searches(Struct, gc=False):
    num_requests: Count = None


class _ToolUsage(Struct, gc=False):
    web_search: _Searches | None = None
    image_gen: _Counts | None = None


_NO_DETAILS = _Details()


def bill(response: Response) -> Answer:
    counts = convert(response.counts, _Counts, strict=False)
    usage = _usage(counts)
    answer = Answer(usage, tier=label(counts.service_tier))
    if (details := counts.prompt_tokens_details) and (
        details.cache_type == "ephemeral" or details.cache_creation_input_tokens
    ):
        answer.takes_markers = True
    if type(items := response.fields.get("output")) is list:
        _count_tool_calls(usage, items)
    if stated := response.fields.get("tool_usage"):
        tools = convert(stated, _ToolUsage, strict=False)
        if tools.web_search and tools.web_search.num_requests is not None:
            usage.searches = tools.web_search.num_requests
        if tools.image_gen and tools.image_gen.output_tokens:
            answer.advisors = ((_image_model(response), _image_usage(tools.image_gen)),)
    return answer


def _usage(counts: _Counts) -> Usage:
    details = counts.prompt_tokens_details or counts.input_tokens_details or _NO_DETAILS
    output_details = counts.completion_tokens_details or counts.output_tokens_details or _NO_DETAILS
    prompt = counts.prompt_tokens or counts.input_tokens or 0
    usage = _prompt_usage(prompt, counts, details)
    usage.output = counts.completion_tokens or counts.output_tokens or 0
    reasoning = output_details.reasoning_tokens or 0
    if counts.total_tokens == prompt + usage.output + reasoning:  # xAI counts reasoning beside the output
        usage.output += reasoning
    if details.any_media or output_details.any_media:
        read = details.cached_tokens_details or _NO_DETAILS
        note_media(usage, details.by_modality(), read.by_modality(), output_details.by_modality())
    return usage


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
    writes = (
        details.cache_write_tokens,
        details.cache_creation_tokens,
        details.cache_creation_input_tokens,
        counts.cache_creation_input_tokens,
    )
    write = next(filter(None, writes), 0)
    if read == write and read + write > prompt:  # OpenRouter on Gemini: what it has just stored, it also counts as read
        read = 0
    # A total smaller than its cached part cannot include it.
    usage = Usage(read, write, prompt - read - write if read + write <= prompt else prompt, counted=bool(stated))
    if split := details.cache_creation_token_details:
        split_writes(usage, split.ephemeral_5m_input_tokens, split.ephemeral_1h_input_tokens)
    elif own_split := details.cache_write_tokens_details:
        split_writes(usage, own_split.ttl_30m_tokens, own_split.ttl_12h_tokens, (HOUR // 2, 12 * HOUR))
    return usage


def _count_tool_calls(usage: Usage, items: list[Json]) -> None:
    for item in items:
        kind = member(item, "type")
        usage.looped |= kind in _HOSTED_TOOLS
        if kind == "web_search_call" and member(item.get("action"), "type") in ("search", None):  # pages are free
            usage.searches += 1
        elif kind == "file_search_call":
            usage.file_searches += 1


def _image_model(response: Response) -> str:
    tools = as_array(response.fields.get("tools"))
    named = (tool.get("model") for tool in tools if member(tool, "type") == "image_generation")
    return label(next(named, None)) or ""


def _image_usage(counts: _Counts) -> Usage:
    counts.output_tokens_details = counts.output_tokens_details or _Details(image_tokens=counts.output_tokens)
    return _usage(counts)
