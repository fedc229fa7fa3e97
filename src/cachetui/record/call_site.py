"""Finds the line of the user's own code that is making a call."""

import inspect
import os
import sysconfig
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from cachetui.display import encodable

_CACHETUI = str(Path(__file__).parents[1])
# Scripts are the launchers of installed programs, such as uvicorn.
_NOT_THE_USERS = (_CACHETUI, sysconfig.get_path("stdlib"), sysconfig.get_path("scripts"))
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}


def current_call_site() -> str | None:
    """Such as "app/agent.py:42". None where no frame is the user's, as in a framework's own thread."""
    frame = inspect.currentframe()
    while frame:
        if _is_the_users(frame.f_code.co_filename):
            return f"{_shown(frame.f_code.co_filename)}:{frame.f_lineno}"
        frame = frame.f_back
    return None


@lru_cache(4096)
def _is_the_users(filename: str) -> bool:
    if filename.startswith("<"):  # frozen or generated
        return False
    path = Path(filename)
    return _PACKAGE_FOLDERS.isdisjoint(path.parts) and not any(map(path.is_relative_to, _NOT_THE_USERS))


def _shown(filename: str) -> str:
    path = Path(os.path.normpath(filename))
    with suppress(ValueError, OSError):  # it lies elsewhere, or the working folder is gone
        path = path.relative_to(Path.cwd())
    return encodable(path.as_posix())
