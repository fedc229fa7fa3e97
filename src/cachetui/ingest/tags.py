"""What a log says beside a call, such as its feature or release. A `Call` keeps only a digest of it all."""

import re
from collections.abc import Mapping
from functools import lru_cache

from xxhash import xxh3_64_intdigest

from cachetui.credentials import mask_credentials, names_a_secret, snake_case
from cachetui.ingest.exchange import Body, Json

Tags = dict[str, str]

_MOST = 32
_LONGEST_NAME = 64  # characters, like the next two
_LONGEST_PHRASE = 80
_LONGEST_WORD = 200
_OF_THE_CALL = re.compile(
    r"(^|_)(at|date|datetime|asctime|time|timestamp|ts|ms|s|secs?|seconds|duration|elapsed|latency|ttft)$"
    r"|(^|_)(tokens|cost|usd|price|status|status_code|error|headers?|url|uri|uuid)$"
    r"|^((call|correlation|event|generation|log|message|msg|record|req|request|response|span|trace)_?)?id$"
    r"|^(answer|completion|content|message|msg|output|prompt|query|question|reply|method|direction|kind|type|event)$"
    # A request's own parameters, which stand on the line where the line is the request.
    r"|^(max_|top_|min_p$)|_penalty$|^(background|echo|keep_alive|logprobs|n|seed|stop|stream|temperature|think)$"
    r"|^(truncation|safety_identifier|seq|sequence|turn)$"
)
_CLAUDE_CODE_SESSION = re.compile(r'_account_.*_session_|"session_id"')  # it names a device, and no user
_LOGIN = re.compile(r"://[^/\s]*@|eyJ[\w-]{8,}\.[\w-]{8,}\.|^Basic \S{12}|(?i:key|token|secret|password|sig)=")


class Request(Body, gc=False):
    """With the fields that say whom it is for."""

    user: Json = None
    safety_identifier: Json = None

    @property
    def end_user(self) -> Json:
        named = self.metadata.get("user_id") if isinstance(self.metadata, dict) else None
        if isinstance(named, str) and _CLAUDE_CODE_SESSION.search(named):
            return None
        return named or self.user or self.safety_identifier


def tags_among(fields: Mapping[str, Json]) -> Tags | None:
    """Those that are short scalars, no part of the call, and no credential."""
    tags = {name: text for name, value in fields.items() if value is not None and (text := _as_tag(name, value))}
    return dict(sorted(tags.items())[:_MOST]) or None


def digest_of(tags: Tags) -> int:
    return xxh3_64_intdigest(repr(sorted(tags.items())).encode())


@lru_cache(maxsize=2**10)
def may_be_a_tag(name: str) -> bool:
    if not 0 < len(name) <= _LONGEST_NAME or names_a_secret(name) or not _is_harmless(name):
        return False
    return not _OF_THE_CALL.search(snake_case(name).lstrip("@_"))


def _as_tag(name: str, value: Json) -> str:
    if not isinstance(value, str | int | float) or not may_be_a_tag(name):
        return ""
    if not isinstance(value, str):
        return str(value).lower()
    is_short = len(value) <= (_LONGEST_PHRASE if " " in value else _LONGEST_WORD) and "\n" not in value
    return value if is_short and _is_harmless(value) else ""


@lru_cache(maxsize=2**12)
def _is_harmless(text: str) -> bool:
    return mask_credentials(text) == text and not _LOGIN.search(text)
