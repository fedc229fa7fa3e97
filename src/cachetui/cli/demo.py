"""Plays the bundled sample into a file, as a running program would write it."""

import threading
import time
from contextlib import suppress
from pathlib import Path

from cachetui.ingest.files import open_log
from cachetui.ingest.times import epoch
from cachetui.locations import bundled

SAMPLE = "shop-week.jsonl"
_PLAYED = 6  # calls; those before them are there from the start
_PACE = 1.5  # seconds


class Playback:
    def __init__(self, path: Path) -> None:
        self._path = path
        with open_log(str(bundled("sample_logs") / f"{SAMPLE}.xz")) as sample:
            self._calls = list(map(_time_and_rest, sample))
        self._stopped = threading.Event()

    def __enter__(self) -> None:
        past = self._calls[:-_PLAYED]
        shift = time.time() - _PACE - past[-1][0]
        for sent, rest in past:
            self._write(sent + shift, rest)
        threading.Thread(target=self._play, daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self._stopped.set()

    def _play(self) -> None:
        for _, rest in self._calls[-_PLAYED:]:
            if self._stopped.wait(_PACE):
                return
            with suppress(OSError):  # the folder goes when the user quits
                self._write(time.time(), rest)

    def _write(self, when: float, rest: bytes) -> None:
        with self._path.open("ab") as log:
            log.write(b'{"timestamp":%f,%b' % (when, rest))


def _time_and_rest(line: bytes) -> tuple[float, bytes]:
    """Each line of the sample opens with its time."""
    first, rest = line.split(b",", 1)
    return epoch(first.split(b'"')[3].decode()) or 0, rest
