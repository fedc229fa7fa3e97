"""Steps grouped so that a policy can be billed without looking at each of them."""

from collections import defaultdict
from typing import NamedTuple

from msgspec import Struct

from cachetui.analysis.advice.steps import NO_FAULTS, Step, Stream
from cachetui.analysis.summary.groups import Key
from cachetui.analysis.thresholds import LEAST_COMPACTED
from cachetui.providers.call import Usage

_LONGEST_STRETCH = 24  # steps; one in which a compaction falls due is billed step by step


class Stretch(Struct, gc=False):
    """Steps in a row. If it has their summed bill, each only appends to the last, and they carry the same."""

    steps: list[Step]
    bill: Usage | None = None


class Batch(NamedTuple):
    """Conversations that any policy bears on alike."""

    faults: frozenset[Key]
    peak: int  # tokens, of the largest prompt
    conversations: list[list[Stretch]]


def batches_of(stream: Stream) -> list[Batch]:
    alike: dict[tuple[frozenset[Key], int], list[list[Stretch]]] = defaultdict(list)
    peaks: dict[tuple[frozenset[Key], int], int] = defaultdict(int)
    for steps in stream.conversations:
        peak = max([step.size for step in steps])
        key = NO_FAULTS.union(*[step.faults for step in steps if step.faults]), peak // LEAST_COMPACTED
        alike[key].append(stretches_of(steps))
        peaks[key] = max(peaks[key], peak)
    return [Batch(key[0], peaks[key], conversations) for key, conversations in alike.items()]


def stretches_of(steps: list[Step]) -> list[Stretch]:
    stretches = [stretch := Stretch([last := steps[0]])]
    for step in steps[1:]:
        bill, summed = step.turn.bill, stretch.bill
        if not step.only_appends or step.faults or step.excess or step.size < last.size:
            stretches.append(stretch := Stretch([step]))
        elif (
            summed is None
            or len(stretch.steps) == _LONGEST_STRETCH
            or (step.rates, step.idle, step.carried) != (last.rates, last.idle, last.carried)
        ):
            stretches.append(
                stretch := Stretch([step], Usage(bill.read, bill.write, bill.uncached, 0, bill.write_long))
            )
        else:
            stretch.steps.append(step)
            summed.read += bill.read
            summed.write += bill.write
            summed.uncached += bill.uncached
            summed.write_long += bill.write_long
        last = step
    return stretches
