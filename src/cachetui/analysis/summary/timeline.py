"""The turns of each day, hour or minute."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from cachetui.analysis.summary.turns import Turns
from cachetui.analysis.turn import Turn

MINUTE, TEN_MINUTES, HOUR, DAY = 60, 600, 3600, 86400
_FROM_A_SPAN_OF = {DAY: DAY + 2 * HOUR, HOUR: 6 * HOUR, TEN_MINUTES: HOUR, MINUTE: 0}


@dataclass(frozen=True)
class Step:
    """Called with a turn, it gives the start of that turn's stretch, or 0 if the turn has no time."""

    seconds: int

    def __call__(self, turn: Turn) -> float:
        return _start(turn.call.order // MINUTE, self.seconds)


def step_for(turns: Turns) -> Step:
    """The coarsest that still shows a shape."""
    first, last = turns.span
    return Step(next(step for step, span in _FROM_A_SPAN_OF.items() if last - first >= span))


def stretches(turns: Turns, step: Step) -> dict[float, Turns]:
    """By their starts, in order. Those with no turn are left out."""
    parts = turns.by(step)
    return {start: parts[start] for start in sorted(parts) if start}


@lru_cache(maxsize=16)
def _start(minute: float, step: int) -> float:
    if not minute:
        return 0
    moment = datetime.fromtimestamp(minute * MINUTE)
    if step == DAY:  # which is not always 24 hours long
        return moment.replace(hour=0, minute=0, fold=0).timestamp()
    return (minute - moment.minute % (step // MINUTE)) * MINUTE
