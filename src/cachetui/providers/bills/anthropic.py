"""Anthropic's usage, in which the input count leaves out what was read and written."""

import re

from msgspec import Struct, convert

from cachetui.ingest.exchange import Json
from cachetui.providers.bills.answer import Answer, Count, label, split_writes
from cachetui.providers.bills.response import Response
from cachetui.providers.call import Usage
from cachetui.providers.shapes import member

_SERVER_TOOLS = ("server_tool_use", "mcp_tool_use")
_SERVER_TOOL_EVENT = re.compile(r'"type": ?"(?:server|mcp)_tool_use"')
_OWN_PASSES = ("message", "compaction", "fallback_message")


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


class _Edit(Struct, gc=False):
    cleared_input_tokens: Count = None


class _Edits(Struct, gc=False):
    applied_edits: list[_Edit] | None = None


def bill(response: Response) -> Answer:
    counts = convert(response.counts, _Counts, strict=False)
    usage = counts.usage()
    answer = Answer(usage)
    if usage.counted:
        answer.takes_markers = (usage.write > 0 or None) if "cache_creation_input_tokens" in response.counts else False
    if (tools := counts.server_tool_use) and any(tools.values()):
        usage.searches, usage.looped = tools.get("web_search_requests") or 0, True
    else:
        usage.looped = _ran_server_tools(response)
    if counts.iterations and len(counts.iterations) > 1:
        _add_passes(answer, usage, counts.iterations)
    return answer


def cleared_tokens(context_management: Json) -> int | None:
    edits = convert(context_management, _Edits, strict=False).applied_edits
    return sum(edit.cleared_input_tokens or 0 for edit in edits) if edits else None


def _add_passes(answer: Answer, usage: Usage, passes: list[_Pass]) -> None:
    usage.first_pass = next((each.usage() for each in passes if each.type in _OWN_PASSES), None)
    for each in passes:
        if each.type == "compaction":  # billed, but left out of the totals above it
            _add(usage, each.usage())
        elif each.type == "advisor_message":
            answer.advisors += ((label(each.model) or "", each.usage()),)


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
