"""OpenLLMetry. Its older releases spread the prompt over numbered attributes."""

from cachetui.ingest.exchange import Body, Exchange, Json
from cachetui.ingest.formats.traces.content import Attributes, TracedBody, encoded, numbered, parsed
from cachetui.ingest.formats.traces.emitters.emitter import DROPPED, REWORDED
from cachetui.ingest.formats.traces.emitters.gen_ai import GenAi
from cachetui.ingest.formats.traces.record import Record
from cachetui.ingest.gaps import Gap, Part


class OpenLLMetry(GenAi):
    no_content = Gap(Part.REQUEST, "OpenLLMetry is told to log no content", "set TRACELOOP_TRACE_CONTENT=true")
    tags = GenAi.tags | {
        "traceloop.workflow.name": "workflow",
        "traceloop.association.properties.user_id": "user",
        "traceloop.association.properties.session_id": "session",
    }

    def is_a_call(self, attributes: Attributes) -> bool:
        if kind := attributes.get("llm.request.type"):
            return kind in ("chat", "completion")
        return super().is_a_call(attributes)

    def response(self, attributes: Attributes) -> dict[str, Json]:
        response = super().response(attributes)
        response.setdefault("reply", attributes.get("gen_ai.completion.0.content"))
        return response

    def request(self, record: Record) -> tuple[Body | None, Gap | None]:
        attributes = record.attributes
        if "gen_ai.input.messages" in attributes or not (messages := numbered(attributes, "gen_ai.prompt.")):
            return super().request(record)
        if record.dropped:
            return None, DROPPED
        tools = encoded(numbered(attributes, "llm.request.functions."))
        return TracedBody([encoded(_message(each)) for each in messages], tools=tools), REWORDED

    def fill(self, exchange: Exchange, record: Record) -> None:
        super().fill(exchange, record)
        exchange.url = exchange.url or str(record.attributes.get("gen_ai.openai.api_base") or "")


def _message(flat: Attributes) -> dict[str, Json]:
    message = {key: flat[key] for key in ("role", "content", "tool_call_id") if key in flat}
    blocks = parsed(flat.get("content"))
    if isinstance(blocks, list) and all(isinstance(block, dict) and "type" in block for block in blocks):
        message["content"] = blocks
    return message | {"tool_calls": numbered(flat, "tool_calls.")}
