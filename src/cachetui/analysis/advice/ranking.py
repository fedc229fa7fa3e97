"""Puts the advice in the order in which to follow it, and prices each piece after those above it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from cachetui.analysis.advice.changes import Change, Mend
from cachetui.analysis.advice.search import NO_GAIN, Proposal, Search
from cachetui.analysis.advice.steps import Stream

_AS_PROMISED = 0.9  # of a saving

Piece = tuple[Proposal, ...]  # the same changes to several streams, the largest saving first


class Ranked(NamedTuple):
    changes: tuple[Change, ...]
    streams: tuple[Stream, ...]
    saves: float  # on the bill that the pieces above it leave
    alone: float  # on the bill in the log
    needs: tuple[int, ...]  # the indices of those above it without which it saves less


def ranked(pieces: list[Piece], searches: Mapping[Stream, Search], floor: float) -> list[Ranked]:
    """A piece that mends no fault has to save more than `floor`, unless another needs it."""
    while True:
        ranking = _Ranking(searches)
        ranking.take_all(pieces)
        pieces = ranking.worth_listing(floor)
        if len(pieces) == len(ranking.items):  # or else the prices count on a piece that is not listed
            return ranking.items


class _Ranking:
    def __init__(self, searches: Mapping[Stream, Search]) -> None:
        self.items: list[Ranked] = []
        self._searches = searches
        self._pieces: list[Piece] = []
        self._done: dict[Stream, dict[int, tuple[Change, ...]]] = defaultdict(dict)  # by the index of their piece

    def take_all(self, pieces: Iterable[Piece]) -> None:
        claims = {piece: self._claim(piece) for piece in pieces}
        while claims:
            taken = max(claims, key=claims.__getitem__)
            del claims[taken]
            self._take(taken)
            changed = {proposal.stream for proposal in taken}
            claims |= {piece: self._claim(piece) for piece in claims if any(each.stream in changed for each in piece)}

    def worth_listing(self, floor: float) -> list[Piece]:
        kept, needed = [], set[int]()
        for index, item in reversed(list(enumerate(self.items))):
            if item.saves > (NO_GAIN if index in needed or isinstance(item.changes[0], Mend) else floor):
                kept.append(self._pieces[index])
                needed.update(item.needs)
        return kept[::-1]

    def _claim(self, piece: Piece) -> tuple[bool, float]:
        """To be next. It waits while it would raise a stream's bill, and gets no credit for what a mend would save."""
        gains = self._gains(piece)
        return min(gains) > NO_GAIN, min(sum(gains), sum(proposal.saves for proposal in piece))

    def _take(self, piece: Piece) -> None:
        above = sorted({index for proposal in piece for index in self._done[proposal.stream]})
        saves, alone = sum(self._gains(piece)), sum(self._gains(piece, without=above))
        needs = []
        if alone < _AS_PROMISED * saves:
            needs = [each for each in above if sum(self._gains(piece, [each])) < _AS_PROMISED * saves] or above
        for proposal in piece:
            self._done[proposal.stream][len(self.items)] = proposal.changes
        self._pieces.append(piece)
        streams = tuple(proposal.stream for proposal in piece)
        self.items.append(Ranked(piece[0].changes, streams, saves, alone, tuple(needs)))

    def _gains(self, piece: Piece, without: Iterable[int] = ()) -> list[float]:
        gains, left_out = [], set(without)
        for changes, _, stream in piece:
            done = [change for index, each in self._done[stream].items() if index not in left_out for change in each]
            gains.append(self._searches[stream].gain(done, changes))
        return gains
