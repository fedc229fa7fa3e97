"""All that is known of a set of logs. One of these serves the UI, the reports and the checks."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from cachetui import debug
from cachetui.analysis.diff.changes import Changes
from cachetui.analysis.prompt import Tree
from cachetui.analysis.replay import Replay
from cachetui.analysis.summary.findings import Findings, Omissions
from cachetui.analysis.summary.turns import Turns
from cachetui.engine.batches import Batch
from cachetui.engine.index import Index
from cachetui.engine.ledger import Ledger
from cachetui.engine.loader import Source
from cachetui.engine.sequencer import Sequencer
from cachetui.errors import Problem
from cachetui.ingest.library import Library, LogFile
from cachetui.ingest.problems import Problems
from cachetui.providers.config import load_config
from cachetui.providers.prices import Prices


class Session:
    def __init__(self, index: Index | None, server: str | None = None, *, merge_copies: bool = True) -> None:
        self.index = index
        self.library = Library()
        self.unreadable: dict[str, str] = {}
        self.passed_over: set[str] = set()
        self.names: dict[str, str] = {}  # for paths that mean nothing to the user
        self._config = load_config(server)
        self._tree, self._changes = Tree(), Changes(self.library)
        self._ledger = Ledger(self.library, merge_copies)
        self.prices = Prices(self._config)
        if index and (stored := index.get("prices", self.prices.stamp)):
            self.prices.recall(stored[0])
        self._sequencer = self._new_sequencer(rewinds=False)
        self._turns = Turns()  # of the latest findings

    def prepare_to_follow(self) -> None:
        """Before the first call. The replay then keeps what it needs to take a late one in."""
        self._sequencer = self._new_sequencer(rewinds=True)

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
        self._sequencer.advance(hold_back)

    @property
    def unsettled(self) -> bool:
        return self._sequencer.unsettled

    def settle(self) -> Iterator[None]:
        return self._sequencer.settle()

    def price_all(self) -> None:
        self.prices.hurried, replay = False, self._sequencer.replay
        for turn in replay.turns():
            replay.reprice(turn.call)

    def findings(self) -> Findings:
        self._turns = self._turns.continued(*self._sequencer.news())
        problems = [Problem(name, None, why) for name, why in self.unreadable.items()]
        left_out = Counter[str]()
        for file in self.library.files:
            if file.noted:
                problems += file.noted.listed(file.name)
                left_out += file.noted.left_out
        problems.sort(key=lambda each: each.file)
        omissions = Omissions(sorted(self.passed_over), dict(left_out), self._ledger.copies)
        cache = self._sequencer.replay.marker_cache.copy
        return Findings(self._turns, problems, omissions, self._tree, cache, self.library)

    def save(self) -> None:
        if self.index is None:
            return
        if self.prices.grew:
            self.index.put("prices", self.prices.stamp, self.prices.dump())
        self.index.save()

    def _new_sequencer(self, *, rewinds: bool) -> Sequencer:
        return Sequencer(
            self._ledger, partial(Replay, self._tree, self._changes, self._config, self.prices, rewinds=rewinds)
        )
