"""Reads the bill out of a response. Its shape decides how: gateways answer one dialect in another."""

from cachetui.ingest.exchange import Json
from cachetui.providers.bills import anthropic, converse, gemini, local, openai
from cachetui.providers.bills.answer import Answer, label
from cachetui.providers.bills.charges import charged
from cachetui.providers.bills.response import Response, merged
from cachetui.providers.bills.terms import tier_name
from cachetui.providers.shapes import member


def read_answer(logged: Json) -> Answer:
    response = merged(logged)
    answer, get = _bill(response), response.fields.get
    answer.id = label(get("id") or get("responseId") or get("response_id"))
    answer.model = answer.model or label(get("model") or get("modelVersion") or get("model_version"))
    if not (answer.server or (answer.id or "").startswith("msg_")):
        local.note_server(answer, response)
    if answer.usage:
        answer.charged = charged(response.counts)
    if not answer.tier and (tier := get("service_tier") or get("serviceTier")):
        answer.tier = tier_name(tier)
    if error := get("error"):
        answer.error = label(member(error, "type") or member(error, "code")) or "error"
    if edits := get("context_management"):
        answer.cleared = anthropic.cleared_tokens(edits)
    if provider := get("provider"):
        answer.upstream = label(provider) or ""
    if diagnostics := get("diagnostics"):
        answer.diagnosis = label(member(member(diagnostics, "cache_miss_reason"), "type"))
    elif diagnostics := get("prompt_cache_diagnostics"):
        answer.diagnosis = label(member(diagnostics, "reason"))
    return answer


def _bill(response: Response) -> Answer:
    counts = response.counts
    if response.fields.get("timings"):
        return local.llama_cpp(response)
    if counts.get("prompt_tokens") is not None:
        return openai.bill(response)
    if counts.get("input_tokens") is not None and "input_tokens_details" in counts:
        return openai.bill(response)
    if counts.get("input_tokens") is not None or counts.get("cache_read_input_tokens"):
        return anthropic.bill(response)
    if "inputTokens" in counts:
        return converse.bill(response)
    if "promptTokenCount" in counts or "prompt_token_count" in counts:
        return gemini.bill(response)
    if "total_input_tokens" in counts:
        return gemini.interaction_bill(response)
    if "prompt_eval_count" in response.fields:
        return local.ollama(response)
    return Answer()
