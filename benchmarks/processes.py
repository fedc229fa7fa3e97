"""Times whole processes, with and without a terminal. Needs Linux, for /proc."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
import time
from contextlib import suppress
from pathlib import Path

_ESCAPE = re.compile(rb"\x1b\[[0-9;?<>=$]*[a-zA-Z]")
_PATIENCE = 30


def timed(command, before=lambda: None):
    before()
    started = time.perf_counter()
    status = subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).returncode
    assert status in (0, 1), command
    return time.perf_counter() - started


def peak_megabytes(command, before):
    """Of the process and its workers together, with shared pages counted once."""
    before()
    peak = 0
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(OSError, TypeError):
                tasks = Path(f"/proc/{process.pid}/task").glob("*/children")
                family = [process.pid, *(child for task in tasks for child in task.read_text().split())]
                sizes = (re.search(r"Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1] for pid in family)
                peak = max(peak, sum(map(int, sizes)))
            time.sleep(0.01)
    return peak / 1000


class Terminal:
    """A program in a pseudo-terminal of 120 by 40."""

    def __init__(self, command):
        self._screen, side = pty.openpty()
        fcntl.ioctl(side, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 120, 0, 0))
        self.started = time.perf_counter()
        ends = {"stdin": side, "stdout": side, "stderr": side}
        self._process = subprocess.Popen(list(map(str, command)), **ends, start_new_session=True)
        os.close(side)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        os.close(self._screen)

    def wait_for(self, pattern, since=None):
        """Seconds until the program paints something that matches."""
        since, output, self.painted = since or time.perf_counter(), b"", ""
        while not re.search(pattern, self.painted):
            ready = select.select([self._screen], [], [], _PATIENCE)[0]
            assert ready and time.perf_counter() < since + _PATIENCE, f"{pattern!r} was never painted"
            output = output[-(2**15) :] + os.read(self._screen, 2**16)
            self.painted = _ESCAPE.sub(b"", output).decode(errors="replace")
        return time.perf_counter() - since

    def press(self, key, until="."):
        started = time.perf_counter()
        os.write(self._screen, key.encode())
        return self.wait_for(until, started)

    def press_when_quiet(self, key, until):
        self.drain(0.05)
        return self.press(key, until)

    def drain(self, seconds):
        end = time.monotonic() + seconds
        while select.select([self._screen], [], [], max(0, end - time.monotonic()))[0] and time.monotonic() < end:
            os.read(self._screen, 2**16)

    def cpu_seconds(self):
        user, system = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
