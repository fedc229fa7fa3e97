"""Boils an exchange down to a `Call`."""

from xxhash import xxh32_intdigest

from cachetui.ingest.exchange import Body, Exchange, Json, is_completion
from cachetui.providers.bills import read_answer
from cachetui.providers.bills.answer import label
from cachetui.providers.bills.terms import terms_of
from cachetui.providers.call import HOUR, Call, Outline, Route, Usage
from cachetui.providers.clients import sender_of
from cachetui.providers.dialects import dialect_of
from cachetui.providers.endpoints import endpoint_of
from cachetui.providers.rendering import Renderer
from cachetui.providers.shapes import member
from cachetui.providers.streams import events

# Response headers that name whose cache, or which, a call went to.
_ACCOUNT_HEADERS = {
    "anthropic-organization-id",
    "anthropic-workspace-id",
    "inference-region",
    "openai-organization",
    "openai-project",
    "x-litellm-model-api-base",
    "x-litellm-model-id",
    "x-ms-region",
}


class Digester:
    def __init__(self) -> None:
        self.renderer = Renderer()

    def call(self, exchange: Exchange) -> Call | None:
        """None for a request that runs no model, such as a token count."""
        host, model_in_url, runs_a_model = endpoint_of(exchange.url)
        if not runs_a_model or _creates_a_cache(exchange.response):
            return None
        answer, body = read_answer(exchange.response), exchange.request
        if exchange.summed and answer.usage:
            answer.usage.summed = True
        asked = model_in_url or (str(body.model or body.modelId or "")[:200] if body else "")
        model = answer.model or asked
        outline, dialect_name, caching, lineage = None, "", "", exchange.lineage
        client = lineage.client if lineage else ""
        if body and (body.has_prompt or is_completion(exchange.url, body)):
            on_claude = "claude" in model and answer.takes_markers is not False and not answer.server
            dialect = dialect_of(exchange, body, on_claude)
            headers = headers_of(exchange)
            reply = dialect.reply(events(exchange.response)) if dialect.can_be_continued(body) else []
            outline, dialect_name = self.renderer.outline(dialect, body, headers, reply), dialect.name
            caching = _caching(body, outline)
            if answer.usage and answer.usage.write and answer.usage.lifetime is None:
                answer.usage.write_long = self._long_writes(answer.usage, outline)
            if not client:
                client, session = sender_of(body, headers)
                lineage = lineage or session
        account = _account(exchange.response_headers) if exchange.response_headers else 0
        terms = terms_of(exchange, answer)
        route = Route(
            model,
            asked,
            dialect_name,
            host,
            answer.upstream,
            answer.takes_markers,
            terms,
            account,
            caching,
            answer.server,
        )
        failure = None
        if exchange.status and exchange.status >= 400:
            failure = f"{exchange.status} {answer.error or 'error'}"
        elif answer.error and not answer.usage:
            failure = answer.error
        return Call(
            exchange.line,
            exchange.offset,
            exchange.length,
            route,
            None if failure else answer.usage,
            outline,
            lineage,
            answer.id,
            str(exchange.request_id) if exchange.request_id else None,
            exchange.started,
            exchange.duration,
            exchange.first_byte or answer.prefill,
            failure,
            answer.diagnosis,
            exchange.gap,
            answer.advisors,
            answer.declined,
            answer.charged,
            client,
            answer.cleared,
            exchange.span,
            part=exchange.part,
            pieces=exchange.pieces,
            prefill=answer.prefill,
            queued=answer.queued,
        )

    def _long_writes(self, usage: Usage, outline: Outline) -> int:
        """Where the bill does not split its writes by lifetime, the request's markers do. Long ones come first."""
        marks = self.renderer.marks(outline)
        long = max((weight for weight, lifetime in marks if lifetime >= HOUR), default=0)
        if not long:
            return 0
        cached = (usage.read + usage.write) * long // max(weight for weight, _ in marks)
        return max(0, cached - usage.read)


def headers_of(exchange: Exchange) -> dict[str, Json]:
    return {name.lower(): value for name, value in exchange.headers.items()} if exchange.headers else {}


def _caching(body: Body, outline: Outline) -> str:
    if outline.markers or outline.preamble.markers or body.cache_control:
        return "markers"
    return label(body.prompt_cache_retention) or ""


def _creates_a_cache(response: Json) -> bool:
    """Gemini's explicit cache is made from a whole prompt, but no model answers it."""
    name = member(response, "name")
    return isinstance(name, str) and "cachedContents/" in name


def _account(headers: dict[str, Json]) -> int:
    named = sorted(f"{name.lower()}:{value}" for name, value in headers.items() if name.lower() in _ACCOUNT_HEADERS)
    return xxh32_intdigest(" ".join(named).encode(errors="replace")) if named else 0
