"""The recorder's log: one whole line for each call, in a file of this process's own."""

import os
import secrets
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from cachetui.display import safe


class CallLog:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self.count = 0
        self._lock = threading.RLock()  # reentrant: an abandoned stream is logged by the garbage collector
        self._process, self._path = os.getpid(), self._new_path()
        self._warned: set[str] = set()

    def append(self, line: bytes) -> None:
        if self._process != os.getpid():  # forked
            self._path, self._lock, self._process = self._new_path(), threading.RLock(), os.getpid()
        with self._lock:
            make_folder(self.folder)
            # Opened for each call, so that the log can be rotated or deleted at any time.
            with open(self._path, "ab", buffering=0, opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                if (written := file.write(line)) < len(line):
                    file.truncate(file.tell() - written)
                    raise OSError("the disk is full")
            self.count += 1

    def _new_path(self) -> Path:
        return self.folder / f"calls-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(4)}.jsonl"

    def warn(self, message: str) -> None:
        """At once, and only once."""
        if message not in self._warned:
            self._warned.add(message)
            say(message)


def say(message: str) -> None:
    if sys.stderr:  # without one, print would write into the program's output
        with suppress(OSError, ValueError):
            print(f"cachetui: {safe(message)}", file=sys.stderr, flush=True)


def make_folder(folder: Path) -> None:
    """One that is already there is the user's, and is left as it is."""
    if not folder.is_dir():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        hide_from_git(folder)


def hide_from_git(folder: Path) -> None:
    (folder / ".gitignore").write_text("# Written by cachetui: these logs hold whole prompts.\n*\n")
