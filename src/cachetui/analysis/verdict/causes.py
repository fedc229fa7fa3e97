"""The causes of a miss, and the verdict that names one."""

from enum import StrEnum, auto
from typing import Literal

from msgspec import Struct

Confidence = Literal["proven", "likely", "unknown"]

NOISE = 1024  # tokens
VISIBLE_CHANGE_SHARE = 0.02
AUTOMATIC_NOISE, AUTOMATIC_NOISE_SHARE = 2048, 0.1
GRACE = 60  # seconds past its lifetime in which an entry is still read about half the time


class Cause(StrEnum):
    """If several hold, the first is the cause."""

    COMPACTED = auto()
    MODEL_CHANGED = auto()
    EXPIRED = auto()
    NO_MARKER = auto()
    BELOW_MINIMUM = auto()
    TOOLS_CHANGED = auto()
    SYSTEM_CHANGED = auto()
    MESSAGES_CHANGED = auto()
    SETTINGS_CHANGED = auto()
    REROUTED = auto()
    CONCURRENT = auto()
    MARKER_MISPLACED = auto()
    LOOKBACK_EXCEEDED = auto()
    RESUMED = auto()
    UNEXPLAINED = auto()


LAYER_CHANGED = (Cause.TOOLS_CHANGED, Cause.SYSTEM_CHANGED, Cause.MESSAGES_CHANGED)
MARKER_FAULTS = (Cause.NO_MARKER, Cause.MARKER_MISPLACED, Cause.LOOKBACK_EXCEEDED)
_BEYOND_THE_CLIENT = (Cause.COMPACTED, Cause.EXPIRED, Cause.REROUTED, Cause.RESUMED, Cause.UNEXPLAINED)
_RANK = {cause: rank for rank, cause in enumerate(Cause)}
_DIAGNOSES = {
    **{cause.value: cause for cause in (Cause.MODEL_CHANGED, *LAYER_CHANGED)},
    "input_changed": Cause.MESSAGES_CHANGED,
    "context_compacted": Cause.COMPACTED,
}


class Reason(Struct, gc=False):
    cause: Cause
    confidence: Confidence = "proven"
    path: str | None = None
    byte: int | None = None
    pattern: str | None = None
    by_server: bool = False  # the provider did it, not the client

    @property
    def avoidable(self) -> bool:
        return not self.by_server and self.cause not in _BEYOND_THE_CLIENT


class Verdict(Struct, gc=False):
    reason: Reason
    others: tuple[Reason, ...] = ()
    lost: int = 0
    estimated: bool = False
    lost_usd: float | None = None


def diagnosed(diagnosis: str | None) -> Reason | None:
    """The provider's own word, where it names a cause."""
    if diagnosis in _DIAGNOSES:
        return Reason(_DIAGNOSES[diagnosis])
    if diagnosis and diagnosis.endswith("_changed"):
        return Reason(Cause.SETTINGS_CHANGED, path=diagnosis.removesuffix("_changed"))
    return None


def expiry(idle: float | None, lifetime: int | None, fades_after: int | None, outlives: bool) -> Reason | None:
    if idle is None or idle <= (lifetime or fades_after or idle):
        return None
    return Reason(Cause.EXPIRED, "proven" if lifetime and idle > lifetime + GRACE and not outlives else "likely")


def is_noise(lost: float, prompt: int, *, visible_change: bool, automatic: bool) -> bool:
    if visible_change:
        return lost < min(NOISE, max(1, VISIBLE_CHANGE_SHARE * prompt))
    return lost < (max(AUTOMATIC_NOISE, AUTOMATIC_NOISE_SHARE * prompt) if automatic else NOISE)


def decide(reasons: list[Reason], diagnosis: str | None, lost: float, *, estimated: bool) -> Verdict:
    """Picks the cause. The provider's diagnosis outranks a guess, and confirms one that it agrees with."""
    guesses: list[Reason] = []
    if told := diagnosed(diagnosis):
        agreeing = [reason for reason in reasons if reason.cause is told.cause]
        for reason in agreeing:
            reason.confidence = "proven"
        guesses = [reason for reason in reasons if reason.confidence != "proven"]
        reasons = [reason for reason in reasons if reason.confidence == "proven"] or [told]
    first, *others = sorted(reasons, key=lambda reason: _RANK[reason.cause]) or [Reason(Cause.UNEXPLAINED, "unknown")]
    return Verdict(first, (*others, *guesses), 0 if first.cause is Cause.COMPACTED else round(lost), estimated)
