"""The prefix diverged, in one of its three layers."""

from collections.abc import Iterator
from typing import ClassVar

from cachetui.analysis.diff.blocks import Difference
from cachetui.analysis.diff.patterns import common_prefix
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes.cause import Cause
from cachetui.analysis.verdict.facts import Facts
from cachetui.analysis.verdict.outcome import Reason
from cachetui.credentials import mask_credentials
from cachetui.display import shorten
from cachetui.providers.call import LAYERS, MESSAGES, SYSTEM, TOOLS

_CONTEXT = 32
_SENTENCES = {
    None: "Something in {place} changed.",
    "clock": "A clock in {place} changed.",
    "id": "An id in {place} changed.",
    "whitespace": "Whitespace in {place} changed.",
    "unicode": "Text in {place} looks the same but is encoded differently.",
    "truncated": "Text in {place} was cut short.",
    "edited": "Text in {place} was edited.",
    "added": "A {unit} was added to {place}.",
    "removed": "A {unit} was removed from {place}.",
    "reordered": "The order of {place} changed.",
    "moved": "Text moved to another place in {place}.",
    "key_order": "The same JSON in {place} has its keys in another order.",
    "window": "The oldest turns slid off {place}, which shifts all the others.",
    "thinking_dropped": "A thinking block was dropped from {place}.",
    "image_dropped": "An image was dropped from {place}.",
}
_BETWEEN_CONVERSATIONS = {
    "clock": "A clock in {place} differs between requests, ahead of text that they share.",
    "id": "An id in {place} differs between requests, ahead of text that they share.",
    "edited": "Text in {place} differs between requests, so what they share is not cached.",
}
_FIXES = {
    "clock": "Take the time{quote} out of {path} and put it {behind}, or round it to the day.",
    "id": "Take the id{quote} out of {path}. If the model needs it, put it {behind}.",
    "whitespace": "Send {path} back byte for byte: trim or format it once, before it is first sent.",
    "unicode": "Normalise {path} once (NFC, no invisible characters), before it is first sent.",
    "truncated": "Cut {path} to size before it is first sent, or trim many old results in one go.",
    "edited": "Keep {path} fixed, and put the part that varies{quote} {behind}.",
    "added": "Append the new block{quote} to the newest message, and do not insert it at {path}.",
    "removed": "Keep the block at {path} in later requests. If it is meant for one turn only, put it {behind}.",
    "reordered": "Keep the order at {path} as it was first sent: sort lists, and store results in call order.",
    "moved": "Leave the text{quote} at {path}, where it was first sent.",
    "key_order": "Serialise {path} with a fixed key order. Sets and hash maps do not keep one.",
    "window": "Drop old turns rarely and in large steps, or compact, so that most turns only append.",
    "thinking_dropped": "Send thinking blocks back unchanged, the one at {path} included.",
    "image_dropped": "Keep the image at {path}, or drop old images many at a time.",
}
_STABLE_TEXT_FIRST = (
    "Put the text that all such requests share first{mark}, and move what varies at {path}{quote} behind it."
)
_FIXES_FOR_TOOLS = {
    "added": "Declare {tool} from the first turn, or give it defer_loading and let tool search load it.",
    "removed": "Keep {tool} in the list for the whole conversation, and refuse its calls in your code.",
    "reordered": "Sort the tools by name before each request: {tool} changed places.",
}


class _Changed(Cause):
    visible = has_a_price = True
    layer: ClassVar[int]
    place: ClassVar[str]
    unit = "block"

    @classmethod
    def foresee(cls, facts: Facts) -> Iterator[Reason]:
        for change in facts.changes:
            if change.layer == cls.layer:
                yield Reason(cls, "proven", change.path, change.byte, change.pattern)

    @classmethod
    def label(cls, reason: Reason) -> str:
        return f"{LAYERS[cls.layer]}: {reason.pattern or 'changed'}".replace("_", " ")

    @classmethod
    def sentence(cls, turn: Turn, reason: Reason) -> str:
        sentences = _SENTENCES if turn.continues else _SENTENCES | _BETWEEN_CONVERSATIONS
        place = cls.place if turn.continues or cls.layer != MESSAGES else "the first message"
        return sentences[reason.pattern].format(place=place, unit=cls.unit)

    @classmethod
    def fix(cls, turn: Turn, reason: Reason, difference: Difference | None) -> str:
        name = shorten(difference.name, 60) if difference and difference.name else None
        behind = "behind the last cache marker" if turn.rules.markers else "at the end of the newest message"
        return cls._form_of_fix(turn, reason, difference).format(
            path=f"{reason.path} ({name})" if name else reason.path,
            bare_path=reason.path,
            tool=name or "this tool",
            behind=behind if turn.continues else "in the first message, behind the text that they share",
            mark=" with a marker at its end" if turn.rules.markers else "",
            quote=_quote(difference),
        )

    @classmethod
    def fix_places_a_marker(cls, turn: Turn, reason: Reason, difference: Difference | None) -> bool:
        return turn.rules.markers and cls._form_of_fix(turn, reason, difference) is _STABLE_TEXT_FIRST

    @classmethod
    def _form_of_fix(cls, turn: Turn, reason: Reason, difference: Difference | None) -> str:
        if reason.pattern is None:
            return "Record the requests with `cachetui record` to see what changed."
        if difference and difference.in_echo:
            return "Send the reply back at {bare_path} exactly as the server gave it."
        if difference and "x-anthropic-billing-header" in difference.spot.new[:100]:
            return "Strip Claude Code's x-anthropic-billing-header line before this server: only Anthropic ignores it."
        if not turn.continues and reason.pattern in ("edited", "added", "removed", "truncated"):
            return _STABLE_TEXT_FIRST
        return _FIXES[reason.pattern]


class ToolsChanged(_Changed):
    name, rank = "tools_changed", 70
    layer, place, unit = TOOLS, "the tool definitions", "tool"

    @classmethod
    def suspect(cls, facts: Facts) -> Iterator[Reason]:
        if "tool_reference" in facts.events:
            yield Reason(cls, "likely")

    @classmethod
    def _form_of_fix(cls, turn: Turn, reason: Reason, difference: Difference | None) -> str:
        path = reason.path or ""
        if reason.pattern in _FIXES_FOR_TOOLS and path.endswith("]") and "properties" not in path:
            return _FIXES_FOR_TOOLS[reason.pattern]
        return super()._form_of_fix(turn, reason, difference)


class SystemChanged(_Changed):
    name, rank = "system_changed", 80
    layer, place = SYSTEM, "the system prompt"

    @classmethod
    def rank_for(cls, facts: Facts) -> int:
        return ToolsChanged.rank - 1 if facts.system_comes_first else cls.rank


class MessagesChanged(_Changed):
    name, rank = "messages_changed", 90
    layer, place = MESSAGES, "the history"

    @classmethod
    def suspect(cls, facts: Facts) -> Iterator[Reason]:
        signs = facts.signs
        if facts.turn.rules.markers and signs.adds_a_question and signs.open_thinking:
            yield Reason(cls, "likely", signs.open_thinking, pattern="thinking_dropped", by_server=True)
        if "pruning" in facts.events:
            yield Reason(cls, "likely", sign="pruning")

    @classmethod
    def sentence(cls, turn: Turn, reason: Reason) -> str:
        if reason.by_server:
            return "This model drops earlier thinking blocks when a new user message arrives."
        if reason.sign == "pruning":
            return "The client cleared the output of old tool calls from the history."
        return super().sentence(turn, reason)

    @classmethod
    def fix(cls, turn: Turn, reason: Reason, difference: Difference | None) -> str:
        if reason.by_server:
            return "Use a model that keeps thinking blocks, such as Sonnet 4.6 or Opus 4.5 and later."
        return super().fix(turn, reason, difference)


def _quote(difference: Difference | None) -> str:
    """The changed words, with a little of their line."""
    if difference is None:
        return ""
    old, new = difference.spot.old, difference.spot.new
    text, start = mask_credentials(new or old), common_prefix(old, new)
    before, after = text[:start].rpartition("\n")[2], text[start:].partition("\n")[0]
    if len(before) > _CONTEXT:
        before = "…" + (before[-_CONTEXT:].partition(" ")[2] or before[-_CONTEXT:])
    quoted = shorten(before + after, 2 * _CONTEXT)
    return f" (“{quoted}”)" if quoted else ""
