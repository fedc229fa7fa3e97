"""Which requests a piece of advice is for."""

from collections.abc import Sequence

from cachetui.analysis.advice.steps import Stream
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.keys import Key, sample_of, tag_names
from cachetui.analysis.turn import Turn
from cachetui.display import encodable, shorten
from cachetui.explain.recipe import MOST_NAMED, QUOTED

_PLACES = 3


def audience(streams: Sequence[Stream], among: Sequence[Stream], findings: Findings) -> str:
    """Empty if it is for all that their sender sends."""
    sender, chosen = streams[0].sender, set(streams)
    others = [stream for stream in among if stream.sender == sender and stream not in chosen]
    if sender.client or not others:
        return ""
    if telling := _telling_values(streams, others, findings):
        name = min(telling, key=lambda name: len(telling[name]))
        values = " or ".join(f"{name}={shorten(value, QUOTED)}" for value in telling[name])
        return encodable(f"This is only for requests with {values}.")
    places = " and ".join(findings.address_of(stream.first) for stream in streams[:_PLACES])
    return encodable(f"This is only for requests like {places}{', and others' if streams[_PLACES:] else ''}.")


def _telling_values(streams: Sequence[Stream], others: Sequence[Stream], findings: Findings) -> dict[str, list[str]]:
    """By key, where no other request has them. A key with more values than streams names single calls or users."""
    inside, outside, telling = _sample(streams), _sample(others), {}
    for name in (*tag_names(inside, findings.library), "project", "model"):
        key = Key(name, findings.library)
        values = set(map(key, inside))
        if all(values) and len(values) <= min(len(streams), MOST_NAMED) and values.isdisjoint(map(key, outside)):
            telling[name] = sorted(values)
    return telling


def _sample(streams: Sequence[Stream]) -> list[Turn]:
    """A small stream is in it too."""
    turns = [step.turn for stream in streams for step in stream.steps]
    return sample_of([stream.first for stream in streams]) + sample_of(turns)
