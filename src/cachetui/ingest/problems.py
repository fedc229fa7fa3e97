"""What went wrong in one file, in bounded memory."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from cachetui.errors import LeftOut, Problem

MOST_ALIKE = 1000  # lines listed for one cause; a program's own output can fill a log
_LEFT_OUT = frozenset(LeftOut)


class Problems:
    def __init__(self) -> None:
        self.left_out = Counter[str]()
        self._lines: dict[str, dict[int, None]] = defaultdict(dict)  # by their cause
        self._unlisted = Counter[str]()

    def __bool__(self) -> bool:
        return bool(self._lines or self.left_out)

    def __contains__(self, why: str) -> bool:
        return why in self._lines

    def read_again(self) -> None:
        """What was said of the file as a whole holds only until then."""
        self._lines = defaultdict(dict, {why: lines for why, lines in self._lines.items() if 0 not in lines})

    def add(self, found: Iterable[tuple[int, str]], lines_before: int = 0) -> None:
        """Line 0 stands for the file as a whole."""
        for line, why in dict.fromkeys(found):
            if why in _LEFT_OUT:
                self.left_out[why] += 1
            elif len(lines := self._lines[why]) < MOST_ALIKE:
                lines[line and line + lines_before] = None
            else:
                self._unlisted[why] += 1

    def listed(self, name: str) -> Iterator[Problem]:
        for line, why in sorted((line, why) for why, lines in self._lines.items() for line in lines):
            yield Problem(name, line or None, why)
        for why, count in self._unlisted.items():
            yield Problem(name, None, f"has {count:,} more lines like that: {why}")
