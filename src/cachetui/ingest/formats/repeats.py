"""Skips the history that a line repeats from a recent one. Comparing bytes is far quicker than scanning JSON."""

from typing import NamedTuple

from msgspec import Raw

from cachetui.ingest.exchange import Body

WORTH_SKIPPING = 2**15  # bytes of history
_CONVERSATIONS = 16
_KEY = b'"messages":'
_STAND_IN = b'"\\u0000cachetui"'


class _History(NamedTuple):
    start: int
    text: memoryview  # the messages as they stand in the line, with the comma after each
    messages: list[Raw]


class Repeats:
    """Use: `shorten` a line, decode the result, then `restore` its request."""

    def __init__(self) -> None:
        self._recent: list[_History] = []
        self._line = b""
        self._start = 0
        self._skipped: _History | None = None

    def shorten(self, line: bytes) -> bytes:
        self._line, self._skipped = line, None
        for index, history in enumerate(self._recent):
            if line.startswith(history.text, history.start):
                return self._skip(index, history.start)
        start = self._start = line.find(b"[", line.find(_KEY)) + 1  # what stands before the messages has changed
        for index, history in enumerate(self._recent):
            if line.startswith(history.text, start):
                return self._skip(index, start)
        return line

    def restore(self, request: Body | None) -> bool:
        """False if what was skipped was not the request's messages. The line must then be decoded whole."""
        messages, skipped = request and request.messages, self._skipped
        if not isinstance(messages, list) or not messages:
            return skipped is None
        known = 0
        if skipped:
            if bytes(messages[0]) != _STAND_IN:
                return False
            messages[:1], known = skipped.messages, len(skipped.messages)
        self._remember(messages, known, len(skipped.text) if skipped else 0)
        return True

    def _skip(self, index: int, start: int) -> bytes:
        self._skipped, self._start = self._recent.pop(index), start
        line = memoryview(self._line)
        return b"".join((line[:start], _STAND_IN, b",", line[start + len(self._skipped.text) :]))

    def _remember(self, messages: list[Raw], known: int, length: int) -> None:
        """All but the last message, whose marker will have moved on by the next request."""
        line, end = self._line, self._start + length
        for index in range(known, len(messages) - 1):
            end += line.startswith(b" ", end)
            if not line.startswith(messages[index], end) or not line.startswith(b",", end + len(messages[index])):
                return
            end += len(messages[index]) + 1
            messages[index] = messages[index].copy()  # or it would keep its whole line in memory
        if end - self._start >= WORTH_SKIPPING:
            self._recent.insert(0, _History(self._start, memoryview(line)[self._start : end], messages[:-1]))
            del self._recent[_CONVERSATIONS:]
