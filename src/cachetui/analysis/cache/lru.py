"""An LRU cache of every size at once.

Such a cache is a stack, with the tokens used last on top and each prompt's tail below its head. A cache of some size
holds just the top of that stack, so the depth of a token when it is wanted again is the least size that keeps it.
"""

from collections.abc import Iterator
from typing import NamedTuple

from cachetui.analysis.journal import Journal


class Stretch(NamedTuple):
    """Positions in a prompt that one earlier call was the last to use."""

    start: int
    end: int
    ahead: int  # the tokens of other prompts that have been used since
    calls: int  # and the calls that used them

    def depth(self, position: int) -> int:
        return self.ahead + position


class Weights:
    """A growing list of numbers that can quickly add up all behind any one of them: a Fenwick tree."""

    def __init__(self) -> None:
        self._sums = [0]

    def __len__(self) -> int:
        return len(self._sums) - 1

    def append(self, weight: int) -> int:
        """Returns its number, from 1."""
        number = len(self._sums)
        self._sums.append(0)
        self.add(number, weight)
        return number

    def add(self, number: int, weight: int) -> None:
        sums = self._sums
        while number:
            sums[number] += weight
            number &= number - 1

    def pop(self) -> None:
        self.add(len(self._sums) - 1, -self._sums[-1])
        self._sums.pop()

    def behind(self, number: int) -> int:
        sums, total, number = self._sums, 0, number + 1
        while number < len(sums):
            total += sums[number]
            number += number & -number
        return total


class _Use(NamedTuple):
    end: int  # how far along a branch the call went
    call: int
    earlier: "_Use | None"  # one that went further


class _Branch:
    """A run of positions in the tree of all prompts."""

    __slots__ = ("end", "last_use", "parent", "start")

    def __init__(self, parent: "_Branch | None", start: int) -> None:
        self.parent, self.start, self.end = parent, start, start
        self.last_use: _Use | None = None


class Placed:
    """Where a call's prompt ends in that tree."""

    __slots__ = ("branch", "call", "reply", "tokens")

    def __init__(self, branch: _Branch, call: int, tokens: int, reply: int) -> None:
        self.branch, self.call, self.tokens, self.reply = branch, call, tokens, reply


class Stack:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._weights = Weights()  # for each call, the tokens that no later one has used

    def use(self, tokens: int, reply: int, earlier: Placed | None, shared: int) -> tuple[Placed, tuple[Stretch, ...]]:
        """Puts a prompt on top, whose first `shared` tokens are an earlier one's. Returns where those had been."""
        weights, journal, now = self._weights, self._journal, len(self._weights) + 1
        branch = earlier.branch if earlier and shared else None
        while branch and branch.start >= shared:
            branch = branch.parent
        owners = self._take_over(branch, shared, now)
        stretches = tuple(
            Stretch(start, end, weights.behind(call) - start, now - call - 1) for call, (start, end) in owners.items()
        )
        for call, (start, end) in owners.items():
            self._lighten(call, end - start)
        if earlier and earlier.reply and shared == earlier.tokens < tokens:  # the prompt goes on with that reply
            self._lighten(earlier.call, min(earlier.reply, tokens - shared))
            journal.keep(earlier, "reply")
            earlier.reply = 0
        weights.append(tokens + reply)
        journal.on_undo(weights.pop)
        if branch is None or branch.end != shared < tokens:
            branch = _Branch(branch, shared)
        if tokens > shared:
            journal.keep(branch, "end")
            branch.end, branch.last_use = tokens, _Use(tokens, now, None)
        return Placed(branch, now, tokens, reply), stretches

    def _lighten(self, call: int, tokens: int) -> None:
        self._weights.add(call, -tokens)
        self._journal.on_undo(self._weights.add, call, tokens)

    def _take_over(self, last: _Branch | None, shared: int, now: int) -> dict[int, tuple[int, int]]:
        """Marks the positions up to `shared` as used now. Returns the span that each call had been the last to use."""
        owners: dict[int, tuple[int, int]] = {}
        for branch, limit in reversed(list(_path(last, shared))):
            position, use = branch.start, branch.last_use
            while use and position < limit:
                owners[use.call] = owners[use.call][0] if use.call in owners else position, min(use.end, limit)
                position, use = use.end, use.earlier if use.end <= limit else use
            self._journal.keep(branch, "last_use")
            branch.last_use = _Use(limit, now, use)
        return owners


def _path(branch: _Branch | None, limit: int) -> Iterator[tuple[_Branch, int]]:
    while branch:
        yield branch, limit
        limit = branch.start
        branch = branch.parent
