"""Takes out of a request's body the credentials that it carries for gateways, data sources and MCP servers."""

import re
from contextlib import suppress

import msgspec
from msgspec import Raw

from cachetui.credentials import names_a_secret
from cachetui.ingest.exchange import Json
from cachetui.record.scrubbing import secrets_of

# The same for every secret: renewing a token does not break the cache, and must not seem to.
_REDACTED = "redacted"
_ANY = msgspec.json.Decoder(float_hook=float)  # by default, a number out of range is an error
_PROMPT = {"messages", "input", "contents", "prompt", "system", "instructions"}
_PROMPT |= {"systemInstruction", "system_instruction"}
_NEVER_SECRET = {"model", "description", "input_examples", "filters", "$schema", "$id", "$ref", "$defs"}
_URL = re.compile(r"(?P<scheme>[\w+.-]+://)([^/\s]*@)?(?P<host>[^/?#\s]*)(?P<path>[^?#\s]*)\S*")
_COMMON_SEGMENT = re.compile(r"|api|mcp|sse|v\d+")


class SecretFields:
    """Remembers what it took out, since the response may repeat it."""

    def __init__(self) -> None:
        self.secrets: set[str] = set()
        self.suspects: set[str] = set()  # may as well be ordinary text, such as a link or a header's value

    def remove(self, request: dict[str, Raw]) -> dict[str, Raw]:
        return {name: self._member(name, raw) for name, raw in request.items()}

    def _member(self, name: str, raw: Raw) -> Raw:
        """One with no secret keeps its bytes."""
        if name in _PROMPT and b'"tools"' not in bytes(raw):
            return raw
        value = _ANY.decode(raw)
        public = self._history(value) if name in _PROMPT else self._field(name, value)
        return raw if public == value else Raw(msgspec.json.encode(public))

    def _history(self, items: Json) -> Json:
        """An item may add tools in mid-conversation. All else in it is the prompt."""
        if isinstance(items, list):
            return [self._history(item) for item in items]
        if isinstance(items, dict) and "tools" in items:
            return items | {"tools": self._field("tools", items["tools"])}
        return items

    def _field(self, name: str, value: Json) -> Json:
        if not value or not isinstance(value, str | list | dict) or name in _NEVER_SECRET or _is_schema(value):
            return value
        if names_a_secret(name) or name.lower().endswith("headers"):
            self._remember(name, value)
            return _REDACTED
        if isinstance(value, dict):
            return {key: self._field(key, member) for key, member in value.items()}
        if isinstance(value, list):
            return [self._field(name, item) for item in value]
        return self._url(url) if (url := _URL.fullmatch(value)) else value

    def _url(self, url: re.Match[str]) -> str:
        """A token can be any part of it, in any form."""
        path = "/".join(part if _COMMON_SEGMENT.fullmatch(part) else _REDACTED for part in url["path"].split("/"))
        public = url["scheme"] + url["host"] + path
        if public != url[0]:
            self.suspects.add(url[0])
            with suppress(ValueError):  # too malformed to split
                self.suspects |= secrets_of(url[0], {})
        return public

    def _remember(self, name: str, value: Json) -> None:
        if isinstance(value, dict):
            for key, member in value.items():
                self._remember(key, member)
        elif isinstance(value, list):
            for item in value:
                self._remember(name, item)
        elif isinstance(value, str):
            is_certain = names_a_secret(name) and any(map(str.isdigit, value))
            (self.secrets if is_certain else self.suspects).add(value.removeprefix("Bearer "))


def _is_schema(value: Json) -> bool:
    """A schema's `api_key` names a parameter, and is part of the prompt."""
    properties = value.get("properties") if isinstance(value, dict) else None
    return isinstance(properties, dict) and all(isinstance(each, dict | bool) for each in properties.values())
