"""The first difference inside a block."""

from itertools import zip_longest

import orjson
from msgspec import Struct

from cachetui.analysis.diff.patterns import common_prefix, text_pattern
from cachetui.ingest.exchange import Json
from cachetui.providers.blocks import DATA_KEYS, MARKER_KEYS, VERBATIM_KEYS, canonical


class Spot(Struct, gc=False):
    path: str
    pattern: str
    old: str
    new: str
    byte: int | None = None  # only between two strings
    within: tuple[str, int] | None = None  # if `new` is a part of a text: that text, and where the part starts
    same_behind: int = 0  # the characters of its text behind it that are unchanged
    is_a_value: bool = False  # a few words on one line, and no passage


def first_difference(old: Json, new: Json, path: str, *, verbatim: bool = False) -> Spot:
    """`path` leads to `new`. In a `verbatim` value, such as a schema, key order and nulls count."""
    if not verbatim and isinstance(before := canonical(old), str) and isinstance(after := canonical(new), str):
        old, new, path = before, after, path + _way_to_text(new)
    if isinstance(old, str) and isinstance(new, str):
        return Spot(path, text_pattern(old, new), old, new, common_prefix(old.encode(), new.encode()))
    if isinstance(old, dict) and isinstance(new, dict) and not (_is_image(old) and not _is_image(new)):
        if verbatim and old == new and list(old) != list(new):
            return _whole(old, new, path, "key_order")
        for key in {**new, **old}:
            exact = verbatim or key in VERBATIM_KEYS or key in DATA_KEYS
            if (verbatim or key not in MARKER_KEYS) and _differ(old.get(key), new.get(key), exact):
                return first_difference(old.get(key), new.get(key), f"{path}.{key}", verbatim=exact)
    if isinstance(old, list) and isinstance(new, list):
        if len(old) == len(new) and sorted(map(orjson.dumps, old)) == sorted(map(orjson.dumps, new)):
            return _whole(old, new, path, "reordered")
        for index, (was, now) in enumerate(zip_longest(old, new)):
            if _differ(was, now, verbatim):
                return first_difference(was, now, f"{path}[{index}]", verbatim=verbatim)
    if _is_image(old):
        return _whole(old, new, path, "image_dropped")
    return _whole(old, new, path, "added" if old is None else "removed" if new is None else "edited")


def _differ(old: Json, new: Json, verbatim: bool) -> bool:
    if not verbatim:
        old, new = canonical({"": old}), canonical({"": new})
    return orjson.dumps(old) != orjson.dumps(new)


def _way_to_text(value: Json) -> str:
    if isinstance(value, list):
        return "[0]" + _way_to_text(value[0])
    return ".text" if isinstance(value, dict) else ""


def _is_image(value: Json) -> bool:
    if isinstance(value, list):
        return any(map(_is_image, value))
    return isinstance(value, dict) and ("image" in str(value.get("type")) or "image" in value)


def _whole(old: Json, new: Json, path: str, pattern: str) -> Spot:
    return Spot(path, pattern, _compact(old), _compact(new))


def _compact(value: Json) -> str:
    return "" if value is None else orjson.dumps(value).decode()
