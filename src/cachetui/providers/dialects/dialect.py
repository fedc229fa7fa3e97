"""What every dialect provides, and the parts that they share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import ClassVar

from msgspec import Raw
from msgspec.json import encode

from cachetui.ingest.exchange import Body, Json
from cachetui.providers.blocks import Item, Kind, Section, lifetime_of
from cachetui.providers.call import MESSAGES
from cachetui.providers.shapes import Object, as_objects, as_string, member

Settings = dict[str, tuple[int, Json]]  # path: the first layer that a change costs, and the value

_KINDS = {
    **dict.fromkeys(("text", "input_text", "output_text"), Kind.TEXT),
    **dict.fromkeys(("image", "image_url", "input_image"), Kind.IMAGE),
    **dict.fromkeys(("thinking", "redacted_thinking", "reasoning"), Kind.THINKING),
    **dict.fromkeys(("tool_use", "function_call", "custom_tool_call"), Kind.TOOL_USE),
    **dict.fromkeys(("tool_result", "function_call_output", "custom_tool_call_output"), Kind.TOOL_RESULT),
}
_COMPACTIONS = ("compaction", "compaction_summary", "context_compaction")


class Dialect(ABC):
    name: ClassVar[str]
    continuation_keeps_head: ClassVar[bool] = False  # it inherits tools, system and markers

    @abstractmethod
    def sections(self, body: Body) -> list[Section]:
        """The request in the order in which the provider renders it. The messages come last."""

    @abstractmethod
    def settings(self, body: Body, headers: dict[str, Json]) -> Settings:
        """What else the cache key depends on."""

    def end_marker(self, body: Body) -> int | None:
        return lifetime_of(body.cache_control)

    def lifetime(self, body: Body) -> int | None:
        """Of the markers that name none."""
        return None

    def own_markers_only(self, body: Body) -> bool:
        return False

    def switched_off(self, body: Body) -> str | None:
        return "cache_prompt" if body.cache_prompt is False else None

    def continues(self, body: Body) -> str | None:
        return None

    def conversation(self, body: Body) -> str | None:
        return None

    def can_be_continued(self, body: Body) -> bool:
        return False

    def reply(self, events: list[Object]) -> list[Json]:
        """The response as the messages that a later request would echo."""
        return []


def listed(values: Json) -> list[Raw]:
    return values if isinstance(values, list) else []


def history(path: str, messages: Json, cut: Callable[[Json], Iterable[Item]]) -> Section:
    """For an API that also takes a lone message in place of an array."""
    if isinstance(messages, list):
        return Section(MESSAGES, path, messages, cut, 0)
    return Section(MESSAGES, path, () if messages is None else (Raw(encode(messages)),), cut)


def role_of(message: Object) -> str:
    return as_string(message.get("role"))


def kind_of(block: Object) -> Kind:
    name = as_string(block.get("type") or "")
    if name in _KINDS:
        return _KINDS[name]
    holds_a_summary = block.get("content") or block.get("encrypted_content")  # a compaction that failed has none
    return Kind.COMPACTION if name in _COMPACTIONS and holds_a_summary else Kind.OTHER


def marker_on(block: Object) -> int | None:
    """A marker inside a tool's result counts as one on the result."""
    if marker := block.get("cache_control") or block.get("prompt_cache_breakpoint"):
        return lifetime_of(marker)
    if type(parts := block.get("content") or block.get("output")) is list:
        for part in reversed(parts):
            if marker := member(part, "cache_control") or member(part, "prompt_cache_breakpoint"):
                return lifetime_of(marker)
    return None


def cut_content(content: Json, role: str, path: str = "") -> list[Item]:
    if not isinstance(content, list):
        return [Item(path, role, Kind.TEXT, content)] if content else []
    return [
        Item(f"{path}[{index}]", role, kind_of(block), block, marker_on(block))
        if type(block) is dict
        else Item(f"{path}[{index}]", role, Kind.TEXT, block)
        for index, block in enumerate(content)
    ]


def cut_system(system: Json) -> list[Item]:
    return cut_content(system, "system")


def cut_tools(tools: Json) -> Iterator[Item]:
    for index, tool in enumerate(as_objects(tools)):
        if not tool.get("defer_loading"):
            yield Item(f"[{index}]", "tools", Kind.TOOL, tool, marker_on(tool))


def unless(value: Json, default: Json) -> Json:
    """A setting at its default is the same as none."""
    return None if value == default else value
