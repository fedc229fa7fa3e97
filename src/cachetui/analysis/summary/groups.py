"""The turns of each recurring cause. One fault is one group, at whichever indices it shows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from cachetui.analysis.summary.turns import Turns
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes import LAYER_CHANGED
from cachetui.analysis.verdict.outcome import Reason

_INDEX = re.compile(r"\[\d+\]")
_STEP = re.compile(r"\[\d+\]|\.?[^.\[]+")

Key = tuple[str, str | None, str | None]


class CauseGroup(NamedTuple):
    reason: Reason  # of the example
    example: Turn  # the costliest of those with its most usual sign
    path: str | None
    turns: list[Turn]  # whose loss it is counted with, costliest first
    behind: list[Turn]  # in which another cause came first, and this one would have cost the cache too
    lost_tokens: int
    lost_usd: float | None

    @property
    def key(self) -> Key:
        return key_of(self.reason)


def key_of(reason: Reason) -> Key:
    path = reason.path
    if path and reason.cause in LAYER_CHANGED:
        whole_blocks = reason.byte is None or reason.pattern in ("moved", "reordered", "key_order")
        path = None if whole_blocks else _INDEX.sub("[*]", path)
    return reason.cause.name, reason.pattern, path


@dataclass(frozen=True)
class Shows:
    """Whether a turn has that cause, first or not."""

    cause: Key

    def __call__(self, turn: Turn) -> bool:
        return any(key_of(reason) == self.cause for reason in turn.verdict.faults)


def leading_cause(turn: Turn) -> Key | None:
    return key_of(turn.verdict.reasons[0]) if turn.verdict.reasons else None


def costliest_break(judged: Turns) -> Turn | None:
    """Of the cause that has cost most."""
    turns = max(judged.by(leading_cause).values(), key=lambda turns: turns.tally.loss, default=Turns())
    return max(turns, key=lambda turn: (turn.lost_usd or 0, turn.verdict.lost)) if turns.tally.breaks else None


def grouped(turns: Iterable[Turn]) -> list[CauseGroup]:
    """By money lost, or by tokens where there is no price."""
    members: dict[Key, dict[Turn, Reason]] = defaultdict(dict)
    for turn in turns:
        for reason in turn.verdict.faults:
            members[key_of(reason)].setdefault(turn, reason)
    return sorted(map(_group, members.values()), key=lambda group: (-(group.lost_usd or 0), -group.lost_tokens))


def _group(reasons: dict[Turn, Reason]) -> CauseGroup:
    losses = {turn: turn.lost_usd for turn in reasons}
    ranked = sorted(reasons, key=lambda turn: (-(losses[turn] or 0), -turn.verdict.lost))
    turns = [turn for turn in ranked if reasons[turn] is turn.verdict.reason]
    behind = [turn for turn in ranked if reasons[turn] is not turn.verdict.reason]
    [(usual_sign, _)] = Counter(reasons[turn].sign for turn in turns or behind).most_common(1)
    example = next(turn for turn in turns or behind if reasons[turn].sign == usual_sign)
    priced = any(loss is not None for loss in losses.values())
    return CauseGroup(
        reasons[example],
        example,
        common_path({reason.path for reason in reasons.values() if reason.path}),
        turns,
        behind,
        sum(turn.verdict.lost for turn in turns),
        sum(losses[turn] or 0 for turn in turns) if priced else None,
    )


def common_path(paths: set[str]) -> str | None:
    """With `[*]` for an index that differs, and as far as the names agree."""
    common = ""
    for steps in map(set, zip(*map(_STEP.findall, paths), strict=False)):
        if len(steps) > 1 and not all(map(_INDEX.fullmatch, steps)):
            break
        common += steps.pop() if len(steps) == 1 else "[*]"
    return common or None
