"""Logfire's instrumentation of the providers' SDKs, and pydantic-ai's own."""

from cachetui.ingest.exchange import Exchange
from cachetui.ingest.formats.traces.content import Attributes
from cachetui.ingest.formats.traces.emitters.gen_ai import GenAi
from cachetui.ingest.formats.traces.record import Record
from cachetui.ingest.formats.traces.usage import Usage, providers_own
from cachetui.ingest.gaps import Gap, Part

_OF_AN_ENDED_CALL = ("gen_ai.usage.input_tokens", "gen_ai.response.id", "duration", "error.type")


class Logfire(GenAi):
    """A stream has a span that only opens it. All of it is in a second record, of no length, written at its end."""

    omits_zeros = True

    def is_a_call(self, attributes: Attributes) -> bool:
        return super().is_a_call(attributes) and any(key in attributes for key in _OF_AN_ENDED_CALL)

    def usage(self, attributes: Attributes) -> Usage | None:
        return providers_own(attributes.get("gen_ai.usage.raw")) or super().usage(attributes)

    def fill(self, exchange: Exchange, record: Record) -> None:
        get = record.attributes.get
        record.name = str(get("logfire.msg") or record.name).partition(" took ")[0]  # its own is a template
        if type(took := get("duration")) is float and record.started and 0 < took < record.started:
            record.started, record.duration = record.started - took, took
        super().fill(exchange, record)


class PydanticAi(GenAi):
    """It names the places of its markers in the request as sent, which has blocks that the span lacks."""

    omits_zeros = True
    no_content = Gap(Part.REQUEST, "pydantic-ai is told to log no content", "instrument it with include_content=True")
