"""The messages of a request, whether they stand in a log as JSON or a reader has put them together."""

from itertools import count
from typing import Any, cast

import orjson
from msgspec import Raw

_NUMBERS = count()


class Built(bytes):
    """It is never written out only to be parsed again. Its bytes are a name that no other message has."""

    value: Any


def built(value: Any) -> Raw:
    """Stands wherever a `Raw` message does. Its value must not change from here on."""
    message = Built(b"\0%d" % next(_NUMBERS))
    message.value = value
    return cast(Raw, message)


def parsed(message: Raw | Built) -> Any:
    return message.value if isinstance(message, Built) else orjson.loads(memoryview(message))


def as_json(message: Raw | Built) -> bytes:
    return orjson.dumps(message.value) if isinstance(message, Built) else bytes(message)
