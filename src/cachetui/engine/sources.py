"""What Python may pass as a log. Requests in memory go through a private file, since a diff rereads them."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

import msgspec

from cachetui.errors import UsageError

FilePath = str | os.PathLike[str]
Record = Mapping[str, object]  # a request or an exchange
LogSource = FilePath | Record | Iterable[Record | FilePath]

_UNSET = ("NotGiven", "Omit")  # what the SDKs pass for an argument that was left out


def as_paths(sources: Iterable[LogSource], names: dict[str, str], stack: ExitStack) -> list[str]:
    """Each iterable is one log, and so are all records that are passed on their own."""
    single, iterables = list[object](), list[Iterable[object]]()
    for source in sources:
        if isinstance(source, Iterable) and not isinstance(source, str | bytes | Mapping):
            iterables.append(source)
        else:
            single.append(source)
    paths, logs = list[str](), list[str]()
    for items in (single, *iterables):
        name, lines = f"<requests {len(logs) + 1}>" if logs else "<requests>", list[bytes]()
        for item in items:
            if isinstance(item, str | os.PathLike):
                paths.append(os.fspath(item))
            else:
                lines.append(_line(item, f"{name}:{len(lines) + 1}"))
        if lines:
            log = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cachetui-")), "requests")
            with log.open("wb") as file:
                file.writelines(lines)
            names[str(log)] = name
            logs.append(str(log))
    return paths + logs


def _line(record: object, address: str) -> bytes:
    if not isinstance(record, Mapping):
        raise UsageError(f"{address} must be a path, or a request or an exchange as a dict: got {_type_of(record)}")
    sent = {key: value for key, value in record.items() if _type_of(value) not in _UNSET}
    try:
        return msgspec.json.encode(sent, enc_hook=_plain) + b"\n"
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"{address} cannot be written as JSON: {error}") from None


def _plain(value: object) -> object:
    """As an SDK would send it: a history often holds the SDK's own reply objects."""
    if dump := getattr(value, "model_dump", None):
        return dump(mode="json", by_alias=True, exclude_unset=True)
    if isinstance(value, Mapping):
        return dict(value)
    if _type_of(value) in _UNSET:
        return None
    raise TypeError(f"it holds a value of type {_type_of(value)}")


def _type_of(value: object) -> str:
    return type(value).__name__
