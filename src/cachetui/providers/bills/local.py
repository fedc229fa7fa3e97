"""What gives a self-hosted server away in its responses, and the counts of those that have a form of their own."""

import re

from msgspec import Struct, convert

from cachetui.ingest.decoding import seconds
from cachetui.providers.bills.answer import Answer, Count
from cachetui.providers.bills.response import Response
from cachetui.providers.call import Usage
from cachetui.providers.servers import LLAMA_CPP, OLLAMA, SGLANG, VLLM

_FINGERPRINTS = ((re.compile("vllm-"), VLLM), (re.compile("fp_ollama$"), OLLAMA), (re.compile(r"b\d+-\w+$"), LLAMA_CPP))
# Behind Anthropic's API they have no fingerprint, but keep the ids that they give chat completions.
_MESSAGE_IDS = ((re.compile("chatcmpl-[0-9a-f]{16}$"), VLLM), (re.compile(r"chatcmpl-(?=.*[A-Z])\w{32}$"), LLAMA_CPP))
_LAST_EVENTS = 2000  # characters of a stream


class _Timings(Struct, gc=False):
    cache_n: Count = None
    prompt_n: Count = None  # computed
    predicted_n: Count = None
    prompt_ms: float | None = None


class _Totals(Struct, gc=False):
    prompt_tokens: Count = None


class _Ollama(Struct, gc=False):
    prompt_eval_count: Count = None  # the whole prompt
    prompt_eval_cached_count: Count = None
    prompt_eval_duration: float | None = None  # nanoseconds
    eval_count: Count = None


class _Metrics(Struct, gc=False):
    time_to_first_token_ms: float | None = None  # without the queue
    queue_time_ms: float | None = None


def llama_cpp(response: Response) -> Answer:
    timings = convert(response.fields["timings"], _Timings, strict=False)
    read, computed = timings.cache_n, timings.prompt_n or 0
    if read is None:  # an older build, which still counts the whole prompt beside what it computed
        counts = response.counts or {"prompt_tokens": response.fields.get("tokens_evaluated")}
        whole = convert(counts, _Totals, strict=False).prompt_tokens
        read = None if whole is None else max(0, whole - computed)
    usage = Usage(read or 0, 0, computed, timings.predicted_n or 0, counted=read is not None)
    return Answer(usage, takes_markers=False, server=LLAMA_CPP.name, prefill=seconds(timings.prompt_ms))


def ollama(response: Response) -> Answer:
    counts = convert(response.fields, _Ollama, strict=False)
    read = counts.prompt_eval_cached_count
    uncached = max(0, (counts.prompt_eval_count or 0) - (read or 0))
    usage = Usage(read or 0, 0, uncached, counts.eval_count or 0, counted=read is not None)
    prefill = seconds((counts.prompt_eval_duration or 0) / 1e6)
    return Answer(usage, takes_markers=False, server=OLLAMA.name, prefill=prefill)


def note_server(answer: Answer, response: Response) -> None:
    """For a response in a hosted provider's form."""
    answer.server = _server_of(response)
    if type(stated := response.fields.get("metrics")) is dict and "time_to_first_token_ms" in stated:
        metrics = convert(stated, _Metrics, strict=False)
        answer.prefill, answer.queued = seconds(metrics.time_to_first_token_ms), seconds(metrics.queue_time_ms)


def _server_of(response: Response) -> str:
    fields, logged = response.fields, response.logged
    is_a_message = "choices" not in fields
    mark = fields.get("id" if is_a_message else "system_fingerprint")
    if type(mark) is str:
        for form, server in _MESSAGE_IDS if is_a_message else _FINGERPRINTS:
            if form.match(mark) and (not is_a_message or fields.get("role") == "assistant"):
                return server.name
    if "kv_transfer_params" in fields:
        return VLLM.name
    if type(logged) is str:
        return SGLANG.name if '"matched_stop"' in logged[-_LAST_EVENTS:] else ""
    choices = fields.get("choices")
    from_sglang = type(choices) is list and choices and type(choices[0]) is dict and "matched_stop" in choices[0]
    return SGLANG.name if from_sglang else ""
