"""What the plan has to say to one turn."""

from collections.abc import Mapping
from typing import NamedTuple

from cachetui.analysis.advice.changes import Change, Lifetime, Markers, Mend
from cachetui.analysis.advice.steps import Example
from cachetui.analysis.diff.blocks import Difference
from cachetui.analysis.summary.groups import key_of
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes import MARKER_FAULTS, Compacted, Expired, LookbackExceeded
from cachetui.analysis.verdict.outcome import Reason
from cachetui.explain.mending import how_to_mend
from cachetui.providers.call import SHORT


class Remedy(NamedTuple):
    texts: dict[Change, str]
    examples: dict[Mend, Example]  # the turns that the texts quote
    remarks: tuple[str, ...] = ()
    position: int | None = None  # in the plan; none if it would not have paid

    @property
    def text(self) -> str:
        return " ".join(dict.fromkeys((*self.texts.values(), *self.remarks)))

    def text_for(self, turn: Turn, differences: Mapping[Reason, Difference]) -> str:
        """With that turn's own paths and values."""
        texts = dict(self.texts)
        for mend, example in self.examples.items():
            reason = next((each for each in turn.verdict.reasons if key_of(each) == mend.fault), example.reason)
            texts[mend] = how_to_mend(mend, example.turn, reason, differences.get(reason))
        return self._replace(texts=texts).text

    def helps(self, turn: Turn, reason: Reason) -> bool:
        return reason.cause is not Compacted and any(_helps(change, turn, reason) for change in self.texts)


def _helps(change: Change, turn: Turn, reason: Reason) -> bool:
    match change:
        case Mend():
            return change.fault == key_of(reason)
        case Markers.NONE:
            return reason.cause in MARKER_FAULTS or reason.cause is Expired or bool(reason.pattern)
        case Markers.NEWEST if reason.cause is LookbackExceeded:
            return False
        case Markers():
            return reason.cause in MARKER_FAULTS
        case Lifetime():
            return reason.cause is Expired and SHORT < (turn.idle or 0) <= change.bridges
    return False
