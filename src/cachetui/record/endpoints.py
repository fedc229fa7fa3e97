"""Which requests the recorder logs, and which others run a model all the same."""

import re

import msgspec

from cachetui.ingest.exchange import MODEL_CALL

_BATCH = re.compile(r"/batches$|:batchGenerateContent$")
_WRITES_NO_REPLY = re.compile(
    r"(count.?tokens|input_tokens|tokenize|template|embed|moderation|rerank|cachedContents|speech|images/|videos)[^/:]*$",
    re.IGNORECASE,
)
_PROMPT_FIELDS = {"messages", "contents", "prompt", "input", "inputs", "sampling_params"}


def is_logged(path: str) -> bool:
    if _WRITES_NO_REPLY.search(path) or _BATCH.search(path):
        return False
    return bool(MODEL_CALL.search(path))


def looks_like_a_model_call(path: str, body: bytes) -> bool:
    if _BATCH.search(path):
        return True
    if _WRITES_NO_REPLY.search(path):
        return False
    try:
        return not _PROMPT_FIELDS.isdisjoint(msgspec.json.decode(body, type=dict[str, msgspec.Raw]))
    except (ValueError, RecursionError):
        return False
