"""Notes what each call changes in a replay, so that the latest calls can be taken back when an earlier one turns up."""

from collections import deque
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

K = TypeVar("K")
V = TypeVar("V")
P = ParamSpec("P")

_Step = list[tuple[Callable[..., object], tuple[Any, ...]]]  # what undoes one call, in the order of its changes


class Journal:
    """With a depth of 0 it notes nothing, and its tables are plain dicts."""

    def __init__(self, depth: int = 0) -> None:
        self.depth = depth
        self._steps: deque[_Step] = deque(maxlen=depth)

    def __len__(self) -> int:
        return len(self._steps)

    def table(self) -> dict[K, V]:
        """It is changed only by `table[key] = value` and `del table[key]`, and its values never are."""
        return _Table(self) if self.depth else {}

    def begin(self) -> None:
        """All that changes from now on belongs to the next call."""
        self._steps.append([])

    def on_undo(self, undo: Callable[P, object], *arguments: P.args, **_: P.kwargs) -> None:
        if self._steps:
            self._steps[-1].append((undo, arguments))

    def keep(self, owner: object, *names: str) -> None:
        """For attributes that are about to change."""
        for name in names if self._steps else ():
            self.on_undo(setattr, owner, name, getattr(owner, name))

    def undo(self) -> None:
        for undo, arguments in reversed(self._steps.pop()):
            undo(*arguments)


NO_JOURNAL = Journal()


class _Table(dict[K, V]):
    __slots__ = ("_journal",)

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def __setitem__(self, key: K, value: V) -> None:
        if key in self:
            self._journal.on_undo(dict.__setitem__, self, key, self[key])
        else:
            self._journal.on_undo(dict.__delitem__, self, key)
        dict.__setitem__(self, key, value)

    def __delitem__(self, key: K) -> None:
        self._journal.on_undo(dict.__setitem__, self, key, self.pop(key))
