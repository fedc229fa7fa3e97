"""The libraries that write spans. Each has its own names for the same facts, and leaves out its own share."""

from functools import lru_cache

from cachetui.ingest.formats.traces.content import Attributes
from cachetui.ingest.formats.traces.emitters.anthropic_sdk import AnthropicSdk
from cachetui.ingest.formats.traces.emitters.emitter import Emitter
from cachetui.ingest.formats.traces.emitters.gen_ai import GenAi, OpenTelemetry
from cachetui.ingest.formats.traces.emitters.langfuse import LangfuseSdk
from cachetui.ingest.formats.traces.emitters.logfire import Logfire, PydanticAi
from cachetui.ingest.formats.traces.emitters.openinference import OpenInference
from cachetui.ingest.formats.traces.emitters.openllmetry import OpenLLMetry
from cachetui.ingest.formats.traces.emitters.vercel import Vercel6, Vercel7

_BY_ATTRIBUTE: dict[str, Emitter] = {
    "openinference.span.kind": OpenInference(),
    "langfuse.observation.type": LangfuseSdk(),
    "ai.operationId": Vercel6(),
    "llm.request.type": OpenLLMetry(),
}
# Those that follow the GenAI conventions differ only in the start of their scope's name. The first that fits counts.
_BY_SCOPE: dict[str, Emitter] = {
    "com.anthropic.sdk": AnthropicSdk(),
    "logfire.": Logfire(),
    "pydantic-ai": PydanticAi(),
    "gen_ai": Vercel7(),
    "opentelemetry.instrumentation.genai": OpenTelemetry(),
    "opentelemetry.instrumentation.openai_v2": OpenTelemetry(),
    "opentelemetry.instrumentation.anthropic": OpenLLMetry(),
    "opentelemetry.instrumentation.openai": OpenLLMetry(),
    "": GenAi(),
}


def emitter_of(attributes: Attributes, scope: str) -> Emitter | None:
    """None for a span that is no call to a model, such as an agent's, which repeats the calls under it."""
    if attributes.get("logfire.span_type") == "pending_span":  # it announces a span that has yet to end
        return None
    for key, emitter in _BY_ATTRIBUTE.items():
        if key in attributes and emitter.is_a_call(attributes):
            return emitter
    emitter = _of_scope(scope)
    return emitter if emitter.is_a_call(attributes) else None


@lru_cache(maxsize=256)
def _of_scope(scope: str) -> Emitter:
    return next(emitter for start, emitter in _BY_SCOPE.items() if scope.startswith(start))
