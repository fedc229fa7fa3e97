"""The content behind a turn's blocks, reread from the log only as far as it is asked for."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain

import orjson

from cachetui.analysis.turn import Request
from cachetui.errors import MALFORMED, ChangedError
from cachetui.ingest.exchange import Body, Exchange, Json
from cachetui.ingest.library import Library
from cachetui.providers.blocks import Block, Item, Section, canonical, digest_of_item
from cachetui.providers.call import MESSAGES
from cachetui.providers.dialects import DIALECTS
from cachetui.providers.digest import headers_of
from cachetui.providers.rendering import items_of, reply_section
from cachetui.providers.streams import events


class Texts:
    """Raises `UnreadableError` if the log no longer holds what was read from it."""

    def __init__(self, turn: Request, library: Library) -> None:
        self.turn = turn
        self._library = library
        self._read: dict[int, tuple[list[Item], Iterator[Item]]] = {}

    def item(self, layer: int, block: Block) -> Item:
        try:
            if layer not in self._read:
                # A list, since a generator would refer back to this object and keep its request in memory.
                self._read[layer] = [], chain.from_iterable(map(items_of, list(self._sections(layer))))
            items, rest = self._read[layer]
            while len(items) < block.depth:
                items.append(next(rest))
            if digest_of_item(items[block.depth - 1]) == block.digest:
                return items[block.depth - 1]
        except (StopIteration, *MALFORMED):
            pass
        raise ChangedError

    def reply(self) -> list[Item]:
        try:
            return list(items_of(self._reply_section()))
        except MALFORMED:
            return []

    def setting(self, path: str) -> Json:
        settings = DIALECTS[self.turn.call.route.dialect].settings(self._body, headers_of(self._exchange))
        return settings.get(path, (0, None))[1]

    @cached_property
    def _exchange(self) -> Exchange:
        return self._library.reread(self.turn.call)

    @property
    def _body(self) -> Body:
        if self._exchange.request is None:
            raise ChangedError
        return self._exchange.request

    def _own_sections(self) -> list[Section]:
        return DIALECTS[self.turn.call.route.dialect].sections(self._body)

    def _reply_section(self) -> Section:
        reply = DIALECTS[self.turn.call.route.dialect].reply(events(self._exchange.response))
        return reply_section(self._own_sections(), reply)

    def _sections(self, layer: int) -> Iterator[Section]:
        """A continuation's prompt is spread over the requests and replies before it."""
        if layer != MESSAGES and not DIALECTS[self.turn.call.route.dialect].continuation_keeps_head:
            yield self._own_sections()[layer]
            return
        thread = [self]
        while parent := thread[-1].turn.parent:
            thread.append(Texts(parent, self._library))
        if layer != MESSAGES:
            yield thread[-1]._own_sections()[layer]
            return
        for texts in reversed(thread):
            yield texts._own_sections()[MESSAGES]
            if texts is not self:
                yield texts._reply_section()


def text_of(value: Json, *, indent: bool = True) -> str:
    """A block as people read it."""
    form = canonical(value)
    if isinstance(form, str):
        return form
    return orjson.dumps(value, option=orjson.OPT_INDENT_2 if indent else None).decode()


def readable(value: Json) -> str:
    """A whole block, with each long string set out as the text that it is and not as JSON."""
    form = canonical(value)
    if not isinstance(form, dict):
        return text_of(value)
    long = {key: text for key, text in form.items() if isinstance(text, str) and (len(text) > 80 or key == "content")}
    rest = text_of({key: member for key, member in value.items() if key not in long})
    return "".join([rest, *(f"\n── {key}\n{text}" for key, text in long.items())])


def name_of(item: Item) -> str | None:
    """Of a tool, or of the tool that a block calls."""
    value = item.value
    if isinstance(value, dict):
        inner = next((value[key] for key in _NAMED_PARTS if isinstance(value.get(key), dict)), value)
        return str(inner["name"]) if inner.get("name") else None
    return None


_NAMED_PARTS = ("function", "toolSpec", "toolUse", "functionCall", "functionResponse")
