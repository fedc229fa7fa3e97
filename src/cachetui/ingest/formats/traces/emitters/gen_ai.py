"""OpenTelemetry's GenAI conventions, which most libraries follow."""

from typing import ClassVar

from cachetui.ingest.exchange import Body, Exchange, Json
from cachetui.ingest.formats.traces.content import Attributes, TracedBody, elements, first, whole
from cachetui.ingest.formats.traces.emitters.emitter import DROPPED, RECORD, REWORDED, Emitter
from cachetui.ingest.formats.traces.record import Record
from cachetui.ingest.formats.traces.usage import Usage, usage_of
from cachetui.ingest.formats.traces.values import json_in
from cachetui.ingest.gaps import Gap, Part

_CALLS = ("chat", "text_completion", "generate_content")
_PROMPT = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens")
_OUTPUT = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens")
_READ = (
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "gen_ai.usage.details.cache_read_tokens",
)
_WRITE = (
    "gen_ai.usage.cache_write.input_tokens",
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.cache_creation_input_tokens",
    "gen_ai.usage.cache_write_input_tokens",
    "gen_ai.usage.details.cache_write_tokens",
)
_TOOLS_UNKNOWN = Gap(Part.TOOLS | REWORDED.parts, "these spans call tools, and do not define them", RECORD)
_UPLOADED = Gap(Part.REQUEST, "a hook has moved it elsewhere", "unset OTEL_INSTRUMENTATION_GENAI_COMPLETION_HOOK")


class GenAi(Emitter):
    no_content = Gap(Part.REQUEST, "these spans hold usage alone", "turn on your tracing library's capture of content")
    omits_zeros: ClassVar[bool] = False  # it reports Claude's cache counts, but for those that are 0

    def is_a_call(self, attributes: Attributes) -> bool:
        if operation := attributes.get("gen_ai.operation.name"):
            return operation in _CALLS
        return "gen_ai.request.model" in attributes and first(attributes, _OUTPUT) is not None

    def response(self, attributes: Attributes) -> dict[str, Json]:
        response = {
            "id": attributes.get("gen_ai.response.id"),
            "model": attributes.get("gen_ai.response.model") or attributes.get("gen_ai.request.model"),
            "usage": self.usage(attributes),
        }
        if reply := attributes.get("gen_ai.output.messages"):
            response["reply"] = reply
            if '"server_tool_call"' in str(reply):  # so the counts are of several passes
                response["content"] = [{"type": "server_tool_use"}]
        return response

    def usage(self, attributes: Attributes) -> Usage | None:
        read = first(attributes, _READ)
        if read is None and self.omits_zeros and "claude" in str(attributes.get("gen_ai.request.model")):
            read = 0
        return usage_of(first(attributes, _PROMPT), first(attributes, _OUTPUT), read, first(attributes, _WRITE))

    def request(self, record: Record) -> tuple[Body | None, Gap | None]:
        attributes = record.attributes
        if not (messages := json_in(attributes.get("gen_ai.input.messages"))):
            return (None, _UPLOADED) if "gen_ai.input.messages_ref" in attributes else self.without_content(record)
        system, tools = (
            json_in(attributes.get(key)) for key in ("gen_ai.system_instructions", "gen_ai.tool.definitions")
        )
        if record.dropped and not (system and tools):
            return None, DROPPED
        body = TracedBody(elements(messages), tools=whole(tools), system=whole(system))
        body.model = attributes.get("gen_ai.request.model")
        return body, REWORDED if tools or b'"tool_call' not in messages else _TOOLS_UNKNOWN

    def fill(self, exchange: Exchange, record: Record) -> None:
        super().fill(exchange, record)
        wait = record.attributes.get("gen_ai.response.time_to_first_chunk")
        if type(wait) is float and 0 < wait <= (record.duration or 0):
            exchange.first_byte = wait


class OpenTelemetry(GenAi):
    """The project's own instrumentation."""

    omits_zeros = True
    no_content = Gap(
        Part.REQUEST,
        "OpenTelemetry logs no content by default",
        "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY",
    )
