"""Plays the bundled sample into a file, as a running program would write it."""

import threading
import time
from contextlib import suppress
from pathlib import Path

import orjson

from cachetui.ingest.exchange import Json
from cachetui.ingest.times import epoch
from cachetui.locations import bundled

SAMPLE = "checkout-agent.jsonl"
_PLAYED = 6  # calls; those before them are there from the start
_PACE = 1.5  # seconds


class Playback:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._calls = [orjson.loads(line) for line in (bundled("sample_logs") / SAMPLE).read_bytes().splitlines()]
        self._stopped = threading.Event()

    def __enter__(self) -> None:
        past = self._calls[:-_PLAYED]
        shift = time.time() - _PACE - (epoch(past[-1]["timestamp"]) or 0)
        for call in past:
            self._write(call, (epoch(call["timestamp"]) or 0) + shift)
        threading.Thread(target=self._play, daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self._stopped.set()

    def _play(self) -> None:
        for call in self._calls[-_PLAYED:]:
            if self._stopped.wait(_PACE):
                return
            with suppress(OSError):  # the folder goes when the user quits
                self._write(call, time.time())

    def _write(self, call: Json, when: float) -> None:
        with self._path.open("ab") as log:
            log.write(orjson.dumps(call | {"timestamp": when}, option=orjson.OPT_APPEND_NEWLINE))
