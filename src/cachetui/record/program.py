"""Runs the recorded program as if nothing stood between it and the user."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import suppress

_NAMES = ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
_FROM_THE_KEYBOARD = ("SIGINT", "SIGQUIT")


async def run_program(command: list[str], environment: dict[str, str]) -> int:
    """Its exit status, as a shell reports it."""
    child: subprocess.Popen[bytes] | None = None

    def pass_on(number: int, _: object) -> None:
        # The terminal sends its own signals to the program as well.
        if child and not (signal.Signals(number).name in _FROM_THE_KEYBOARD and _in_foreground()):
            child.send_signal(number)

    numbers = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
    ignored = [number for number in numbers if signal.getsignal(number) is signal.SIG_IGN]  # as under nohup
    handlers = {number: signal.signal(number, pass_on) for number in numbers if number not in ignored}
    try:
        child = subprocess.Popen(command, env=os.environ | environment, close_fds=False)
        status = await asyncio.to_thread(child.wait)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return status if status >= 0 else 128 - status


def _in_foreground() -> bool:
    if sys.platform == "win32":
        return True
    for descriptor in range(3):
        with suppress(OSError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False
