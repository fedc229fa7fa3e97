"""What a block of a request is, in the words of every dialect: its topic, its tool and what that tool was given."""

import struct

from cachetui.ingest.exchange import Json
from cachetui.ingest.pieces import Part, Topic, hashed, server_of, target_of

# How text opens that a coding agent sends in its user's name.
REMINDERS = ("<system-reminder>", "<environment_context>", "<user_instructions>", "# AGENTS.md instructions")
_WRAPPERS = {
    "custom",
    "function",
    "function_call",
    "function_response",
    "functionCall",
    "functionResponse",
    "toolResult",
    "toolSpec",
    "toolUse",
}
_SCHEMAS = frozenset(("input_schema", "inputSchema", "parameters", "parametersJsonSchema", "parameters_json_schema"))
_LABEL = struct.Struct("<BIII")

unpack_label = _LABEL.unpack  # to the topic, and the hashes of the tool, the target and the link


def label_of(part: Part) -> bytes:
    return _LABEL.pack(part.topic, hashed(part.tool), hashed(part.target), hashed(part.link))


def definition(block: Json) -> Part:
    """Only a plain function has a link, its name: calls of other tools may not name them."""
    inner = _unwrapped(block)
    name = str(inner.get("name") or inner.get("type") or next(iter(inner), ""))
    return Part(Topic.TOOL, block, 0, name, server_of(name), "" if _SCHEMAS.isdisjoint(inner) else name)


def call(block: Json) -> Part:
    inner = _unwrapped(block)
    name = str(inner.get("name") or inner.get("type") or "")
    arguments = inner.get("input") or inner.get("arguments") or inner.get("args") or inner.get("action")
    link = inner.get("call_id") or inner.get("toolUseId") or inner.get("id") or (inner and block.get("id"))
    return Part(Topic.CALL, block, 0, name, target_of(arguments), str(link or ""))


def result(block: Json) -> Part:
    inner = _unwrapped(block)
    link = inner.get("tool_use_id") or inner.get("tool_call_id") or inner.get("call_id") or inner.get("toolUseId")
    return Part(Topic.RESULT, block, 0, str(inner.get("name") or ""), "", str(link or inner.get("id") or ""))


def other(block: Json) -> Part:
    """Server tools have types of their own, such as `web_search_call` and `mcp_tool_result`."""
    kind = str(_unwrapped(block).get("type"))
    if kind.endswith(("_use", "_call")):
        return call(block)
    return result(block) if kind.endswith(("_result", "_output")) else Part(Topic.OTHER, block, 0)


def _unwrapped(block: Json) -> dict[str, Json]:
    if type(block) is not dict:
        return {}
    for key in block.keys() & _WRAPPERS:
        if type(inner := block[key]) is dict:
            return inner
    return block
