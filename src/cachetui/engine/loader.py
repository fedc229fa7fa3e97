"""Reads whole files: from the index where it can, and on every core where that pays."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from math import inf
from typing import TYPE_CHECKING

from cachetui.engine.batches import Batch, Packed, Part, read_packed, unpack
from cachetui.engine.index import Index
from cachetui.errors import UnreadableError, UsageError
from cachetui.ingest.containers.layout import Container
from cachetui.ingest.files import journal_of
from cachetui.ingest.formats import FORMATS
from cachetui.ingest.formats.reader import Share
from cachetui.ingest.recognition import recognise
from cachetui.ingest.scanner import TORN

if TYPE_CHECKING:
    from concurrent.futures import ProcessPoolExecutor

PART_SIZE = 2**25
PARALLEL_FROM = 2**24
_WORTH_INDEXING = 2**20  # bytes in all
_TASK_SIZE = 2**23
_LOADS = count()


@dataclass
class Source:
    path: str
    status: os.stat_result
    stamp: str | None = None
    parts: list[Part] = field(default_factory=list)
    packed: list[bytes] | None = None  # from the index

    def __post_init__(self) -> None:
        self.journal = journal_of(self.path)

    @property
    def full_path(self) -> str:
        return os.path.abspath(self.path)  # noqa: PTH100


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Loader:
    """Starts reading at once, so that the work overlaps whatever the caller does next."""

    def __init__(
        self, sources: list[Source], index: Index | None, *, growing: bool, workers: int, background: bool = False
    ) -> None:
        self.sources = sources
        self.total = sum(source.status.st_size for source in sources)
        self.done = 0
        self._index = index if self.total >= _WORTH_INDEXING else None
        self._pool: ProcessPoolExecutor | None = None
        for source in sources:
            self._plan(source)
        unread = [source for source in sources if source.packed is None]
        tasks, read = list(_tasks(unread)), partial(read_packed, growing=growing, load=next(_LOADS))
        results: Iterator[list[Packed]] = map(read, tasks)
        if workers > 1 and len(tasks) > 1 and _pays_to_share(unread):
            if self._index:
                self._index.close()  # a connection must not cross a fork
            with suppress(OSError, NotImplementedError):  # some sandboxes allow no processes or semaphores
                self._pool = _start_pool(min(workers, len(tasks)), background)
                results = self._pool.map(read, tasks)
        self._results = (packed for result in results for packed in result)

    def __iter__(self) -> Iterator[tuple[Source, Batch]]:
        for source in self.sources:
            stored, count, end = source.packed, len(source.packed or source.parts), 0
            for number in range(count):
                packed, tags = (stored.pop(0), {}) if stored else self._next_result()
                batch = unpack(packed)
                batch.tags = tags
                self.done += source.status.st_size // count
                if number and batch.layout is None:  # it could not be read, and only says why
                    batch.start = batch.end = end
                if batch.start != end:
                    continue  # a line was half-written, and the tail takes it from there
                end = batch.end
                if stored is None and self._index and source.stamp and _lasts(batch, source, number == count - 1):
                    self._index.put(source.full_path, source.stamp, packed, number, count)
                yield source, batch
        self.close()

    def close(self) -> None:
        pool, self._pool = self._pool, None  # two threads may close it at once
        if pool:
            workers = list((pool._processes or {}).values())  # kill_workers() came with Python 3.14
            pool.shutdown(wait=False, cancel_futures=True)
            for worker in workers:
                worker.kill()

    def _next_result(self) -> Packed:
        try:
            return next(self._results)
        except (RuntimeError, MemoryError) as error:  # a broken pool is a RuntimeError
            raise UsageError("reading stopped, most likely for lack of memory") from error

    def _plan(self, source: Source) -> None:
        source.stamp = self._index.stamp(source.status, source.journal) if self._index else None
        if self._index and source.stamp:
            source.packed = self._index.get(source.full_path, source.stamp)
        source.parts = _parts_of(source) if source.packed is None else []


def _parts_of(source: Source) -> list[Part]:
    path, starts = source.path, range(0, source.status.st_size, PART_SIZE)
    with suppress(UnreadableError):
        layout = recognise(path, documents_too=False) if len(starts) > 1 else None
        if layout and layout.splits:
            return [Part(path, layout, start, until) for start, until in zip(starts, [*starts[1:], inf], strict=True)]
        if layout and layout.container is Container.DATABASE:
            return [Part(path, layout, share=Share(number, len(starts))) for number in range(len(starts))]
    return [Part(path)]


def _lasts(batch: Batch, source: Source, is_last: bool) -> bool:
    """Whether the same file would give the same batch next time."""
    if batch.layout is None:
        return not batch.problems
    if is_last and batch.layout.grows and batch.end != source.status.st_size:
        return False
    may_pass = any(not line or why == TORN for line, why in batch.problems)  # as a database's lock does
    return FORMATS[batch.layout.format].self_contained and not may_pass


def _pays_to_share(sources: list[Source]) -> bool:
    """Not for the members of archives, which have no inode: each process would unpack a tar again."""
    return sum(source.status.st_size for source in sources if source.status.st_ino) >= PARALLEL_FROM


def _tasks(sources: list[Source]) -> Iterator[list[Part]]:
    """Small files travel together: a task has a price."""
    task: list[Part] = []
    size = 0
    for source in sources:
        for part in source.parts:
            task.append(part)
            size += min(source.status.st_size, PART_SIZE) + 2**13
            if size >= _TASK_SIZE:
                yield task
                task, size = [], 0
    if task:
        yield task


def _start_pool(workers: int, background: bool) -> "ProcessPoolExecutor":
    import multiprocessing  # slow to import, and small logs do without
    from concurrent.futures import ProcessPoolExecutor

    can_fork = sys.platform == "linux" and threading.active_count() == 1
    context = multiprocessing.get_context("fork" if can_fork else "spawn")
    return ProcessPoolExecutor(workers, context, _prepare_worker, (background,))


def _prepare_worker(background: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if sys.platform != "win32":
        os.nice(10 if background else 3)  # key presses come first, and then the replay, which has only one core
