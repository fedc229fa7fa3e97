"""All that is known of a set of logs. One of these serves the UI, the reports and the checks."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator

from cachetui import debug
from cachetui.analysis.diff.changes import Changes
from cachetui.analysis.prompt import Tree
from cachetui.analysis.replay import Replay
from cachetui.analysis.summary.findings import Findings, Omissions
from cachetui.analysis.summary.turns import Turns
from cachetui.engine.batches import Batch
from cachetui.engine.index import Index
from cachetui.engine.ledger import Ledger, Place
from cachetui.engine.loader import Source
from cachetui.errors import Problem
from cachetui.ingest.library import Library, LogFile
from cachetui.ingest.problems import Problems
from cachetui.providers.call import Call
from cachetui.providers.config import load_config
from cachetui.providers.prices import Prices

_SLICE = 2000  # calls replayed between two chances to do something else


class Session:
    def __init__(self, index: Index | None, server: str | None = None, *, merge_copies: bool = True) -> None:
        self.index = index
        self.library = Library()
        self.unreadable: dict[str, str] = {}
        self.passed_over: set[str] = set()
        self.names: dict[str, str] = {}  # for paths that mean nothing to the user
        self.unsettled = False  # calls came out of order, and verdicts are provisional until `settle`
        self._config = load_config(server)
        self._tree, self._changes = Tree(), Changes(self.library)
        self._ledger = Ledger(self.library, merge_copies)
        self.prices = Prices(self._config)
        if index and (stored := index.get("prices", self.prices.stamp)):
            self.prices.recall(stored[0])
        self._replay = self._new_replay()
        self._out_of_order = False  # the replay holds its turns as they arrived
        self._turns = Turns()  # of the latest findings
        self._latest: Place = (0, (), 0)
        self._recounted: list[Call] | None = None  # while settling: the new replay has to hear of these too

    def open_file(self, source: Source, batch: Batch) -> LogFile | None:
        """Notes what the first batch of a file shows it to be."""
        name = self.names.get(source.path, source.path)
        self.unreadable.pop(name, None)
        self.passed_over.discard(name)
        if batch.layout:
            return self.library.add(source.path, name, batch.layout, source.status)
        if batch.problems:
            self.unreadable[name] = batch.problems[0][1]
        elif source.status.st_size:
            self.passed_over.add(name)
        return None

    def take(self, file: LogFile, batch: Batch, lines_before: int) -> None:
        counts = f"{batch.lines} lines, {len(batch.calls)} calls, {len(batch.problems)} problems"
        debug.note(f"file {file.number}, {file.layout.format}, bytes {batch.start} to {batch.end}: {counts}")
        self._tree.grow(batch.blocks)
        self.library.known_tags |= batch.tags
        self._ledger.add(file, batch.calls, lines_before)
        for call in batch.calls[:1]:  # loads the price tables while other cores are still reading
            self.prices.look_up(call.route)
        file.noted = file.noted if batch.start else Problems()
        file.noted.add(batch.problems, lines_before)

    def advance(self, hold_back: float = 0) -> None:
        """Replays the calls that have come since the last time, but for the last `hold_back` seconds of them."""
        ledger, replay = self._ledger, self._replay
        if ledger.revised and not len(replay):
            ledger.fresh, ledger.revised = list(ledger.calls.values()), False
        calls = ledger.in_order(ledger.fresh)
        due = bisect_right(calls, calls[-1].order - hold_back, key=lambda call: call.order) if calls else 0
        calls, ledger.fresh = calls[:due], calls[due:]
        late = bool(calls) and ledger.place(calls[0]) < self._latest
        for call in calls:
            replay.add(call)
        if calls:
            self._latest = max(self._latest, ledger.place(calls[-1]))
        for call in ledger.recounted:
            replay.reprice(call)
        if self._recounted is not None:
            self._recounted += ledger.recounted
        self._out_of_order |= late
        self.unsettled |= late or ledger.revised
        ledger.recounted, ledger.revised = [], False

    def settle(self) -> Iterator[None]:
        """Replays everything in order, a slice at a time. Calls may go on arriving meanwhile."""
        debug.note(f"replaying all {len(self._ledger.calls)} calls")
        self.advance()
        replay, calls = self._new_replay(), self._ledger.in_order(self._ledger.calls.values())
        seen = {turn.id for turn in self._replay.turns()} | {call.serial for call in calls}
        self.unsettled, self._recounted = False, []
        for start in range(0, len(calls), _SLICE):
            for call in calls[start : start + _SLICE]:
                replay.add(call)
            yield
        arrived = [turn.call for turn in self._replay.turns() if turn.id not in seen]
        self._ledger.fresh += arrived
        self._ledger.recounted, self._recounted = self._recounted, None
        self._replay, self._latest = replay, self._ledger.place(calls[-1]) if calls else self._latest
        self._out_of_order = False
        self.advance()

    def price_all(self) -> None:
        self.prices.hurried = False
        for turn in self._replay.turns():
            self._replay.reprice(turn.call)

    def findings(self) -> Findings:
        turns = self._replay.turns()
        if self._out_of_order:
            turns.sort(key=lambda turn: turn.call.order)
        self._turns = self._turns.succeeded_by(turns)
        problems = [Problem(name, None, why) for name, why in self.unreadable.items()]
        left_out = Counter[str]()
        for file in self.library.files:
            if file.noted:
                problems += file.noted.listed(file.name)
                left_out += file.noted.left_out
        problems.sort(key=lambda each: each.file)
        omissions = Omissions(sorted(self.passed_over), dict(left_out), self._ledger.copies)
        return Findings(self._turns, problems, omissions, self._tree, self._replay.marker_cache.copy(), self.library)

    def save(self) -> None:
        if self.index is None:
            return
        if self.prices.grew:
            self.index.put("prices", self.prices.stamp, self.prices.dump())
        self.index.save()

    def _new_replay(self) -> Replay:
        return Replay(self._tree, self._changes, self._config, self.prices)
