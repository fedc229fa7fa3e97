"""What a check lets pass."""

from dataclasses import dataclass

from cachetui.analysis.verdict.outcome import Reason
from cachetui.errors import UsageError


@dataclass(frozen=True)
class Policy:
    allow: tuple[str, ...] = ()
    max_breaks: int | None = None
    max_lost_tokens: int | None = None
    max_lost_usd: float | None = None
    min_hit_rate: float | None = None

    def __post_init__(self) -> None:
        if self.min_hit_rate is not None and not 0 <= self.min_hit_rate <= 1:
            raise UsageError("the least hit rate must be from 0 to 1, such as 0.8")

    @property
    def has_a_budget(self) -> bool:
        return (self.max_breaks, self.max_lost_tokens, self.max_lost_usd) != (None, None, None)

    def allows(self, reason: Reason) -> bool:
        """By its cause, its pattern, or a path that leads to it."""
        return any(
            name in (reason.cause.name, reason.pattern) or f"{reason.path}.".startswith((f"{name}.", f"{name}["))
            for name in self.allow
        )
