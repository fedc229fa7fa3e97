"""OpenAI Responses."""

from msgspec.structs import replace

from cachetui.ingest.exchange import Body, Json
from cachetui.providers.blocks import Item, Kind, Section
from cachetui.providers.call import SUSPECT, SYSTEM, TOOLS
from cachetui.providers.dialects.dialect import (
    Settings,
    cut_content,
    cut_system,
    cut_tools,
    history,
    kind_of,
    marker_on,
    role_of,
    unless,
)
from cachetui.providers.dialects.openai import PLAIN_TEXT, USUAL_VERBOSITY, OpenAI
from cachetui.providers.shapes import Object, as_array, as_object, member


def _cut_input(value: Json) -> list[Item]:
    if isinstance(value, str):
        return cut_content(value, "user")
    item = as_object(value)
    if item.get("type") == "additional_tools":
        return [replace(tool, path=f".tools{tool.path}") for tool in cut_tools(item.get("tools"))]
    if item.get("type") == "configuration_update":
        return [Item("", "developer", Kind.INSTRUCTION, item)]
    if "role" in item:
        return cut_content(item.get("content"), role_of(item), ".content")
    kind = kind_of(item)
    item.pop("status", None)
    if "call_id" in item:
        item.pop("id", None)  # clients may echo it or not
    from_client = kind is Kind.TOOL_RESULT or str(item.get("type")).endswith(("_output", "_response"))
    return [Item("", "user" if from_client else "assistant", kind, item, marker_on(item))]


class OpenAIResponses(OpenAI):
    name = "openai-responses"

    def sections(self, body: Body) -> list[Section]:
        # Developer items stay among the messages: a continuation inherits them, and not the instructions.
        return [
            Section(TOOLS, "tools", (body.tools,), cut_tools),
            Section(SYSTEM, "instructions", (body.instructions,), cut_system),
            history("input", body.input, _cut_input),
        ]

    def settings(self, body: Body, headers: dict[str, Json]) -> Settings:
        return super().settings(body, headers) | {
            "text.format": (SUSPECT, unless(member(body.text, "format"), PLAIN_TEXT)),
            "text.verbosity": (SUSPECT, unless(member(body.text, "verbosity"), USUAL_VERBOSITY)),
        }

    def continues(self, body: Body) -> str | None:
        return str(body.previous_response_id) if body.previous_response_id else None

    def conversation(self, body: Body) -> str | None:
        named = member(body.conversation, "id") or body.conversation
        return named if isinstance(named, str) and named.startswith("conv_") else None  # not a log's own label

    def can_be_continued(self, body: Body) -> bool:
        return body.store is not False or self.conversation(body) is not None

    def reply(self, events: list[Object]) -> list[Json]:
        outputs = (member(event.get("response", event), "output") for event in reversed(events))
        return as_array(next(filter(None, outputs), None))
