"""Gemini's Interactions API, which keeps the history on the server."""

from cachetui.ingest.exchange import Body, Json
from cachetui.providers.blocks import Item, Kind, Section
from cachetui.providers.call import SUSPECT, SYSTEM, TOOLS
from cachetui.providers.dialects.dialect import Dialect, Settings, cut_content, cut_system, cut_tools, history
from cachetui.providers.shapes import Object, as_index, as_object, as_objects, as_string, member

# A step or a content block, by its type: who speaks, and what it is.
_STEPS = {
    "text": ("user", Kind.TEXT),
    "image": ("user", Kind.IMAGE),
    "audio": ("user", Kind.OTHER),
    "video": ("user", Kind.OTHER),
    "document": ("user", Kind.OTHER),
    "function_result": ("user", Kind.TOOL_RESULT),
    "function_call": ("assistant", Kind.TOOL_USE),
    "thought": ("assistant", Kind.THINKING),
}
_UNLOGGED_REPLY = {"type": "unlogged_reply"}  # the next request holds a reply, whether or not the log does


def _cut_input(value: Json) -> list[Item]:
    if isinstance(value, str):
        return cut_content(value, "user")
    step = as_object(value)
    name = as_string(step.get("role") or step.get("type"))
    if name in ("user", "user_input"):
        return cut_content(step.get("content"), "user", ".content")
    if name in ("model", "model_output"):
        return cut_content(step.get("content"), "assistant", ".content")
    role, kind = _STEPS.get(name, ("assistant", Kind.OTHER))
    return [Item("", role, kind, step)]


class GeminiInteractions(Dialect):
    name = "gemini-interactions"

    def sections(self, body: Body) -> list[Section]:
        return [
            Section(TOOLS, "tools", (body.tools,), cut_tools),
            Section(SYSTEM, "system_instruction", (body.system_instruction,), cut_system),
            history("input", body.input, _cut_input),
        ]

    def settings(self, body: Body, headers: dict[str, Json]) -> Settings:
        return {
            "generation_config.thinking_level": (SUSPECT, member(body.generation_config, "thinking_level")),
            "generation_config.tool_choice": (SUSPECT, member(body.generation_config, "tool_choice")),
            "response_format": (SUSPECT, body.response_format),
        }

    def continues(self, body: Body) -> str | None:
        return str(body.previous_interaction_id) if body.previous_interaction_id else None

    def can_be_continued(self, body: Body) -> bool:
        return body.store is not False

    def reply(self, events: list[Object]) -> list[Json]:
        for event in reversed(events):
            whole = event.get("interaction", event)
            if steps := as_objects(member(whole, "steps")):
                return [step for step in steps if step.get("type") != "user_input"] or [_UNLOGGED_REPLY]
            if outputs := member(whole, "outputs"):
                return [{"role": "model", "content": outputs}]
        return _streamed(events) or [_UNLOGGED_REPLY]


def _streamed(events: list[Object]) -> list[Json]:
    """Only the text of a streamed reply is rebuilt."""
    texts: dict[int, str] = {}
    for event in events:
        if member(delta := event.get("delta"), "type") == "text":
            index = as_index(event.get("index") or 0)
            texts[index] = texts.get(index, "") + as_string(member(delta, "text") or "")
    return [{"type": "model_output", "content": [{"type": "text", "text": text}]} for text in texts.values()]
