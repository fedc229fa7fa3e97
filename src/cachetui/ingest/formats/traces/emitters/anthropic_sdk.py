"""The spans that Anthropic's SDK writes by itself, wherever a tracer is set up."""

from cachetui.ingest.exchange import Body, Exchange
from cachetui.ingest.formats.traces.content import Attributes
from cachetui.ingest.formats.traces.emitters.emitter import REWORDED
from cachetui.ingest.formats.traces.emitters.gen_ai import GenAi
from cachetui.ingest.formats.traces.record import Record
from cachetui.ingest.formats.traces.usage import Usage, split_writes
from cachetui.ingest.gaps import Gap, Part

_NO_TOOLS = Gap(
    Part.TOOLS | REWORDED.parts,
    "the Anthropic SDK's spans leave them out",
    "add openinference-instrumentation-anthropic, or use `cachetui record`",
)
_TRUNCATED = Gap(
    Part.REQUEST, "the Anthropic SDK cut it short", "raise ANTHROPIC_OPEN_TELEMETRY_TRACES_MAX_CONTENT_BYTES"
)
_WRITTEN = "anthropic.usage.cache_creation.ephemeral_5m_input_tokens"
_WRITTEN_LONG = "anthropic.usage.cache_creation.ephemeral_1h_input_tokens"


class AnthropicSdk(GenAi):
    omits_zeros = True
    no_content = Gap(
        Part.REQUEST,
        "the Anthropic SDK logs no content by default",
        "set ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE=content",
    )

    def usage(self, attributes: Attributes) -> Usage | None:
        if usage := super().usage(attributes):
            split_writes(usage, attributes.get(_WRITTEN), attributes.get(_WRITTEN_LONG))
        return usage

    def request(self, record: Record) -> tuple[Body | None, Gap | None]:
        get = record.attributes.get
        if get("anthropic.content.truncated"):
            return None, _TRUNCATED
        body, gap = super().request(record)
        if body is None:
            return None, gap
        if thinking := get("anthropic.thinking.type"):
            body.thinking = {"type": thinking, "budget_tokens": get("anthropic.thinking.budget_tokens")}
        body.reasoning_effort, body.betas = get("gen_ai.request.reasoning.level"), get("anthropic.beta")
        return body, _NO_TOOLS

    def fill(self, exchange: Exchange, record: Record) -> None:
        super().fill(exchange, record)
        get = record.attributes.get
        exchange.request_id = get("anthropic.request.id")
        if tier := get("anthropic.response.service_tier"):
            exchange.service_tier = str(tier)
        if organisation := get("anthropic.organization.id"):
            exchange.response_headers = {"anthropic-organization-id": organisation}
            if workspace := get("anthropic.workspace.id"):
                exchange.response_headers["anthropic-workspace-id"] = workspace
