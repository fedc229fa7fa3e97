"""Builds each call's whole prompt, continuations included."""

from msgspec.structs import replace

from cachetui.analysis.journal import Journal
from cachetui.analysis.prompt import Head, Prompt, Tree
from cachetui.analysis.turn import Request, Turn
from cachetui.ingest.gaps import Part
from cachetui.providers.blocks import Block
from cachetui.providers.call import HOUR, MESSAGES, SYSTEM, Call, Marker, Outline, Preamble, Usage
from cachetui.providers.dialects import DIALECTS
from cachetui.providers.rules import Rules, model_family
from cachetui.providers.settings import settings_in_force


class Prompts:
    def __init__(self, tree: Tree, journal: Journal) -> None:
        self._tree = tree
        self._heads: dict[tuple[object, ...], Head] = {}
        self._continuable: dict[str, Turn] = journal.table()

    def request(self, call: Call, rules: Rules) -> Request:
        """It has no prompt if it continues a response that is not in the log."""
        outline, usage, parent = call.outline, call.usage, None
        assert outline
        preamble, last = outline.preamble, self._tree[outline.messages]
        head, markers = self._head(call, rules, preamble), preamble.markers + outline.markers
        if outline.continues or outline.conversation in self._continuable:
            parent = self._continuable.get(outline.continues or outline.conversation or "")
            if not (parent and parent.prompt and parent.call.outline):
                return Request(call, rules, None, parent)
            earlier, reply = parent.prompt, parent.call.outline.reply
            copies = self._tree.graft(self._tree.graft(earlier.last, self._tree[reply])[reply], last)
            last = copies[last.key]
            markers = tuple(
                Marker(m.layer, copies[m.block].key, m.lifetime) if m.layer == MESSAGES else m for m in markers
            )
            if DIALECTS[call.route.dialect].continuation_keeps_head:
                inherited = replace(preamble, tools=earlier.head.tools.key, system=earlier.head.system.key)
                head = self._head(call, rules, inherited)
                markers = (*(marker for marker in earlier.markers if marker.block != earlier.last.key), *markers)
        end = self._end_of_input(last) if rules.marks_the_end else last
        markers = _in_force(markers, outline.end_marker, end.key, rules)
        if end is not last:
            markers = tuple(sorted(markers, key=lambda marker: (marker.layer, self._tree[marker.block].depth)))
        if usage and usage.read + usage.write:
            if call.gap and Part.MARKERS in call.gap.parts and rules.markers and not rules.marks_the_end:
                markers = _with_usual_markers(markers, head, last, usage)
            elif not markers:  # a gateway added markers that the log does not show
                markers = _in_force((), usage.lifetime or 0, last.key, rules)
        return Request(call, rules, Prompt(head, last, markers), parent)

    def remember(self, turn: Turn, outline: Outline) -> None:
        if outline.reply and turn.call.id:
            self._continuable[turn.call.id] = turn
        if outline.conversation:
            self._continuable[outline.conversation] = turn

    def _end_of_input(self, last: Block) -> Block:
        """Where the last user or tool message ends. With none, it is the end of the prompt."""
        block = last
        while block.depth and not block.is_input:
            block = self._tree[block.parent]
        return block if block.depth else last

    def _head(self, call: Call, rules: Rules, preamble: Preamble) -> Head:
        model = call.route.model
        if known := self._heads.get((model, preamble)):
            return known
        family, settings = model_family(model), settings_in_force(preamble.settings, rules)
        head = Head(family, self._tree[preamble.tools], self._tree[preamble.system], settings)
        self._heads[model, preamble] = self._heads.setdefault((family, preamble.tools, preamble.system, settings), head)
        return self._heads[model, preamble]


def _with_usual_markers(logged: tuple[Marker, ...], head: Head, last: Block, usage: Usage) -> tuple[Marker, ...]:
    """Where the log leaves markers out, one is assumed at the end of the system prompt and one on the newest block."""
    lifetime = usage.lifetime or (logged[-1].lifetime if logged else 0)
    usual = (
        Marker(SYSTEM, head.system.key, HOUR if usage.write_long else lifetime),
        Marker(MESSAGES, last.key, lifetime),
    )
    marked = {0, *(marker.block for marker in logged)}  # 0 is an empty layer
    return tuple(sorted((*logged, *(each for each in usual if each.block not in marked)), key=lambda each: each.layer))


def _in_force(markers: tuple[Marker, ...], end: int | None, last: int, rules: Rules) -> tuple[Marker, ...]:
    if not rules.markers:
        return ()
    if end is not None and (end >= 0 or rules.marks_the_end) and last:
        return (*(marker for marker in markers if marker.block != last), Marker(MESSAGES, last, max(end, 0)))
    return markers
