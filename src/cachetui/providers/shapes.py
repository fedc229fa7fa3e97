"""Ways into JSON from a log. A wrong shape raises `ValueError`, and so is reported as a bad line."""

import orjson

from cachetui.ingest.exchange import Json

Object = dict[str, Json]


def as_object(value: Json) -> Object:
    if type(value) is not dict:
        raise ValueError("expected an object")
    return value


def as_array(value: Json) -> list[Json]:
    """Null counts as empty."""
    if value and type(value) is not list:
        raise ValueError("expected an array")
    return value or []


def as_objects(value: Json) -> list[Object]:
    return [as_object(each) for each in as_array(value)]


def as_string(value: Json) -> str:
    if type(value) is not str:
        raise ValueError("expected a string")
    return value


def as_index(value: Json) -> int:
    if type(value) is not int:
        raise ValueError("expected an index")
    return value


def member(value: Json, key: str) -> Json:
    """For what is only of interest where it is there: anything but an object has no members."""
    return value.get(key) if type(value) is dict else None


def serialised(value: Json, *, sort_keys: bool = False) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS if sort_keys else None)
    except orjson.JSONEncodeError as error:  # too deep, or an integer beyond 64 bits
        raise ValueError(str(error)) from error
