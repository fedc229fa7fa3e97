"""The Vercel AI SDK. Up to version 6 it has names of its own, and keeps markers."""

from cachetui.ingest.exchange import Body, Json
from cachetui.ingest.formats.traces.content import Attributes, TracedBody, elements, first, object_in, whole
from cachetui.ingest.formats.traces.emitters.emitter import DROPPED, RECORD, Emitter
from cachetui.ingest.formats.traces.emitters.gen_ai import GenAi
from cachetui.ingest.formats.traces.record import Record
from cachetui.ingest.formats.traces.usage import providers_own, usage_of
from cachetui.ingest.formats.traces.values import json_in
from cachetui.ingest.gaps import Gap, Part

_NO_CONTENT = Gap(Part.REQUEST, "the AI SDK is told to log no content", "set recordInputs to true")
# Markers on messages are logged, but one for the whole call is among those options.
_NO_OPTIONS = Gap(Part.MARKERS | Part.SETTINGS, "the AI SDK does not log a call's providerOptions", RECORD)
_METADATA = "ai.telemetry.metadata."
_COUNTS = (
    ("ai.usage.inputTokens", "ai.usage.promptTokens"),
    ("ai.usage.outputTokens", "ai.usage.completionTokens"),
    ("ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens"),
    ("ai.usage.inputTokenDetails.cacheWriteTokens",),
)


class Vercel6(Emitter):
    no_content = _NO_CONTENT
    tags = Emitter.tags | {"ai.telemetry.functionId": "function"}

    def is_a_call(self, attributes: Attributes) -> bool:
        return str(attributes["ai.operationId"]).endswith((".doGenerate", ".doStream"))

    def response(self, attributes: Attributes) -> dict[str, Json]:
        of_anthropic = object_in(object_in(attributes.get("ai.response.providerMetadata")).get("anthropic"))
        own = providers_own(of_anthropic.get("usage"))
        usage = usage_of(*(first(attributes, names) for names in _COUNTS))
        return {
            "id": attributes.get("ai.response.id"),
            "model": first(attributes, ("ai.response.model", "ai.model.id")),
            # Of a stream, some releases keep the provider's usage as it stood at the start.
            "usage": own | {"output_tokens": usage["output_tokens"]} if own and usage else own or usage,
            "reply": attributes.get("ai.response.text"),
        }

    def request(self, record: Record) -> tuple[Body | None, Gap | None]:
        get = record.attributes.get
        if not (messages := json_in(get("ai.prompt.messages"))):
            return self.without_content(record)
        if record.dropped:
            return None, DROPPED
        body = TracedBody(elements(messages), tools=whole(json_in(get("ai.prompt.tools"))), model=get("ai.model.id"))
        return body, _NO_OPTIONS

    def tags_of(self, record: Record) -> dict[str, str]:
        tags = super().tags_of(record)
        for key, value in record.attributes.items():
            if key.startswith(_METADATA):
                name = key.removeprefix(_METADATA)
                tags[{"userId": "user", "sessionId": "session"}.get(name, name)] = str(value)
        return tags


class Vercel7(GenAi):
    no_content = _NO_CONTENT
