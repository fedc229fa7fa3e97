"""Renders requests into chains of blocks, without parsing the same history twice."""

from collections.abc import Iterator, Sequence
from itertools import chain
from operator import indexOf, is_

from cachetools import LRUCache
from msgspec import Raw
from xxhash import xxh3_64_intdigest as digest_of

from cachetui.ingest.exchange import Body, Json
from cachetui.ingest.messages import parsed
from cachetui.providers.blocks import ROOT, Block, Item, Kind, Section
from cachetui.providers.call import MESSAGES, SYSTEM, TOOLS, Marker, Outline, Preamble, Setting
from cachetui.providers.dialects.dialect import Dialect
from cachetui.providers.shapes import serialised

_REMEMBERED = 30_000
_LONG = 24  # messages
_CONVERSATIONS = 8
_UNSETTLED = 4  # messages at the end of a request, whose markers move on
_MARKER = Kind.MARKER  # quicker to look up here than on the enum

Rendered = tuple[Block, tuple[Marker, ...]]
_Hashed = tuple[Sequence[Raw], list[int]]


class Renderer:
    """Reads files one after another. Sessions share their tools, and forks their history, so it remembers both."""

    def __init__(self) -> None:
        self._known: dict[int, Rendered] = {}  # by a running hash of the raw values
        self._latest: LRUCache[int, _Hashed] = LRUCache(_CONVERSATIONS)  # of each long conversation, by its first value
        self._of_file: dict[int, Block] = {}
        self._of_other_files: dict[int, Block] = {}
        self._fresh: list[Block] = []
        self._path = ""

    def turn_to(self, path: str) -> None:
        """Each file is indexed alone, so its blocks are handed out even if another file had them."""
        if path != self._path:
            self._of_other_files |= self._of_file
            self._path, self._of_file, self._fresh = path, {}, []

    def outline(self, dialect: Dialect, body: Body, headers: dict[str, Json], reply: list[Json]) -> Outline:
        if len(self._known) > _REMEMBERED:
            for memory in (self._known, self._of_file, self._of_other_files):
                memory.clear()
        sections = dialect.sections(body)
        tools, on_tools = self._render(sections[TOOLS])
        system, on_system = self._render(sections[SYSTEM])
        messages, on_messages = self._render(sections[MESSAGES])
        settings = tuple(
            Setting(path, layer, setting_digest(value))
            for path, (layer, value) in dialect.settings(body, headers).items()
            if value is not None
        )
        on_preamble = on_tools + on_system
        if lifetime := dialect.lifetime(body):
            on_preamble, on_messages = _lasting(lifetime, on_preamble), _lasting(lifetime, on_messages)
        outline = Outline(Preamble(tools.key, system.key, on_preamble, settings), messages.key, on_messages)
        outline.end_marker, outline.continues = dialect.end_marker(body), dialect.continues(body)
        outline.switched_off, outline.conversation = dialect.switched_off(body), dialect.conversation(body)
        outline.own_markers_only = dialect.own_markers_only(body)
        if reply:
            outline.reply = self._render(reply_section(sections, reply))[0].key
        return outline

    def marks(self, outline: Outline) -> list[tuple[int, int]]:
        """For each marker of the latest outline: the weight of the prompt up to it, and its lifetime."""
        preamble = outline.preamble
        tools, system, messages = map(self._weight, (preamble.tools, preamble.system, outline.messages))
        starts = 0, tools, tools + system
        markers = preamble.markers + outline.markers
        marks = [(starts[marker.layer] + self._weight(marker.block), marker.lifetime) for marker in markers]
        if outline.end_marker is not None:
            marks.append((tools + system + messages, outline.end_marker))
        return marks

    def take_fresh(self) -> list[Block]:
        """The file's blocks that are new since the last call, each after its parent."""
        fresh, self._fresh = self._fresh, []
        return fresh

    def _weight(self, key: int) -> int:
        return self._of_file.get(key, ROOT).weight

    def _render(self, section: Section) -> Rendered:
        known, values, hashes = self._known, section.values, self._hashes(section)
        done = len(hashes)
        while done and hashes[done - 1] not in known:
            done -= 1
        block, markers = rendered = known[hashes[done - 1]] if done else (ROOT, ())
        if block.depth and block.key not in self._of_file:
            self._take_over(block)
        for index in range(done, len(hashes)):
            before = block
            for item in section.cut(parsed(values[index])):
                if item.kind is not _MARKER:
                    block = block.then_item(item, block is not before)
                    if self._of_file.setdefault(block.key, block) is block:
                        self._fresh.append(block)
                if item.lifetime is not None:
                    markers += (Marker(section.layer, block.key, item.lifetime),)
            known[hashes[index]] = rendered = block, markers
        return rendered

    def _hashes(self, section: Section) -> list[int]:
        """A reader that has skipped repeated history hands over the same objects, which need no hashing again."""
        values, running = section.values, id(section.cut) + section.layer
        if len(values) == 1:
            return [digest_of(values[0], running)]
        if len(values) < _LONG:
            return [running := digest_of(value, running) for value in values]
        key = digest_of(values[0], running)
        before, hashes = self._latest.pop(key, ((), []))
        del hashes[_common_length(before, values) :]
        running = hashes[-1] if hashes else running
        hashes += [running := digest_of(value, running) for value in values[len(hashes) :]]
        self._latest[key] = values, hashes
        return hashes

    def _take_over(self, block: Block) -> None:
        blocks = []
        while block.depth and block.key not in self._of_file:
            blocks.append(self._of_file.setdefault(block.key, block))
            block = self._of_other_files.get(block.parent, ROOT)
        self._fresh += reversed(blocks)


def _common_length(before: Sequence[Raw], values: Sequence[Raw]) -> int:
    """Lists compare the same objects much faster than a loop does, and most requests change only their end."""
    start = max(0, len(before) - _UNSETTLED)
    if before[:start] != values[:start]:
        start = 0
    return start + indexOf(chain(map(is_, before[start:], values[start:]), [False]), False)


def _lasting(lifetime: int, markers: tuple[Marker, ...]) -> tuple[Marker, ...]:
    return tuple(Marker(marker.layer, marker.block, marker.lifetime or lifetime) for marker in markers)


def setting_digest(value: Json) -> int:
    return digest_of(serialised(value, sort_keys=True))


def reply_section(sections: list[Section], reply: list[Json]) -> Section:
    messages = sections[-1]
    return Section(messages.layer, "reply", [Raw(serialised(message)) for message in reply], messages.cut, 0)


def items_of(section: Section) -> Iterator[Item]:
    """The content behind a section's blocks, one for one, with whole paths."""
    for index, value in enumerate(section.values):
        path = section.path if section.first is None else f"{section.path}[{section.first + index}]"
        for item in section.cut(parsed(value)):
            if item.kind is not Kind.MARKER:
                item.path = path + item.path
                yield item
