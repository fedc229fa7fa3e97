"""Renders requests into chains of blocks, without parsing the same history twice."""

from collections.abc import Iterator

import orjson
from msgspec import Raw
from xxhash import xxh3_64_intdigest as digest_of

from cachetui.ingest.exchange import Body, Json
from cachetui.providers.blocks import ROOT, Block, Item, Kind, Section
from cachetui.providers.call import Marker, Outline, Setting
from cachetui.providers.dialects.dialect import Dialect

_REMEMBERED = 30_000

Rendered = tuple[Block, tuple[Marker, ...]]


class Renderer:
    def __init__(self) -> None:
        self._known: dict[int, Rendered] = {}  # by a running hash of the raw values
        self._fresh: dict[int, Block] = {}

    def outline(self, dialect: Dialect, body: Body, headers: dict[str, Json], reply: list[Json]) -> Outline:
        sections = dialect.sections(body)
        (tools, on_tools), (system, on_system), (messages, on_messages) = map(self._render, sections)
        settings = tuple(
            Setting(path, layer, setting_digest(value))
            for path, (layer, value) in dialect.settings(body, headers).items()
            if value is not None
        )
        outline = Outline(tools.key, system.key, messages.key, on_tools + on_system + on_messages, settings)
        outline.end_marker, outline.continues = dialect.end_marker(body), dialect.continues(body)
        if reply:
            outline.reply = self._render(reply_section(sections, reply))[0].key
        return outline

    def take_fresh(self) -> list[Block]:
        """The blocks made since the last call."""
        fresh, self._fresh = self._fresh, {}
        return list(fresh.values())

    def _render(self, section: Section) -> Rendered:
        known, values = self._known, section.values
        running = id(section.cut) + section.layer
        hashes = [running := digest_of(value, running) for value in values]
        done = len(hashes)
        while done and hashes[done - 1] not in known:
            done -= 1
        block, markers = rendered = known[hashes[done - 1]] if done else (ROOT, ())
        if len(known) > _REMEMBERED:
            known.clear()
        for index in range(done, len(hashes)):
            for item in section.cut(orjson.loads(memoryview(values[index]))):
                if item.kind is not Kind.MARKER:
                    block = block.then_item(item)
                    self._fresh[block.key] = block
                if item.lifetime is not None:
                    markers += (Marker(section.layer, block.key, item.lifetime),)
            known[hashes[index]] = rendered = block, markers
        return rendered


def setting_digest(value: Json) -> int:
    return digest_of(orjson.dumps(value, option=orjson.OPT_SORT_KEYS))


def reply_section(sections: list[Section], reply: list[Json]) -> Section:
    messages = sections[-1]
    return Section(messages.layer, "reply", [Raw(orjson.dumps(message)) for message in reply], messages.cut, 0)


def items_of(section: Section) -> Iterator[Item]:
    """The content behind a section's blocks, one for one, with whole paths."""
    for index, value in enumerate(section.values):
        path = section.path if section.first is None else f"{section.path}[{section.first + index}]"
        for item in section.cut(orjson.loads(memoryview(value))):
            if item.kind is not Kind.MARKER:
                item.path = path + item.path
                yield item
