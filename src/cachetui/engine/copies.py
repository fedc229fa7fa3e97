"""Knows a record wherever it is copied to: a backup, an archive, a rotation or a resumed session."""

from collections import defaultdict
from collections.abc import Sequence

from cachetui.ingest.formats import FORMATS
from cachetui.ingest.library import LogFile
from cachetui.providers.call import Call, is_from_transcript

_Run = dict[tuple[int, int], int]  # the digests of the calls that have no time, by line and part


class Names:
    """Gives a record and its copies one name. Where other records come to share it, `is_copy` tells them apart."""

    def __init__(self, across_files: bool) -> None:
        self._across_files = across_files
        self._runs: dict[object, list[_Run]] = defaultdict(list)  # by their first entry
        self._run_of: dict[int, _Run] = {}
        self._given: dict[tuple[int, int, int], int] = {}  # to calls that may come again, by file, line and part

    def of(self, file: LogFile, calls: Sequence[Call]) -> list[int]:
        if not calls or is_from_transcript(calls[0]):
            return [hash(call.lineage and call.lineage.key) for call in calls]
        if FORMATS[file.layout.format].independent_lines:
            return self._by_content(file, calls, final=True)
        # Where a call is spread over lines, it can be read before the last of them and again after.
        pairs = zip(calls, self._by_content(file, calls, final=False), strict=True)
        return [self._given.setdefault((file.number, call.line, call.part), name) for call, name in pairs]

    def _by_content(self, file: LogFile, calls: Sequence[Call], *, final: bool) -> list[int]:
        scope = (self._across_files and not file.scope) or (file.number,)
        digests = [hash((scope, call.started, _request(call), final and _reply(call))) for call in calls]
        pairs = list(zip(calls, digests, strict=True))
        untimed = {(call.line, call.part): digest for call, digest in pairs if not call.started}
        if not untimed:
            return digests
        run = id(self._run(file, untimed))
        return [digest if call.started else hash((run, call.line, call.part, digest)) for call, digest in pairs]

    def _run(self, file: LogFile, calls: _Run) -> _Run:
        """Two runs of a program can make the same call. With no times, only a file that agrees throughout is a copy."""
        if file.number not in self._run_of:
            alike = self._runs[min(calls.items())]
            agreeing = (run for run in alike if all(run.get(line, call) == call for line, call in calls.items()))
            if (original := next(agreeing, None)) is None:
                alike.append(original := {})
            self._run_of[file.number] = original
        self._run_of[file.number] |= calls
        return self._run_of[file.number]


def is_answered(call: Call) -> bool:
    return bool(call.usage or call.failure)


def is_copy(known: Call, call: Call) -> bool:
    """For two records of one name."""
    if known.lineage and call.lineage and is_from_transcript(call):
        # A relay may give the replies of every conversation one id.
        same_size = not (known.usage and call.usage) or known.usage.prompt == call.usage.prompt
        return same_size or (known.lineage.session, known.lineage.agent) == (call.lineage.session, call.lineage.agent)
    return _reply(known) == _reply(call) or not (is_answered(known) and is_answered(call))


def _request(call: Call) -> object:
    outline = call.outline
    return outline and (call.route.asked, outline.preamble.tools, outline.preamble.system, outline.messages)


def _reply(call: Call) -> object:
    usage = call.usage
    return call.id, call.failure, call.duration, usage and (usage.read, usage.write, usage.uncached, usage.output)
