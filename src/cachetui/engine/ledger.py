"""Counts each call once, however many files hold it and however often they are read."""

from collections.abc import Iterable, Sequence
from itertools import count
from sys import intern

from msgspec.structs import replace

from cachetui.engine.copies import Names, is_answered, is_copy
from cachetui.engine.twins import Twins
from cachetui.engine.witnesses import Witnesses, combined, is_another_witness
from cachetui.ingest.gaps import Gap
from cachetui.ingest.library import Library, LogFile, address_of
from cachetui.providers.call import Call, Preamble, Route, is_from_transcript

_MOMENT = 1e-6

Place = tuple[float, tuple[object, ...], int]


class Ledger:
    """A record is what one log says of a call. Most calls have one, which then stands for the call."""

    def __init__(self, library: Library, merge_copies: bool) -> None:
        self.calls: dict[int, Call] = {}  # by the name of the first record of each
        self.fresh: list[Call] = []
        self.copies = 0  # records that turned out to be of a call that another file has too
        self._library, self._files, self._merge_copies = library, library.files, merge_copies
        self._names = Names(across_files=merge_copies)
        self._groups: dict[int, dict[int, Call]] = {}  # a call's records, if it has several, by the name of each
        self._witnesses: Witnesses | None = None
        self._twins = Twins(self._records)
        self._new: dict[int, Call] = {}  # the calls of this batch, which can still change at no cost
        self._revisions: dict[int, tuple[Call, Call | None]] = {}  # as handed over and as it is now, by serial
        self._has_request_log = False
        self._serials = count(1)
        self._routes: dict[Route, Route] = {}
        self._preambles: dict[Preamble, Preamble] = {}
        self._last_alike: dict[tuple[int, int], tuple[tuple[int, int], int]] = {}  # by name and file
        self._gaps: dict[Gap, Gap] = {}
        self._last_order: dict[int, float] = {}

    def add(self, file: LogFile, calls: Sequence[Call], lines_before: int) -> None:
        if not calls:
            return
        for call in calls:
            call.file, call.serial, call.line = file.number, next(self._serials), call.line + lines_before
            call.scope = file.scope
            self._share_parts(call)
            if call.tags not in self._library.known_tags:
                self._library.tagged[call.tags] = address_of(call)
        order = self._last_order.setdefault(file.number, 0)
        self._has_request_log |= not is_from_transcript(calls[0])
        self._index_if_logs_may_overlap()
        for name, call in zip(self._names.of(file, calls), calls, strict=True):
            order = call.order = call.started or order
            previous = self._record(hash(call.lineage.previous)) if call.lineage and call.lineage.previous else None
            if previous and call.order <= previous.order:
                call.order = previous.order + _MOMENT
            self._enter(name, call)
        self._last_order[file.number] = order
        self.fresh += self._new.values()
        self._new.clear()

    def take_withdrawn(self) -> list[Call]:
        """The calls that were taken from `fresh`, and no longer hold. What replaces any of them is put there."""
        revisions, self._revisions = self._revisions, {}
        if not revisions:
            return []
        waiting = {call.serial for call in self.fresh}
        self.fresh = [call for call in self.fresh if call.serial not in revisions]
        self.fresh += [call for _, call in revisions.values() if call]
        return [known for serial, (known, _) in revisions.items() if serial not in waiting]

    def in_order(self, calls: Iterable[Call]) -> list[Call]:
        return sorted(calls, key=self.place)

    def place(self, call: Call) -> Place:
        return call.order, self._files[call.file].rank, call.line

    def _share_parts(self, call: Call) -> None:
        """Saves memory."""
        call.client, call.route = intern(call.client), self._routes.setdefault(call.route, call.route)
        if call.gap:
            call.gap = self._gaps.setdefault(call.gap, call.gap)
        if outline := call.outline:
            outline.preamble = self._preambles.setdefault(outline.preamble, outline.preamble)
        if lineage := call.lineage:
            lineage.session, lineage.client = intern(lineage.session), intern(lineage.client)
            if call.id == lineage.key:
                call.id = lineage.key

    def _index_if_logs_may_overlap(self) -> None:
        """One log, or transcripts alone, can do without the time and the memory."""
        if not self._witnesses and self._merge_copies and self._has_request_log and len(self._last_order) > 1:
            self._witnesses = Witnesses(lambda name: self._records(name)[name])
            for first in self.calls:
                for name, record in self._records(first).items():
                    self._witnesses.add(name, record)

    def _record(self, name: int) -> Call | None:
        return self._groups.get(name, self.calls).get(name)

    def _records(self, name: int) -> dict[int, Call]:
        """All those of the same call."""
        return self._groups.get(name) or {name: self.calls[name]}

    def _enter(self, name: int, record: Call) -> None:
        if known := self._record(name):
            name, known = self._among_its_like(name, record)
        if known and known.file != record.file:
            self.copies += 1
        if known and (record := self._fuller(known, record)) == known:
            return
        if name not in self._groups:
            if record.span and (twin := self._twins.of(name, record)) is not None:
                self._unite(twin, name)
            if self._witnesses:
                self._join(name, record, self._witnesses)
        if group := self._groups.get(name):
            group[name] = record
            self._hand_over(next(iter(group)), self._combined(group))
        else:
            self._hand_over(name, record)
        if self._witnesses and not (known and is_answered(known)):
            self._witnesses.add(name, record)

    def _combined(self, group: dict[int, Call]) -> Call:
        call, others = combined(group.values()), sorted(record.tags for record in group.values())
        return replace(call, tags=self._library.join_tags((call.tags, *others)))

    def _among_its_like(self, first: int, record: Call) -> tuple[int, Call | None]:
        """Records that share a name take the next ones. A file's later record goes on from where its last one got."""
        place = record.line, record.part
        last_place, name = self._last_alike.get((first, record.file), (place, first))
        name = name if last_place < place else first
        while (known := self._record(name)) and not self._is_same_record(known, record):
            name += 1
        if name != first and not is_from_transcript(record):
            self._last_alike[first, record.file] = place, name
        return name, known

    def _is_same_record(self, known: Call, call: Call) -> bool:
        if is_from_transcript(call):
            return is_copy(known, call)
        # A request log that says the same twice made the call twice.
        places = {known.file: (known.line, known.part)}
        if copy := self._library.copies.get((known.file, known.line, known.part)):
            places[copy.file] = copy.line, copy.part
        return places[call.file] == (call.line, call.part) if call.file in places else is_copy(known, call)

    def _fuller(self, known: Call, call: Call) -> Call:
        if known.file == call.file and not _is_of_a_fork(known, call):  # read again, perhaps with more lines
            has_moved = (known.started, known.lineage) != (call.started, call.lineage)
            return replace(call, serial=known.serial, order=call.order if has_moved else known.order)
        if is_from_transcript(call):
            return replace(max(known, call, key=self._worth), serial=known.serial)
        if is_answered(call) and not is_answered(known):
            known, call = replace(call, serial=known.serial), known
        self._library.copies[known.file, known.line, known.part] = address_of(call)
        return known

    def _worth(self, call: Call) -> tuple[bool, bool, int, bool, bool, float, str]:
        """A resumed session copies its calls. The fullest copy counts, and of equals the original."""
        file, linked = self._files[call.file], bool(call.lineage and call.lineage.previous)
        output = call.usage.output if call.usage else 0
        original = not (call.lineage and call.lineage.inherited)
        return bool(call.outline), bool(call.started), output, linked, original, -file.status.st_mtime, file.name

    def _join(self, name: int, record: Call, witnesses: Witnesses) -> None:
        """With the records that other logs have of the same call."""
        for other in witnesses.of(record):
            group = self._records(other)
            if name not in group and group is not self._groups.get(name) and is_another_witness(record, group.values()):
                self.copies += 1
                return self._unite(other, name)
        return None

    def _unite(self, other: int, name: int) -> None:
        """Moves a record, with any twins that it has, to another's group."""
        group, own = self._records(other), self._groups.get(name, {})
        group |= own
        for each in (*group, name):
            self._groups[each] = group
        first = next(iter(own), name)
        if (known := self.calls.pop(first, None)) and not self._new.pop(first, None):
            self._revise(known, None)  # it was taken for a call of its own

    def _hand_over(self, name: int, call: Call) -> None:
        known = self.calls.get(name)
        if known is None:
            self.calls[name] = self._new[name] = call
        elif name in self._new:
            self.calls[name] = self._new[name] = replace(call, serial=known.serial)
        elif (call := replace(call, serial=known.serial)) != known:
            self.calls[name] = call
            self._revise(known, call)

    def _revise(self, known: Call, call: Call | None) -> None:
        self._revisions[known.serial] = self._revisions.get(known.serial, (known,))[0], call


def _is_of_a_fork(known: Call, call: Call) -> bool:
    """A database holds a session and its forks alike."""
    is_elsewhere = known.lineage and call.lineage and known.lineage.session != call.lineage.session
    return bool(is_elsewhere) and is_from_transcript(call)
