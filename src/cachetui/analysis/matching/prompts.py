"""Builds each call's whole prompt, continuations included."""

from msgspec.structs import replace

from cachetui.analysis.prompt import Head, Prompt, Tree
from cachetui.analysis.turn import Turn
from cachetui.providers.call import MESSAGES, Marker, Outline, Preamble
from cachetui.providers.dialects import DIALECTS
from cachetui.providers.rendering import setting_digest
from cachetui.providers.rules import Rules, model_family


class Prompts:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._heads: dict[tuple[object, ...], Head] = {}
        self._continuable: dict[str, Turn] = {}

    def build(self, turn: Turn, outline: Outline) -> Prompt | None:
        """None if it continues a response that is not in the log."""
        preamble, last = outline.preamble, self._tree[outline.messages]
        head, markers = self._head(turn, preamble), preamble.markers + outline.markers
        if outline.continues:
            parent = turn.parent = self._continuable.get(outline.continues)
            if not (parent and parent.prompt and parent.call.outline):
                return None
            earlier, reply = parent.prompt, parent.call.outline.reply
            copies = self._tree.graft(self._tree.graft(earlier.last, self._tree[reply])[reply], last)
            last = copies[last.key]
            markers = tuple(
                Marker(m.layer, copies[m.block].key, m.lifetime) if m.layer == MESSAGES else m for m in markers
            )
            if DIALECTS[turn.call.route.dialect].continuation_keeps_head:
                head = self._head(turn, replace(preamble, tools=earlier.head.tools.key, system=earlier.head.system.key))
                markers = (*(marker for marker in earlier.markers if marker.block != earlier.last.key), *markers)
        markers = _in_force(markers, outline.end_marker, last.key, turn.rules)
        if not markers and turn.bill.read + turn.bill.write:  # a gateway added markers that the log does not show
            markers = _in_force((), turn.bill.lifetime or 0, last.key, turn.rules)
        return Prompt(head, last, markers)

    def remember(self, turn: Turn, outline: Outline) -> None:
        if outline.reply and turn.call.id:
            self._continuable[turn.call.id] = turn

    def _head(self, turn: Turn, preamble: Preamble) -> Head:
        model = turn.call.route.model
        if known := self._heads.get((model, preamble)):
            return known
        family, default = model_family(model), setting_digest(turn.rules.default_effort)
        settings = tuple(setting for setting in preamble.settings if setting.digest != default)
        head = Head(family, self._tree[preamble.tools], self._tree[preamble.system], settings)
        self._heads[model, preamble] = self._heads.setdefault((family, preamble.tools, preamble.system, settings), head)
        return self._heads[model, preamble]


def _in_force(markers: tuple[Marker, ...], end: int | None, last: int, rules: Rules) -> tuple[Marker, ...]:
    if not rules.markers:
        return ()
    if end is not None and (end >= 0 or rules.marks_the_end) and last:
        return (*(marker for marker in markers if marker.block != last), Marker(MESSAGES, last, max(end, 0)))
    return markers
