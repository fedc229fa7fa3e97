"""Anthropic's usage, in which the input count leaves out what was read and written."""

import re
from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct, convert

from cachetui.ingest.exchange import Json
from cachetui.providers.bills import refusals
from cachetui.providers.bills.answer import Answer, Count, label, split_writes
from cachetui.providers.bills.response import Response
from cachetui.providers.call import FAST, UNBILLED, US_ONLY, Usage
from cachetui.providers.rules import model_family
from cachetui.providers.shapes import member

_SERVER_TOOLS = ("server_tool_use", "mcp_tool_use")
_SERVER_TOOL_EVENT = re.compile(r'"type": ?"(?:server|mcp)_tool_use"')


class Lifetimes(Struct, gc=False):
    ephemeral_5m_input_tokens: Count = None
    ephemeral_1h_input_tokens: Count = None


class _Pass(Struct, gc=False):
    type: str | None = None
    model: str | None = None
    cache_read_input_tokens: Count = None
    cache_creation_input_tokens: Count = None
    input_tokens: Count = None
    output_tokens: Count = None
    cache_creation: Lifetimes | None = None

    def usage(self) -> Usage:
        read, write = self.cache_read_input_tokens, self.cache_creation_input_tokens
        usage = Usage(read or 0, write or 0, self.input_tokens or 0, self.output_tokens or 0, counted=read is not None)
        if split := self.cache_creation:
            split_writes(usage, split.ephemeral_5m_input_tokens, split.ephemeral_1h_input_tokens)
        return usage


class _Counts(_Pass, gc=False):
    server_tool_use: dict[str, Count] | None = None
    iterations: list[_Pass] | None = None
    service_tier: str | None = None
    speed: str | None = None
    inference_geo: str | None = None


class _Edit(Struct, gc=False):
    cleared_input_tokens: Count = None


class _Edits(Struct, gc=False):
    applied_edits: list[_Edit] | None = None


def bill(response: Response) -> Answer:
    counts = convert(response.counts, _Counts, strict=False)
    usage = counts.usage()
    answer = Answer(usage, tier=label(counts.service_tier))
    if usage.counted:
        answer.takes_markers = (usage.write > 0 or None) if "cache_creation_input_tokens" in response.counts else False
    if (tools := counts.server_tool_use) and any(tools.values()):
        usage.searches, usage.looped = tools.get("web_search_requests") or 0, True
    else:
        usage.looped = _ran_server_tools(response)
    if counts.speed == "fast":
        answer.terms += (FAST,)
    if counts.inference_geo == "us":
        answer.terms += (US_ONLY,)
    if not usage.output and refusals.ends_unbilled(response):
        answer.terms += (UNBILLED,)
    if (passes := counts.iterations) and (len(passes) > 1 or passes[0].type != "message"):
        _read_passes(answer, usage, passes, response)
    return answer


def cleared_tokens(context_management: Json) -> int | None:
    edits = convert(context_management, _Edits, strict=False).applied_edits
    return sum(edit.cleared_input_tokens or 0 for edit in edits) if edits else None


def _read_passes(answer: Answer, usage: Usage, passes: list[_Pass], response: Response) -> None:
    """The totals hold only the messages of the model that answered. The other passes are billed on top."""
    answer.model = next((label(each.model) for each in passes if each.type == "fallback_message"), None)
    own, declined, compactions = [], [], []
    for each in passes:
        if each.type == "advisor_message":
            answer.advisors += ((label(each.model) or "", each.usage()),)
        elif each.type == "compaction":
            compactions.append(each.usage())
            own.append(each)
        elif each.type == "message" and answer.model and model_family(each.model or "") != model_family(answer.model):
            declined.append(each)
        elif each.type in ("message", "fallback_message"):
            own.append(each)
    if own and len(own) == len(compactions):  # it only compacted, so the totals can hold nothing else
        answer.usage = usage = compactions.pop()
    for compaction in compactions:
        _add(usage, compaction)
    if len(own) > 1:
        usage.first_pass = own[0].usage()
    if declined:
        answer.declined = tuple(_billed_attempts(declined, response))


def _billed_attempts(passes: list[_Pass], response: Response) -> Iterator[tuple[str, Usage]]:
    categories = iter(refusals.fallback_categories(response))
    for model, attempt in groupby(passes, key=lambda each: label(each.model) or ""):
        usages = [each.usage() for each in attempt]
        if refusals.is_billed(sum(usage.output for usage in usages), next(categories, None)):
            yield from ((model, usage) for usage in usages)


def _add(usage: Usage, extra: Usage) -> None:
    usage.read += extra.read
    usage.write += extra.write
    usage.write_long += extra.write_long
    usage.uncached += extra.uncached
    usage.output += extra.output


def _ran_server_tools(response: Response) -> bool:
    blocks, logged = response.fields.get("content"), response.logged
    if blocks and type(blocks) is list:
        return any(member(block, "type") in _SERVER_TOOLS for block in blocks)
    return type(logged) is str and "r_tool_use" in logged and bool(_SERVER_TOOL_EVENT.search(logged))
