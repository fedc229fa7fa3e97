"""What every library that writes spans provides, and how that becomes an exchange."""

from abc import ABC, abstractmethod
from functools import lru_cache
from typing import ClassVar, NamedTuple

from xxhash import xxh3_64_intdigest

from cachetui.ingest.exchange import Body, Exchange, Json, Span, http_status
from cachetui.ingest.formats.traces.content import Attributes, first
from cachetui.ingest.formats.traces.record import Record
from cachetui.ingest.gaps import Gap, Part
from cachetui.ingest.tags import Tags, tags_among

DROPPED = Gap(Part.REQUEST, "the span has lost attributes to a limit", "raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT")
CUT = Gap(Part.REQUEST, "its text is cut short or masked", "raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT, or mask less")
RECORD = "run the program under `cachetui record`"
REWORDED = Gap(Part.MARKERS | Part.SETTINGS, "these spans hold the prompt in a form of their own", RECORD)

_MAX_TOKENS = ("gen_ai.request.max_tokens", "ai.settings.maxOutputTokens")
_ENDINGS = ("anthropic.message.stop_reason", "gen_ai.response.finish_reasons", "llm.finish_reason")
_OF_THE_CODE = ("service", "environment", "span", "agent", "workflow", "function", "trace_name", "prompt_name")
_OF_THE_RELEASE = ("version", "release", "prompt_version")


class _Origin(NamedTuple):
    """Hashes of a call's tags."""

    whole: int
    code: int
    release: int


class Emitter(ABC):
    no_content: ClassVar[Gap]  # names the setting that turns it on
    tags: ClassVar[dict[str, str]] = {
        "gen_ai.conversation.id": "session",
        "session.id": "session",
        "enduser.id": "user",
        "user.id": "user",
        "gen_ai.agent.name": "agent",
    }

    @abstractmethod
    def is_a_call(self, attributes: Attributes) -> bool: ...

    @abstractmethod
    def response(self, attributes: Attributes) -> dict[str, Json]:
        """Its id, model and usage, and as `reply` the messages that the model wrote."""

    @abstractmethod
    def request(self, record: Record) -> tuple[Body | None, Gap | None]:
        """With what it lacks. Raises `ValueError` for text that is not whole."""

    def fill(self, exchange: Exchange, record: Record) -> None:
        attributes = record.attributes
        exchange.started, exchange.duration = record.started, record.duration
        exchange.response = response = self.response(attributes)
        try:
            exchange.request, exchange.gap = self.request(record)
        except ValueError:
            exchange.gap = CUT  # half a prompt would look like an edited one
        if exchange.request:
            exchange.request.model = exchange.request.model or response.get("model")
        if not response.get("usage") and (record.failed or "error.type" in attributes):
            response["error"] = {"type": attributes.get("error.type")}
            exchange.status = http_status(attributes.get("http.response.status_code"))
        if host := attributes.get("server.address"):
            exchange.url = f"//{host}"
        tags = self.tags_of(record)
        exchange.tags, origin = _vetted(tuple(tags.items()))
        exchange.span = _span(record, origin, "session" in tags)

    def tags_of(self, record: Record) -> dict[str, str]:
        tags, attributes = record.tags.copy(), record.attributes
        if record.name:
            tags["span"] = record.name
        for key, tag in self.tags.items():
            if key in attributes:
                tags[tag] = str(attributes[key])
        return tags

    def without_content(self, record: Record) -> tuple[None, Gap]:
        return None, DROPPED if record.dropped else self.no_content


@lru_cache(maxsize=2**10)
def _vetted(tags: tuple[tuple[str, str], ...]) -> tuple[Tags | None, _Origin]:
    named = dict(tags)
    code, release = (_hash(repr([*map(named.get, names)])) for names in (_OF_THE_CODE, _OF_THE_RELEASE))
    return tags_among(named), _Origin(_hash(repr(tags)), code, release)


def _span(record: Record, origin: _Origin, in_a_session: bool) -> Span:
    """Calls may be one conversation if one piece of code made them, in one session or under one span."""
    attributes, place = record.attributes, "" if in_a_session else record.parent
    limit = first(attributes, _MAX_TOKENS)
    thread = f"{place} {origin.whole} {limit}" if in_a_session or place else ""
    return Span(
        _hash(record.trace),
        _hash(record.id),
        _hash(record.parent),
        _hash(f"{record.scope}{bool(record.name)}"),  # a log record has no name
        _hash(thread),
        "tool" in str(first(attributes, _ENDINGS)),
        in_a_session,
        _hash(f"{origin.code} {limit}"),
        origin.release,
    )


def _hash(text: str) -> int:
    return xxh3_64_intdigest(text.encode()) if text else 0
