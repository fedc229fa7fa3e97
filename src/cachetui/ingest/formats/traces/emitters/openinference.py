"""OpenInference, which Phoenix uses. Around a provider's SDK, it logs the whole request and response."""

from contextlib import suppress

import msgspec

from cachetui.ingest.decoding import decode
from cachetui.ingest.exchange import Body, Exchange, Json
from cachetui.ingest.formats.traces.content import Attributes, TracedBody, encoded, first, numbered, object_in
from cachetui.ingest.formats.traces.emitters.emitter import DROPPED, REWORDED, Emitter
from cachetui.ingest.formats.traces.record import Record
from cachetui.ingest.formats.traces.usage import providers_own, usage_of
from cachetui.ingest.formats.traces.values import json_in
from cachetui.ingest.gaps import Gap, Part

_HIDDEN = "__REDACTED__"
_COUNTS = [
    f"llm.token_count.{name}"
    for name in ("prompt", "completion", "prompt_details.cache_read", "prompt_details.cache_write")
]


class _Arguments(Body, gc=False):
    extra_headers: Json = None


_ARGUMENTS = msgspec.json.Decoder(_Arguments)


class OpenInference(Emitter):
    no_content = Gap(Part.REQUEST, "OpenInference is told to hide it", "set OPENINFERENCE_HIDE_INPUTS=false")

    def is_a_call(self, attributes: Attributes) -> bool:
        return attributes.get("openinference.span.kind") == "LLM"

    def response(self, attributes: Attributes) -> dict[str, Json]:
        output = object_in(attributes.get("output.value"))
        if output.get("model") and providers_own(output.get("usage")):
            return output
        return {
            "model": first(attributes, ("llm.model_name", "llm.request.model_name")),
            "usage": usage_of(*map(attributes.get, _COUNTS)),
            "reply": attributes.get("llm.output_messages.0.message.content"),
        }

    def request(self, record: Record) -> tuple[Body | None, Gap | None]:
        attributes = record.attributes
        arguments = json_in(attributes.get("input.value"))
        if arguments.startswith(b"{"):
            with suppress(msgspec.ValidationError):  # a framework's own arguments
                body = decode(_ARGUMENTS, arguments)
                if body.has_prompt and (body.model or body.modelId):
                    return body, None
        if record.dropped:
            return None, DROPPED
        messages = numbered(attributes, "llm.input_messages.")
        if not messages or any(_HIDDEN in each.values() for each in messages):
            return self.without_content(record)
        tools = encoded([each.get("tool.json_schema") for each in numbered(attributes, "llm.tools.")])
        return TracedBody([encoded(_message(each)) for each in messages], tools=tools), REWORDED

    def fill(self, exchange: Exchange, record: Record) -> None:
        super().fill(exchange, record)
        if isinstance(exchange.request, _Arguments):
            exchange.headers = object_in(exchange.request.extra_headers)


def _message(flat: Attributes) -> dict[str, Json]:
    texts = [each.get("message_content.text") or each for each in numbered(flat, "message.contents.")]
    calls = [
        {key.rpartition(".")[2]: value for key, value in each.items()} for each in numbered(flat, "message.tool_calls.")
    ]
    message = {"role": flat.get("message.role"), "content": texts or flat.get("message.content"), "tool_calls": calls}
    return message | ({"tool_call_id": flat["message.tool_call_id"]} if "message.tool_call_id" in flat else {})
