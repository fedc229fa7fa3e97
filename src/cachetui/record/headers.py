"""The headers that the log keeps."""

import hashlib
import re
from collections.abc import Mapping

_OF_A_REQUEST = re.compile(
    r"anthropic-(beta|version)|openai-beta|user-agent|x-claude-code-session-id|x-stainless-retry-count"
)
_OF_A_RESPONSE = re.compile(
    r"(x-)?request-id|retry-after(-ms)?|(anthropic|x)-ratelimit-[\w-]+|openai-processing-ms"
    r"|x-ms-region|x-litellm-model-id"
)
# Each account has a cache of its own, so the log has to tell them apart. It need not name them.
_PRIVATE = re.compile(r"anthropic-(organization|workspace)-id|openai-(organization|project)|x-litellm-model-api-base")


def request_headers(headers: Mapping[str, str]) -> dict[str, str]:
    return _kept(headers, _OF_A_REQUEST)


def response_headers(headers: Mapping[str, str]) -> dict[str, str]:
    return _kept(headers, _OF_A_RESPONSE)


def _kept(headers: Mapping[str, str], public: re.Pattern[str]) -> dict[str, str]:
    kept: dict[str, list[str]] = {}
    for name, text in headers.items():
        name, value = name.lower(), text.encode(errors="replace")
        if _PRIVATE.fullmatch(name):
            kept.setdefault(name, []).append(f"sha256:{hashlib.sha256(value).hexdigest()[:16]}")
        elif public.fullmatch(name):
            kept.setdefault(name, []).append(value.decode())
    return {name: ",".join(values) for name, values in kept.items()}
