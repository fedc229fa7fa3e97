"""What judging a turn comes to."""

from typing import TYPE_CHECKING, Literal

from msgspec import Struct

if TYPE_CHECKING:
    from cachetui.analysis.verdict.causes.cause import Cause

Confidence = Literal["proven", "likely", "unknown"]


class Reason(Struct, frozen=True, gc=False):
    """A cause, as it holds for one turn."""

    cause: "type[Cause]"
    confidence: Confidence = "proven"
    path: str | None = None
    byte: int | None = None
    pattern: str | None = None
    sign: str = ""  # what gave it away, for a cause that has several signs
    by_server: bool = False  # the provider did it, not the client
    by_client: bool = False  # it goes with the calling code, though the log does not show how
    foreseen: bool = True  # the cache's rules predicted the miss; otherwise this accounts only for the shortfall

    @property
    def avoidable(self) -> bool:
        return self.by_client or (self.cause.avoidable and not self.by_server)

    @property
    def label(self) -> str:
        return self.cause.label(self)


class Verdict(Struct, frozen=True, gc=False):
    """The place of each token that was sent before and paid for again. All others that were paid for are new."""

    lost: int = 0
    reasons: tuple[Reason, ...] = ()  # the first is the cause
    excused: tuple[tuple[str, int], ...] = ()
    estimated: bool = False
    dormant: tuple[Reason, ...] = ()  # faults that cost nothing only because the earlier copy had lapsed

    @property
    def reason(self) -> Reason | None:
        return self.reasons[0] if self.reasons else None

    @property
    def faults(self) -> list[Reason]:
        """The cause, and each other that is certain and that the client could have avoided."""
        first, others = self.reasons[:1], self.reasons[1:]
        return [*first, *(other for other in others if other.avoidable and other.confidence == "proven")]


ALL_NEW = Verdict()
