"""The log for a bug report. It holds sizes, counts and places in the code: no text, name or path from the user."""

import os
import time
from contextlib import suppress
from typing import TextIO

from cachetui.errors import UsageError

_started = time.monotonic()
_files: list[TextIO] = []  # none, unless one is asked for


def start(path: str) -> None:
    import platform
    import re
    from importlib import metadata

    try:
        _files.append(open(path, "x", encoding="utf-8", buffering=1))  # noqa: SIM115, PTH123 - open until the end
    except FileExistsError:
        raise UsageError(f"--debug-log writes only a new file, and {path} exists") from None
    needed = (re.split(r"[^\w.-]", each)[0] for each in metadata.requires("cachetui") or () if ";" not in each)
    note(f"Python {platform.python_version()} on {platform.platform()}, {os.cpu_count()} cores")
    note(", ".join(f"{name} {metadata.version(name)}" for name in ("cachetui", *needed)))


def stop() -> None:
    while _files:
        _files.pop().close()


def note(words: str) -> None:
    for file in _files:
        with suppress(OSError):
            print(f"{time.monotonic() - _started:8.3f} {words}", file=file)


def about_a_bug(error: BaseException) -> str:
    return f"cachetui: stopped by a bug ({type(error).__name__}). Add --debug-log FILE, and send in that file."


def note_error(error: BaseException) -> None:
    """Without its message, which may quote a log."""
    from pathlib import Path
    from traceback import extract_tb

    note(f"{type(error).__name__}, raised through:")
    for frame in extract_tb(error.__traceback__):
        note(f"  {'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno} {frame.name}")
    if cause := error.__cause__ or getattr(error, "error", None):  # a worker's failure wraps what it raised
        note_error(cause)
