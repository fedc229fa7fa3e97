"""Knows one call in the logs of different programs, such as a client's transcript and a proxy's log."""

from bisect import bisect, insort
from collections import defaultdict
from collections.abc import Callable, Collection

from msgspec.structs import replace

from cachetui.engine.twins import merged
from cachetui.providers.call import Call, is_from_transcript
from cachetui.providers.rules import model_family

_NEIGHBOURS = 4  # tried on either side in time, of the records that have an id or a size in common
_LONGEST_CALL = 600  # seconds; a log may stamp a call at its start or at its end
_CLOCK_SKEW = 5  # seconds
_KINDS = ("transcript", "span", "log")
_OTHER_KINDS = {kind: [other for other in _KINDS if other != kind] for kind in _KINDS}

_Clue = str | tuple[int, str]  # an id, or the size of a prompt in one kind of record


class Witnesses:
    """Finds records by what another log of the same call would have in common with them."""

    def __init__(self, record: Callable[[int], Call]) -> None:
        self._record = record
        self._names: dict[_Clue, list[tuple[float, int]]] = defaultdict(list)  # in order

    def add(self, name: int, call: Call) -> None:
        entry = call.order, name
        for clue in _clues(call, [_kind_of(call)]):
            insort(self._names[clue], entry)

    def of(self, call: Call) -> list[int]:
        """The names of the records that may be of this call, the likeliest first."""
        likelihood: dict[int, tuple[int, float]] = {}
        for clue in _clues(call, _OTHER_KINDS[_kind_of(call)]):
            if entries := self._names.get(clue):
                at = bisect(entries, (call.order,))
                for order, name in entries[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]:
                    if _agree(call, other := self._record(name)):
                        likelihood[name] = sum(_same_ids(call, other)), -abs(call.order - order)
        return sorted(likelihood, key=likelihood.__getitem__, reverse=True)


def is_another_witness(call: Call, others: Collection[Call]) -> bool:
    """A file holds a call once, and only one client made it."""
    return not any(
        other.file == call.file or (is_from_transcript(other) and is_from_transcript(call)) for other in others
    )


def combined(records: Collection[Call]) -> Call:
    """The call, from the best of each record of it."""
    if len(twins := [record for record in records if record.span]) > 1:
        records = [merged(twins), *(record for record in records if not record.span)]
    logs = sorted((record for record in records if not is_from_transcript(record)), key=_detail, reverse=True)
    log, transcript = logs[0], next(filter(is_from_transcript, records), None)
    if transcript is None:
        return log
    # A transcript's output count can be that of the stream's start.
    usage = max(log.usage, transcript.usage, key=lambda usage: usage.output if usage else -1)
    if transcript.outline or not log.outline:  # its requests are whole, even where the log covers only some
        return replace(transcript, id=transcript.id or log.id, usage=usage)
    timed = transcript if transcript.started else log
    told = replace(log, lineage=transcript.lineage, client=transcript.client, usage=usage)
    return replace(told, started=timed.started, order=timed.order)


def _detail(call: Call) -> tuple[bool, bool, bool, bool, float]:
    return bool(call.usage), bool(call.outline), not call.gap, bool(call.duration), -call.order


def _kind_of(call: Call) -> str:
    return "transcript" if is_from_transcript(call) else "span" if call.span else "log"


def _clues(call: Call, kinds: list[str]) -> list[_Clue]:
    if call.failure or call.scope:
        return []
    sizes = [(call.usage.prompt, kind) for kind in kinds] if call.usage else []
    return [clue for clue in (call.id, call.request_id, *sizes) if clue]


def _same_ids(one: Call, other: Call) -> list[bool]:
    """Of those that both have. A gateway may replace one kind of id and pass on the other."""
    return [a == b for a, b in ((one.id, other.id), (one.request_id, other.request_id)) if a and b]


def _agree(one: Call, other: Call) -> bool:
    """An id alone proves nothing, since relays and test recorders reuse them."""
    if one.usage and other.usage and one.usage.prompt != other.usage.prompt:
        return False
    same_ids = _same_ids(one, other)
    apart = abs(one.started - other.started) if one.started and other.started else float("inf")
    if is_from_transcript(one) or is_from_transcript(other):
        same_bill = bool(one.usage and other.usage and one.usage.read == other.usage.read)
        return any(same_ids) if same_ids else same_bill and apart <= _LONGEST_CALL
    at_once = apart <= _CLOCK_SKEW + max(one.duration or 0, other.duration or 0)
    is_alike = any(same_ids) if same_ids else _have_one_bill(one, other)
    return is_alike and at_once and not _ask_different_things(one, other)


def _have_one_bill(one: Call, other: Call) -> bool:
    """All that there is to go by where a span has no id."""
    if not (one.usage and other.usage) or model_family(one.route.model) != model_family(other.route.model):
        return False
    is_counted = one.usage.counted and other.usage.counted
    return one.usage.output == other.usage.output and (one.usage.read == other.usage.read or not is_counted)


def _ask_different_things(one: Call, other: Call) -> bool:
    """A gateway that translates a request also changes its blocks."""
    if not (one.outline and other.outline) or one.route.dialect != other.route.dialect:
        return False
    return one.outline.messages != other.outline.messages
