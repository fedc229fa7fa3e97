"""Reads logs once, from start to end."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from cachetui.engine.index import Index
from cachetui.engine.loader import Loader, Source
from cachetui.engine.pipes import seekable
from cachetui.engine.sources import LogSource, as_paths
from cachetui.errors import Problem, UnreadableError, UsageError
from cachetui.ingest.files import find
from cachetui.ingest.formats import EXPECTED
from cachetui.ingest.recognition import recognise

if TYPE_CHECKING:
    from cachetui.analysis.summary.findings import Findings

_LONGEST_CALL = 300  # seconds, in all but rare cases; a call is logged when it ends
_QUICK_TO_RECOGNISE = 2**24  # bytes


@contextmanager
def read_logs(
    logs: Iterable[LogSource], *, server: str | None = None, workers: int = 1, merge_copies: bool = True
) -> Iterator["Findings"]:
    """The findings can reread their logs, pipes included, until the block ends. With no log, they are empty."""
    index, names = Index(), dict[str, str]()
    unreadable: dict[str, str] = {}
    with ExitStack() as stack:
        roots = seekable(as_paths(logs, names, stack), names, stack)
        sources = [
            Source(*found) for found in find(roots, lambda path, why: unreadable.update({names.get(path, path): why}))
        ]
        loader = Loader(sources, index, growing=False, workers=workers)
        stack.callback(loader.close)

        from cachetui.engine.session import Session  # only now, so that the logs are read while the analysis loads

        session = Session(index, server, merge_copies=merge_copies)
        session.names, session.unreadable = names, unreadable
        file, lines, has_calls = None, 0, False
        for source, batch in loader:
            if not batch.start:
                file, lines = session.open_file(source, batch), 0
            if file:
                session.take(file, batch, lines)
                lines += batch.lines
                has_calls |= bool(batch.calls)
                # The lines of one long file are nearly in order, and can be replayed while the rest is being read.
                if len(sources) == 1 and batch.start and file.layout.has_lines and not session.unsettled:
                    session.advance(hold_back=_LONGEST_CALL)
        session.advance()
        for _ in session.settle() if session.unsettled else ():
            pass
        session.save()
        findings = session.findings()
        if roots and not has_calls and (findings.problems or not session.library.files):
            raise _nothing_readable(findings.problems, sources, roots)
        del session  # what only the replay needed makes room for the advice
        yield findings


def require_a_log(roots: list[str], names: dict[str, str]) -> None:
    """Looks no further than the first file that is one."""
    sources, problems = [], []
    for path, status in find(roots, lambda path, why: problems.append(Problem(path, None, why))):
        sources.append(Source(path, status))
        try:
            if status.st_size > _QUICK_TO_RECOGNISE or recognise(path):
                return
        except UnreadableError as error:
            problems.append(Problem(names.get(path, path), None, str(error)))
    raise _nothing_readable(problems, sources, roots)


def _nothing_readable(problems: list[Problem], sources: list[Source], roots: list[str]) -> UsageError:
    if problems:
        return UsageError(f"no readable log: {problems[0]}")
    if not any(source.status.st_size for source in sources):
        return UsageError(
            "no readable log: "
            + ("the input is empty" if sources else f"none in {', '.join(roots)}. Expected {EXPECTED}.")
        )
    found = "it is in no known format" if len(sources) == 1 else f"none of {len(sources)} files is in a known format"
    return UsageError(f"no readable log: {found}. Expected {EXPECTED}.")
