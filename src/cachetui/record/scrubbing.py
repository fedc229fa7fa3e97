"""Keeps credentials out of the log."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from urllib.parse import parse_qsl, urlencode, urlsplit

import orjson

from cachetui.credentials import FORMS
from cachetui.ingest.exchange import Json

_REQUEST_HEADERS = re.compile(r"anthropic-(beta|version)|openai-beta|x-claude-code-session-id|x-stainless-retry-count")
_RESPONSE_HEADERS = re.compile(r"(x-)?request-id|retry-after(-ms)?|(anthropic|x)-ratelimit-[\w-]+|openai-processing-ms")
_QUERY = {"beta", "api-version", "alt"}
_CARRIES_A_SECRET = re.compile(r"auth|key|token|secret|cookie|password|sig")
_TOKEN_IN_PATH = re.compile(r"(?<!/model)(?<!/models)(?<!/deployments)/(?=[^/]*\d)[\w.~%=+-]{20,}(?=/|$)")
_KEY_FORMS = {start.encode(): re.compile(form.encode()) for start, form in FORMS.items()}
_SECRET_FIELDS = ("api_key", "authorization", "authorization_token", "headers", "extra_headers")
_SHORTEST_SECRET = 12  # a shorter one, such as "dummy", would match ordinary words


def request_headers(headers: Mapping[str, str]) -> dict[str, str]:
    return _allowed(headers, _REQUEST_HEADERS)


def response_headers(headers: Mapping[str, str]) -> dict[str, str]:
    return _allowed(headers, _RESPONSE_HEADERS)


def _allowed(headers: Mapping[str, str], names: re.Pattern[str]) -> dict[str, str]:
    kept: dict[str, str] = {}
    for name, value in ((name.lower(), value) for name, value in headers.items()):
        if names.fullmatch(name):
            kept[name] = ",".join(filter(None, (kept.get(name), value.encode(errors="replace").decode())))
    return kept


def public_url(url: str) -> str:
    parts = urlsplit(url)
    query = urlencode([(name, value) for name, value in parse_qsl(parts.query) if name in _QUERY])
    path = _TOKEN_IN_PATH.sub("/redacted", parts.path)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], path=path, query=query, fragment="").geturl()


def secrets_of(url: str, headers: Mapping[str, str]) -> set[bytes]:
    """What this call authenticates with, wherever else it may be repeated."""
    parts = urlsplit(url)
    named = [*headers.items(), *parse_qsl(parts.query), ("password", parts.password or "")]
    values = (value.rpartition(" ")[2] for name, value in named if _CARRIES_A_SECRET.search(name.lower()))
    return {value.encode(errors="replace") for value in values if len(value) >= _SHORTEST_SECRET}


def without_secret_fields(request: bytes) -> bytes:
    """Some APIs take the keys of gateways and MCP servers in the request's body."""
    if not any(b'"%b"' % field.encode() in request for field in _SECRET_FIELDS):
        return request
    body: Json = orjson.loads(request)
    servers = [server for key in ("mcp_servers", "tools") if isinstance(body.get(key), list) for server in body[key]]
    for holder in (body, *(server for server in servers if isinstance(server, dict))):
        holder.update({field: "redacted" for field in _SECRET_FIELDS if holder.get(field)})
    return orjson.dumps(body)


def without_keys(line: bytes, secrets: Iterable[bytes]) -> bytes:
    for secret in secrets:
        if b'"' not in secret and b"\\" not in secret:
            line = line.replace(secret, _stand_in(secret))
    for start, form in _KEY_FORMS.items():
        if start in line:
            line = form.sub(lambda key: _stand_in(key[0]), line)
    return line


def _stand_in(secret: bytes) -> bytes:
    """As long as the secret, and different if it is, so that a diff still finds the right byte."""
    return (b"redacted" + hashlib.sha256(secret).hexdigest()[:4].encode()).ljust(len(secret), b"*")
