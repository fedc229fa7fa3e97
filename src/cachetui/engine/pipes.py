"""Pipes are read through private files, since a diff rereads its requests."""

import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from shutil import copyfileobj

from cachetui.errors import UsageError
from cachetui.ingest.files import find, reason

STANDARD_INPUT = "-"
_BETWEEN_WRITERS = 0.1  # seconds between looks at a pipe that has none
_PIECE = 2**16  # bytes; what a pipe holds


def seekable(paths: Iterable[str], names: dict[str, str], stack: ExitStack) -> list[str]:
    """The paths, with each pipe replaced by a copy of all that it holds."""
    roots = []
    for path in paths:
        if path != STANDARD_INPUT and not os.path.lexists(path) and not any(find([path], _ignore)):
            raise UsageError(f"{path}: no such file or folder")
        if _is_pipe(path):
            copy = _new_copy(path, names, stack)
            source = sys.stdin.fileno() if path == STANDARD_INPUT else path
            with copy.open("wb") as target, open(source, "rb", closefd=source == path) as pipe:
                copyfileobj(pipe, target)
            names |= {member: member.replace(str(copy), path, 1) for member, _ in find([str(copy)], _ignore)}
            path = str(copy)
        roots.append(path)
    return roots


def followable(
    paths: Iterable[str], names: dict[str, str], stack: ExitStack, complain: Callable[[str, str], None]
) -> list[str]:
    """The paths, with each pipe replaced by a copy that grows for as long as the stack is open."""
    roots, stopped = [], threading.Event()
    for path in paths:
        if _is_pipe(path):
            copy = _new_copy(path, names, stack)
            copy.touch()
            arguments = _open_at_once(path), copy, stopped, partial(complain, path)
            threading.Thread(target=_keep_copying, args=arguments, daemon=True).start()
            path = str(copy)
        roots.append(path)
    stack.callback(stopped.set)
    return roots


def _ignore(path: str, why: str) -> None:
    """It is said when the file is read."""


def _is_pipe(path: str) -> bool:
    return path == STANDARD_INPUT or Path(path).is_fifo()


def _new_copy(path: str, names: dict[str, str], stack: ExitStack) -> Path:
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cachetui-")), "piped")
    names[str(copy)] = path
    return copy


def _open_at_once(path: str) -> int:
    """A plain open would wait for the pipe's first writer."""
    if path == STANDARD_INPUT:
        return os.dup(sys.stdin.fileno())
    pipe = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    os.set_blocking(pipe, True)
    return pipe


def _keep_copying(pipe: int, copy: Path, stopped: threading.Event, complain: Callable[[str], None]) -> None:
    try:
        with copy.open("ab") as target:
            while not stopped.is_set():
                if piece := os.read(pipe, _PIECE):
                    target.write(piece)
                    target.flush()
                else:
                    stopped.wait(_BETWEEN_WRITERS)  # the writer has gone, and another may come
    except OSError as error:
        complain(reason(error))
    finally:
        os.close(pipe)
