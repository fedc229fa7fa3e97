"""What a response says of its call, in the same terms for every provider."""

from typing import Annotated

from msgspec import Meta, Struct

from cachetui.ingest.exchange import Json
from cachetui.providers.call import HOUR, SHORT, Terms, Usage
from cachetui.providers.rates import MODALITIES

Count = Annotated[int, Meta(ge=0, lt=2**40)] | None
ByModality = dict[str, Count]


class Answer(Struct, gc=False):
    usage: Usage | None = None
    id: str | None = None
    model: str | None = None
    upstream: str = ""
    takes_markers: bool | None = None
    tier: str | None = None
    terms: Terms = ()  # other than the tier
    charged: float | None = None
    diagnosis: str | None = None
    error: str | None = None
    server: str = ""
    prefill: float | None = None
    queued: float | None = None
    advisors: tuple[tuple[str, Usage], ...] = ()
    declined: tuple[tuple[str, Usage], ...] = ()
    cleared: int | None = None


def split_writes(usage: Usage, short: int | None, long: int | None, lifetimes: tuple[int, int] = (SHORT, HOUR)) -> None:
    usage.write_long = min(long or 0, usage.write)
    usage.lifetime = lifetimes[0] if short else lifetimes[1] if long else None


def note_media(usage: Usage, prompt: ByModality, read: ByModality, output: ByModality) -> None:
    """`prompt` includes `read`. Media that cannot have been uncached were read, even if the bill does not say so."""
    for modality in sorted(MODALITIES & {*prompt, *output}):
        sent = prompt.get(modality) or 0
        uncached = min(max(0, sent - (read.get(modality) or 0)), usage.uncached)
        counts = {
            f"input_{modality}": uncached,
            f"cache_{modality}_read": min(sent - uncached, usage.read),
            f"output_{modality}": min(output.get(modality) or 0, usage.output),
        }
        usage.media += tuple((name, count) for name, count in counts.items() if count)


def label(value: Json) -> str | None:
    return str(value)[:200] if value else None
