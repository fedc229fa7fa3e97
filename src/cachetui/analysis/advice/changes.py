"""What can be changed about a stream of requests. Each is a rule that code can follow."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto

from cachetui.analysis.summary.groups import Key

PING_EVERY = 270  # seconds


class Way(Enum):
    """Of mending a fault, which decides what else the prompts then hold."""

    AS_IT_IS = auto()  # nothing is added: the same text in a steady order, or a steady setting
    BEHIND = auto()  # what varies goes behind the last marker, where every turn pays for it in full
    KEPT = auto()  # what was dropped or replaced stays, and is read on every later turn
    IN_STEPS = auto()  # it stays for some turns, and then goes all at once


@dataclass(frozen=True)
class Mend:
    fault: Key
    way: Way = Way.AS_IT_IS
    amount: int = field(default=0, compare=False)  # the tokens that go behind, or the turns in a step
    adds_a_marker: bool = False  # at the end of the shared text, where the requests have none


class Markers(Enum):
    NONE = auto()
    STABLE = auto()  # at the end of the text that all such requests share
    NEWEST = auto()  # there, and on the newest block
    PREVIOUS = auto()  # on both, and where the previous request ended


@dataclass(frozen=True)
class Lifetime:
    seconds: int
    pings: int = 0  # keep-alive reads after each request, at most

    @property
    def bridges(self) -> int:
        """The longest pause that an entry outlasts."""
        return self.seconds + self.pings * PING_EVERY


@dataclass(frozen=True)
class Compact:
    at: int  # tokens
    down_to: int = field(compare=False)
    is_observed: bool = field(compare=False)  # `down_to` is what the log's own compactions came down to


@dataclass(frozen=True)
class DropTools:
    """Those that are never called."""


@dataclass(frozen=True)
class CapResults:
    """At `RESULT_CAP` tokens each, as they arrive."""


Change = Mend | Markers | Lifetime | Compact | DropTools | CapResults


@dataclass(frozen=True)
class Policy:
    mends: frozenset[Mend] = frozenset()
    markers: Markers | None = None  # None leaves them as logged, as with the two below
    lifetime: Lifetime | None = None
    compact: Compact | None = None
    drops_tools: bool = False
    caps_results: bool = False

    @classmethod
    def of(cls, changes: Iterable[Change]) -> "Policy":
        changes = list(changes)
        return cls(
            frozenset(change for change in changes if isinstance(change, Mend)),
            next((change for change in changes if isinstance(change, Markers)), None),
            next((change for change in changes if isinstance(change, Lifetime)), None),
            next((change for change in changes if isinstance(change, Compact)), None),
            DropTools() in changes,
            CapResults() in changes,
        )
