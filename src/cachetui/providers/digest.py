"""Boils an exchange down to a `Call`."""

import re
from functools import lru_cache
from urllib.parse import unquote, urlsplit

from xxhash import xxh32_intdigest

from cachetui.ingest.exchange import Exchange, Json
from cachetui.providers.bills import read_answer
from cachetui.providers.call import Call, Route
from cachetui.providers.clients import sender_of
from cachetui.providers.dialects import dialect_of
from cachetui.providers.rendering import Renderer
from cachetui.providers.streams import events

_MODEL_IN_URL = re.compile(r"/(?:models?|deployments)/([^/]+?)(?::[a-z]+[A-Z]\w+|/|$)")
_NOT_BILLED = re.compile(r"count[_-]?tokens|/input_tokens|/embeddings|/moderations|/batches", re.IGNORECASE)
# Response headers that name whose cache, or which, a call went to.
_ACCOUNT_HEADERS = frozenset(
    ("anthropic-organization-id", "anthropic-workspace-id", "openai-organization", "openai-project")
) | {"x-ms-region", "x-litellm-model-id", "x-litellm-model-api-base"}


class Digester:
    def __init__(self) -> None:
        self.renderer = Renderer()

    def call(self, exchange: Exchange) -> Call | None:
        """None for a request that runs no model, such as a token count."""
        host, model_in_url, billed = _parse_url(exchange.url)
        if not billed:
            return None
        answer, body = read_answer(exchange.response), exchange.request
        asked = model_in_url or (str(body.model or body.modelId or "")[:200] if body else "")
        model = answer.model or asked
        outline, dialect_name, lineage = None, "", exchange.lineage
        client = lineage.client if lineage else ""
        if body and body.has_prompt:
            dialect = dialect_of(exchange, body, "claude" in model and answer.takes_markers is not False)
            headers = headers_of(exchange)
            reply = dialect.reply(events(exchange.response)) if dialect.can_be_continued(body) else []
            outline, dialect_name = self.renderer.outline(dialect, body, headers, reply), dialect.name
            if not client:
                client, session = sender_of(body, headers)
                lineage = lineage or session
        account = _account(exchange.response_headers) if exchange.response_headers else 0
        failure = None
        if exchange.status and exchange.status >= 400:
            failure = f"{exchange.status} {answer.error or 'error'}"
        elif answer.error and not answer.usage:
            failure = answer.error
        return Call(
            exchange.line,
            exchange.offset,
            exchange.length,
            Route(model, asked, dialect_name, host, answer.upstream, answer.takes_markers, answer.pricing, account),
            None if failure else answer.usage,
            outline,
            lineage,
            answer.id,
            str(exchange.request_id) if exchange.request_id else None,
            exchange.started,
            exchange.duration,
            answer.prefill or exchange.first_byte,
            failure,
            answer.diagnosis,
            exchange.gap,
            answer.advisors,
            client,
            answer.cleared,
        )


def headers_of(exchange: Exchange) -> dict[str, Json]:
    return {name.lower(): value for name, value in exchange.headers.items()} if exchange.headers else {}


@lru_cache(maxsize=256)
def _parse_url(url: str) -> tuple[str, str, bool]:
    parts = urlsplit(url)
    model = None if "/completions" in parts.path else _MODEL_IN_URL.search(parts.path)
    host = parts.netloc.rpartition("@")[2].lower()
    return host, unquote(model[1]) if model else "", not _NOT_BILLED.search(parts.path)


def _account(headers: dict[str, Json]) -> int:
    named = sorted(f"{name.lower()}:{value}" for name, value in headers.items() if name.lower() in _ACCOUNT_HEADERS)
    return xxh32_intdigest(" ".join(named).encode(errors="replace")) if named else 0
