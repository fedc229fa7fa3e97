"""How each API lays out a request."""

from cachetui.ingest.exchange import ABSENT, Body, Exchange
from cachetui.ingest.formats.traces.content import TracedBody
from cachetui.providers.dialects.anthropic import Anthropic, AnthropicCompatible
from cachetui.providers.dialects.completions import Completions
from cachetui.providers.dialects.converse import Converse
from cachetui.providers.dialects.dialect import Dialect
from cachetui.providers.dialects.gemini import Gemini
from cachetui.providers.dialects.gemini_interactions import GeminiInteractions
from cachetui.providers.dialects.openai_chat import OpenAIChat
from cachetui.providers.dialects.openai_responses import OpenAIResponses
from cachetui.providers.dialects.traced import Traced

_ALL = (
    Anthropic(),
    AnthropicCompatible(),
    Completions(),
    Converse(),
    Gemini(),
    GeminiInteractions(),
    OpenAIChat(),
    OpenAIResponses(),
    Traced(),
)
DIALECTS: dict[str, Dialect] = {dialect.name: dialect for dialect in _ALL}


def dialect_of(exchange: Exchange, body: Body, on_claude: bool) -> Dialect:
    """By the URL where the log has one, and by the shape of the request otherwise."""
    url = exchange.url
    if isinstance(body, TracedBody):
        return DIALECTS["traced"]
    if not body.has_prompt:
        return DIALECTS["completions"]
    if not isinstance(body.messages, list):
        if body.contents is not None:
            return DIALECTS["gemini"]
        to_gemini = "/interactions" in url or ("/responses" not in url and str(body.model).startswith("gemini"))
        return DIALECTS["gemini-interactions" if to_gemini else "openai-responses"]
    if "/completions" in url or url.endswith("/api/chat"):
        return DIALECTS["openai-chat"]
    if "/converse" in url or body.modelId or body.inferenceConfig or body.toolConfig is not ABSENT:
        return DIALECTS["converse"]
    if "/messages" in url or body.anthropic_version or body.thread or body.system is not ABSENT:
        return DIALECTS["anthropic" if on_claude else "anthropic-compatible"]
    routed = "/" in str(body.model)  # as gateways name models
    return DIALECTS["anthropic" if on_claude and not routed else "openai-chat"]
