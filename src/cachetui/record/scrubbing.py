"""Finds the credentials that a call is made with, and replaces credentials wherever they stand."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from urllib.parse import parse_qsl, urlencode, urlsplit

import orjson

from cachetui.credentials import FORMS, names_a_secret

_QUERY = {"beta", "api-version", "alt"}
_TOKEN_IN_PATH = re.compile(r"(?<!/model)(?<!/models)(?<!/deployments)/(?=[^/]*\d)([\w.~%=+-]{20,})(?=/|$)")
_KEY_FORMS = {start.encode(): re.compile(form.encode()) for start, form in FORMS.items()}


def public_url(url: str) -> str:
    parts = urlsplit(url)
    query = urlencode([(name, value) for name, value in parse_qsl(parts.query) if name in _QUERY])
    path = _TOKEN_IN_PATH.sub("/redacted", parts.path)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], path=path, query=query, fragment="").geturl()


def secrets_of(url: str, headers: Mapping[str, str]) -> set[str]:
    """What a call authenticates with."""
    parts = urlsplit(url)
    named = [*headers.items(), *parse_qsl(parts.query), ("password", parts.password or "")]
    secrets = {value.rpartition(" ")[2] for name, value in named if names_a_secret(name)}
    return secrets | set(_TOKEN_IN_PATH.findall(parts.path))


def without_secrets(document: bytes, secrets: Iterable[str], shortest: int) -> bytes:
    for secret in sorted(secrets, key=len, reverse=True):  # one may hold another
        if len(secret) >= shortest:
            text = secret.encode(errors="replace").decode()
            # Twice where the JSON stands in a string, as in a stream or an error's message.
            for spelling in {_escaped(text), _escaped(_escaped(text))}:
                document = document.replace(spelling.encode(), _stand_in(text.encode()))
    return document


def without_known_keys(document: bytes) -> bytes:
    for start, form in _KEY_FORMS.items():
        if start in document:
            document = form.sub(lambda key: _stand_in(key[0]), document)
    return document


def _escaped(text: str) -> str:
    return orjson.dumps(text)[1:-1].decode()


def _stand_in(secret: bytes) -> bytes:
    """As long as the secret, and different if it is, so that a diff still finds the right byte."""
    return (b"redacted" + hashlib.sha256(secret).hexdigest()[:4].encode()).ljust(len(secret), b"*")
