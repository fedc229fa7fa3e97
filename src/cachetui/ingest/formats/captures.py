"""Picks the calls to a model out of a capture of all HTTP traffic."""

import msgspec

from cachetui.ingest.decoding import decode
from cachetui.ingest.exchange import MODEL_CALL, Json, is_billed
from cachetui.ingest.tags import Request

_REQUEST = msgspec.json.Decoder(Request)


def may_call_a_model(method: str, url: str) -> bool:
    return method.upper() == "POST" and bool(MODEL_CALL.search(url))


def request_in(sent: str | bytes, url: str, answer: Json) -> Request | None:
    """None if another API has the same path."""
    if sent.lstrip()[:1] not in ("{", b"{"):
        return None
    body = decode(_REQUEST, sent)
    is_a_request = body.has_prompt and not url.endswith("/api/chat")  # web apps have Ollama's path too
    return body if is_a_request or is_billed(answer) else None
