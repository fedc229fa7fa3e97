"""What a cause consists of. To add one, write a subclass in a module of this package."""

from collections.abc import Iterable
from typing import ClassVar

from cachetui.analysis.diff.blocks import Difference
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.facts import Facts
from cachetui.analysis.verdict.outcome import Reason


class Cause:
    name: ClassVar[str]
    rank: ClassVar[int]  # if several hold, the lowest is the cause
    avoidable: ClassVar[bool] = True  # by the client, so that it fails `check`
    has_a_price: ClassVar[bool] = False  # its fix only turns lost tokens into reads, so advice can price it
    visible: ClassVar[bool] = False  # a difference between the two requests, which makes even a small loss certain

    @classmethod
    def has_a_rule(cls, name: str) -> bool:
        return any(name in vars(base) for base in cls.__mro__ if base is not Cause)

    @classmethod
    def rank_for(cls, facts: Facts) -> int:
        return cls.rank

    @classmethod
    def foresee(cls, facts: Facts) -> Iterable[Reason]:
        """Where the cache's rules predict a miss."""
        return ()

    @classmethod
    def suspect(cls, facts: Facts) -> Iterable[Reason]:
        """Asked only where the bill falls short of what those rules promised."""
        return ()

    @classmethod
    def label(cls, reason: Reason) -> str:
        return cls.name.replace("_", " ")

    @classmethod
    def sentence(cls, turn: Turn, reason: Reason) -> str:
        """What happened. It never quotes a prompt."""
        raise NotImplementedError

    @classmethod
    def fix(cls, turn: Turn, reason: Reason, difference: Difference | None) -> str:
        raise NotImplementedError

    @classmethod
    def fix_places_a_marker(cls, turn: Turn, reason: Reason, difference: Difference | None) -> bool:
        """At the end of the text that such requests share."""
        return False
