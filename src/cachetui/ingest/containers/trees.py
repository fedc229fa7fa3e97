"""YAML. Values are built here from the parser's events, so that no tag runs code and no alias or nesting runs away."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO

import msgspec

from cachetui.errors import UnreadableError
from cachetui.ingest.compression import as_text
from cachetui.ingest.exchange import Json
from cachetui.ingest.files import MAX_LINE

if TYPE_CHECKING:
    import yaml

MAX_REPEATED = 2**26  # bytes that all aliases stand for
_DEEPEST = 200
_NODE = 16  # bytes that a value counts as, beside its text
_PLAIN_TYPES = tuple(f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float"))
_KEYLESS = object()


@dataclass
class _Node:
    value: Json
    size: int = _NODE
    anchor: str | None = None
    line: int = 0
    key: Json = _KEYLESS  # of a mapping's next value

    def add(self, child: "_Node") -> None:
        self.size += child.size
        if self.size > MAX_LINE:
            raise UnreadableError(f"holds a value larger than the limit of {MAX_LINE >> 20} MiB")
        if isinstance(self.value, list):
            self.value.append(child.value)
        elif self.key is _KEYLESS:
            self.key = str(child.value)
        elif self.key == "<<" and isinstance(child.value, dict):
            self.value, self.key = child.value | self.value, _KEYLESS
        else:
            self.value[self.key], self.key = child.value, _KEYLESS


def records(stream: BinaryIO, key: str) -> Iterator[tuple[int, bytes]]:
    """What each document lists under the key, or with no key each document, by the line on which it starts."""
    import yaml  # slow to import

    try:
        for node in _nodes(yaml.CSafeLoader(stream), key):
            yield node.line, msgspec.json.encode(node.value)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise UnreadableError("is not valid YAML" + (f" from line {mark.line + 1} on" if mark else "")) from error


def _nodes(loader: "yaml.CSafeLoader", key: str) -> Iterator[_Node]:
    import yaml

    path: list[_Node] = []
    anchors: dict[str | None, _Node] = {}
    repeated = 0
    for event in iter(loader.get_event, None):
        if isinstance(event, yaml.CollectionStartEvent):
            empty: Json = [] if isinstance(event, yaml.SequenceStartEvent) else {}
            path.append(_Node(empty, anchor=event.anchor, line=event.start_mark.line + 1))  # type: ignore[union-attr]
            if len(path) > _DEEPEST:
                raise RecursionError
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            node = path.pop()
        elif isinstance(event, yaml.ScalarEvent):
            node = _Node(_scalar(loader, event), _NODE + len(event.value), event.anchor)
        elif isinstance(event, yaml.AliasEvent):
            node = anchors.get(event.anchor) or _Node(None)
            if (repeated := repeated + node.size) > MAX_REPEATED:
                raise UnreadableError(f"has aliases that stand for more than the limit of {MAX_REPEATED >> 20} MiB")
        else:
            continue
        if node.anchor:
            anchors[node.anchor] = node
        is_a_record = len(path) == 2 and path[0].key == key if key else not path
        if is_a_record and node.line:
            yield node
        elif path:
            path[-1].add(node)


def _scalar(loader: "yaml.CSafeLoader", event: "yaml.ScalarEvent") -> Json:
    import yaml

    if event.tag:  # Ruby's has one "!", and everyone else's two
        return as_text(base64.b64decode(event.value)) if event.tag.endswith("binary") else event.value
    tag = loader.resolve(yaml.ScalarNode, event.value, event.implicit)
    if tag not in _PLAIN_TYPES:
        return event.value
    return loader.yaml_constructors[tag](loader, yaml.ScalarNode(tag, event.value))
