"""An LRU cache of every size at once.

Such a cache is a stack, with the tokens used last on top and each prompt's tail below its head. A cache of some size
holds just the top of that stack, so the depth of a token when it is wanted again is the least size that keeps it.
"""

from collections.abc import Iterator
from typing import NamedTuple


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

    def behind(self, number: int) -> int:
        sums, total, number = self._sums, 0, number + 1
        while number < len(sums):
            total += sums[number]
            number += number & -number
        return total


class _Branch:
    """A run of positions in the tree of all prompts."""

    __slots__ = ("end", "parent", "start", "uses")

    def __init__(self, parent: "_Branch | None", start: int) -> None:
        self.parent, self.start, self.end = parent, start, start
        self.uses: list[tuple[int, int]] = []  # how far a call used it, and that call. The latest is last and shortest


class Placed:
    """Where a call's prompt ends in that tree."""

    __slots__ = ("branch", "call", "reply", "tokens")

    def __init__(self, branch: _Branch, call: int, tokens: int, reply: int) -> None:
        self.branch, self.call, self.tokens, self.reply = branch, call, tokens, reply


class Stack:
    def __init__(self) -> None:
        self._weights = Weights()  # for each call, the tokens that no later one has used
        self._calls = 0

    def use(self, tokens: int, reply: int, earlier: Placed | None, shared: int) -> tuple[Placed, tuple[Stretch, ...]]:
        """Puts a prompt on top, whose first `shared` tokens are an earlier one's. Returns where those had been."""
        weights, now = self._weights, self._calls + 1
        branch = earlier.branch if earlier and shared else None
        while branch and branch.start >= shared:
            branch = branch.parent
        owners = _take_over(branch, shared, now)
        stretches = tuple(
            Stretch(start, end, weights.behind(call) - start, now - call - 1) for call, (start, end) in owners.items()
        )
        for call, (start, end) in owners.items():
            weights.add(call, start - end)
        if earlier and earlier.reply and shared == earlier.tokens < tokens:  # the prompt goes on with that reply
            weights.add(earlier.call, -min(earlier.reply, tokens - shared))
            earlier.reply = 0
        self._calls = weights.append(tokens + reply)
        if branch is None or branch.end != shared < tokens:
            branch = _Branch(branch, shared)
        if tokens > shared:
            branch.end, branch.uses = tokens, [(tokens, now)]
        return Placed(branch, now, tokens, reply), stretches


def _take_over(last: _Branch | None, shared: int, now: int) -> dict[int, tuple[int, int]]:
    """Marks the positions up to `shared` as used now. Returns from where to where each call had been the last to."""
    owners: dict[int, tuple[int, int]] = {}
    for branch, limit in reversed(list(_path(last, shared))):
        position, uses = branch.start, branch.uses
        while position < limit:
            end, call = uses.pop() if uses[-1][0] <= limit else uses[-1]
            owners[call] = owners[call][0] if call in owners else position, min(end, limit)
            position = end
        uses.append((limit, now))
    return owners


def _path(branch: _Branch | None, limit: int) -> Iterator[tuple[_Branch, int]]:
    while branch:
        yield branch, limit
        limit = branch.start
        branch = branch.parent
