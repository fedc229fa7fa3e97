"""Skips what a line repeats from a recent one. Comparing bytes is far quicker than scanning JSON."""

from typing import NamedTuple

from msgspec import Raw

from cachetui.ingest.exchange import Body

WORTH_SKIPPING = 2**15  # bytes of history
_CONVERSATIONS = 16
_HISTORIES = ("messages", "input", "contents")
_PREAMBLE = ("tools", "toolConfig", "system", "instructions", "systemInstruction")
_OPENING = 64  # bytes by which a value is looked for
_STAND_IN = b'"\\u0000cachetui"'


class _History(NamedTuple):
    start: int
    text: memoryview  # the messages as they stand in the line, with the comma after each
    messages: list[Raw]
    preamble: dict[str, Raw]  # by field


class Repeats:
    """Use: `shorten` a line, decode the result, then `restore` its request."""

    def __init__(self) -> None:
        self._recent: list[_History] = []
        self._line = b""
        self._start = 0
        self._field = _HISTORIES[0]  # that held the latest history
        self._skipped: _History | None = None
        self._skipped_preamble: dict[str, Raw] = {}

    def shorten(self, line: bytes) -> bytes:
        self._line, self._skipped, self._skipped_preamble = line, None, {}
        for index, history in enumerate(self._recent):
            if line.startswith(history.text, history.start):
                return self._skip(index, history.start)
        key = line.find(b'"%b":' % self._field.encode())  # what stands before the messages has changed
        start = self._start = line.find(b"[", key) + 1
        for index, history in enumerate(self._recent):
            if line.startswith(history.text, start):
                return self._skip(index, start)
        return line

    def restore(self, request: Body | None) -> bool:
        """False if what was skipped stood anywhere else in the line, which must then be decoded whole."""
        field = next((each for each in _HISTORIES if isinstance(getattr(request, each, None), list)), "")
        messages, skipped = getattr(request, field, None), self._skipped
        if not (request and messages):
            return skipped is None
        self._field = field
        if skipped:
            stand_ins = messages[0], *(getattr(request, each) for each in self._skipped_preamble)
            if any(bytes(each) != _STAND_IN for each in stand_ins):
                return False
            messages[:1] = skipped.messages
            for each, value in self._skipped_preamble.items():
                setattr(request, each, value)
        self._remember(request, messages)
        return True

    def _skip(self, index: int, start: int) -> bytes:
        self._skipped, self._start = self._recent.pop(index), start
        line = _replaced(self._line, start, len(self._skipped.text), _STAND_IN + b",")
        for field, value in self._skipped.preamble.items():
            at = line.find(memoryview(value)[:_OPENING])
            if line.startswith(value, at):
                line, self._skipped_preamble[field] = _replaced(line, at, len(value), _STAND_IN), value
        return line

    def _remember(self, request: Body, messages: list[Raw]) -> None:
        """All but the last message, whose marker will have moved on by the next request."""
        line, end, known = self._line, self._start, 0
        if self._skipped:
            end, known = end + len(self._skipped.text), len(self._skipped.messages)
        for index in range(known, len(messages) - 1):
            end += line.startswith(b" ", end)
            if not line.startswith(messages[index], end) or not line.startswith(b",", end + len(messages[index])):
                return
            end += len(messages[index]) + 1
            messages[index] = messages[index].copy()  # or it would keep its whole line in memory
        if end - self._start >= WORTH_SKIPPING:
            values = ((field, getattr(request, field)) for field in _PREAMBLE)
            preamble = {field: value.copy() for field, value in values if len(value) > _OPENING}
            self._recent.insert(0, _History(self._start, memoryview(line)[self._start : end], messages[:-1], preamble))
            del self._recent[_CONVERSATIONS:]


def _replaced(line: bytes, start: int, length: int, stand_in: bytes) -> bytes:
    whole = memoryview(line)
    return b"".join((whole[:start], stand_in, whole[start + length :]))
