"""What a call's URL says of it."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

_BEDROCK_MODEL = re.compile(r"/model/(.+)/(?:converse|invoke)")  # an ARN holds a slash, which logs may not escape
_MODEL = re.compile(r"/(?:models?|deployments)/([^/]+?)(?::[a-z]+[A-Z]\w+|/|$)")
_VERTEX_REGION = re.compile(r"/locations/(?!global/)([a-z0-9-]+)/publishers/")
_RUNS_NO_MODEL = re.compile(
    r"count[_-]?tokens|/input_tokens|/embeddings|/moderations|/batches|/cachedContents", re.IGNORECASE
)


class Endpoint(NamedTuple):
    host: str
    model: str
    runs_a_model: bool


@lru_cache(maxsize=256)
def endpoint_of(url: str) -> Endpoint:
    parts = urlsplit(url)
    model = None if "/completions" in parts.path else _BEDROCK_MODEL.search(parts.path) or _MODEL.search(parts.path)
    host = parts.netloc.rpartition("@")[2].lower()
    if not host and (region := _VERTEX_REGION.search(parts.path)):
        host = f"{region[1]}-aiplatform.googleapis.com"
    return Endpoint(host, unquote(model[1]) if model else "", not _RUNS_NO_MODEL.search(parts.path))
