"""A list of turns that keeps its sums and its splits, and hands them on as the log grows."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from cachetui.analysis.summary.tally import Tally, tally_of
from cachetui.analysis.turn import Turn

K = TypeVar("K", bound=Hashable)

_SPLITS_KEPT = 16


class Turns(list[Turn]):
    """In the order sent. It is never changed once it is made."""

    __slots__ = ("_largest_prompt", "_splits", "_tally")

    def __init__(self, turns: Iterable[Turn] = ()) -> None:
        super().__init__(turns)
        self._tally: Tally | None = None
        self._largest_prompt: int | None = None
        self._splits: dict[Callable[[Turn], Any], dict[Any, Turns]] = {}

    @property
    def tally(self) -> Tally:
        if self._tally is None:
            self._tally = tally_of(self)
        return self._tally

    @property
    def largest_prompt(self) -> int:
        if self._largest_prompt is None:
            self._largest_prompt = _largest_prompt(self)
        return self._largest_prompt

    @property
    def span(self) -> tuple[float, float]:
        """The times of the first and the last that have one, or else zeros."""
        first = bisect_right(self, 0.0, key=lambda turn: turn.call.order)
        return (self[first].call.order, self[-1].call.order) if first < len(self) else (0, 0)

    def by(self, key: Callable[[Turn], K | None]) -> dict[K, "Turns"]:
        """Without the turns whose value is None. The split is kept, so pass a key that compares equal the next time."""
        if key not in self._splits:
            self._splits[key] = _split(self, key)
        return self._splits[key]

    def only(self, test: Callable[[Turn], bool]) -> "Turns":
        return self.by(_Passing(test)).get(True) or Turns()

    def continued(self, kept: int, added: list[Turn]) -> "Turns":
        """Its first turns and then others, with all that was worked out for it brought up to date."""
        return self._changed(self[kept:], added) if kept else Turns(added)

    def _changed(self, dropped: list[Turn], added: list[Turn]) -> "Turns":
        """`dropped` are its last turns."""
        turns = Turns(self)
        turns[len(self) - len(dropped) :] = added
        if self._tally is not None:
            turns._tally = self._tally.minus(tally_of(dropped)).plus(tally_of(added))
        if self._largest_prompt is not None:
            turns._largest_prompt = max(self._largest_prompt, _largest_prompt(added))
        for key, before in list(self._splits.items())[-_SPLITS_KEPT:]:
            parts = turns._splits[key] = before.copy()
            gone, come = _split(dropped, key), _split(added, key)
            for value in gone | come:
                parts[value] = parts.get(value, Turns())._changed(gone.get(value, []), come.get(value, []))
                if not parts[value]:
                    del parts[value]
        return turns


@dataclass(frozen=True)
class _Passing:
    test: Callable[[Turn], bool]

    def __call__(self, turn: Turn) -> bool | None:
        return self.test(turn) or None


def _split(turns: list[Turn], key: Callable[[Turn], K | None]) -> dict[K, Turns]:
    if isinstance(key, _Passing):  # the same, at twice the speed
        passing = Turns(filter(key.test, turns))
        return cast(dict[K, Turns], {True: passing} if passing else {})
    parts: dict[K | None, Turns] = defaultdict(Turns)
    for turn in turns:
        parts[key(turn)].append(turn)
    return {value: part for value, part in parts.items() if value is not None}


def _largest_prompt(turns: list[Turn]) -> int:
    return max([turn.usage.prompt for turn in turns], default=0)
