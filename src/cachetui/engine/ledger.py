"""Counts each call once, however many files hold it and however often they are read."""

from collections.abc import Iterable
from itertools import count
from sys import intern

from msgspec.structs import replace

from cachetui.ingest.exchange import Lineage
from cachetui.ingest.library import Library, LogFile
from cachetui.providers.call import Call, Preamble, Route

_MOMENT = 1e-6

Place = tuple[float, tuple[object, ...], int]


class Ledger:
    def __init__(self, library: Library, merge_copies: bool) -> None:
        self.calls: dict[int | str, Call] = {}
        self.fresh: list[Call] = []
        self.recounted: list[Call] = []  # fuller copies of calls that were handed over before
        self.revised = False  # some call was replaced, so that what was concluded from it is in doubt
        self._library, self._files, self._merge_copies = library, library.files, merge_copies
        self._serials = count(1)
        self._routes: dict[Route, Route] = {}
        self._preambles: dict[Preamble, Preamble] = {}
        self._by_request: dict[str, str] = {}
        self._unanswered: dict[tuple[int, int], int | str] = {}
        self._last_order: dict[int, float] = {}

    def add(self, file: LogFile, calls: Iterable[Call], lines_before: int) -> None:
        order = self._last_order.get(file.number, 0)
        for call in calls:
            call.file, call.serial, call.client = file.number, next(self._serials), intern(call.client)
            call.line += lines_before
            call.route = self._routes.setdefault(call.route, call.route)
            if outline := call.outline:
                outline.preamble = self._preambles.setdefault(outline.preamble, outline.preamble)
            order = call.order = call.started or order
            if lineage := call.lineage:
                lineage.session, lineage.client = intern(lineage.session), intern(lineage.client)
            if lineage and lineage.key:
                self._add_named(call, lineage)
            else:
                self._add_logged(file, call)
        self._last_order[file.number] = order

    def in_order(self, calls: Iterable[Call]) -> list[Call]:
        return sorted(calls, key=self.place)

    def place(self, call: Call) -> Place:
        return call.order, self._files[call.file].rank, call.line

    def _add_logged(self, file: LogFile, call: Call) -> None:
        """Gateways and test recorders reuse ids, so only a record that is the same throughout is a copy."""
        outline, usage = call.outline, call.usage
        prompt = outline and (outline.preamble.tools, outline.preamble.system, outline.messages)
        content = prompt, usage and (usage.read, usage.output)
        place = (file.family, call.line) if not (call.id and call.started) else None
        key = hash((call.id, call.started, call.failure, content, place, self._merge_copies or call.file))
        while (known := self.calls.get(key)) and known.file == call.file and known.line != call.line:
            key += 1  # one file that says the same twice made the call twice
        if known:
            if known.file != call.file:
                self._library.copies[known.file, known.line] = call.file, call.line, call.offset, call.length
            return
        if (waiting := self._unanswered.pop((call.file, call.line), None)) is not None:
            call.serial = self.calls.pop(waiting).serial
            self.revised = True
        if not usage and not call.failure and not file.layout.splits:
            self._unanswered[call.file, call.line] = key
        self.calls[key] = call
        self.fresh.append(call)

    def _add_named(self, call: Call, lineage: Lineage) -> None:
        key = lineage.key
        if call.id == key:
            call.id = key  # one string in place of two
        if (previous := self.calls.get(lineage.previous or "")) and call.order <= previous.order:
            call.order = previous.order + _MOMENT
        if call.request_id and not (lineage.client and call.id):  # a side call is known by this id alone
            key = self._by_request.setdefault(call.request_id, key)
        known = self.calls.setdefault(key, call)
        if known is call:
            self.fresh.append(call)
        elif _is_recount(known, call):
            usage = max(known.usage, call.usage, key=lambda usage: usage.output if usage else 0)
            if (recounted := replace(known, usage=usage, length=call.length)) != known:
                self.calls[key] = recounted
                self.recounted.append(recounted)
        elif (merged := replace(self._merge(known, call), serial=known.serial)) != known:
            self.calls[key] = merged
            self.revised = True

    def _merge(self, known: Call, call: Call) -> Call:
        assert known.lineage and call.lineage
        if bool(known.lineage.client) != bool(call.lineage.client):
            transcript, dump = (known, call) if known.lineage.client else (call, known)
            if transcript.outline or not dump.outline:
                return replace(transcript, id=dump.id)
            return replace(dump, lineage=transcript.lineage, started=transcript.started, order=transcript.order)
        best = call if known.file == call.file else max(known, call, key=self._worth)
        return replace(best, id=best.id or known.id)

    def _worth(self, call: Call) -> tuple[bool, bool, int, bool, float, str]:
        """A resumed session copies its calls. The fullest copy counts, and of equals the original."""
        file, linked = self._files[call.file], bool(call.lineage and call.lineage.previous)
        output = call.usage.output if call.usage else 0
        return bool(call.outline), bool(call.started), output, linked, -file.status.st_mtime, file.name


def _is_recount(known: Call, call: Call) -> bool:
    same_place = (known.file, known.line, known.lineage) == (call.file, call.line, call.lineage)
    if not (same_place and known.usage and call.usage and known.outline == call.outline):
        return False
    return replace(call.usage, output=known.usage.output) == known.usage and known.diagnosis == call.diagnosis
