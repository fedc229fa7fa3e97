"""What `cachetui.check` returns and `check --json` writes. Fields may be added; none is renamed or removed."""

from cachetui.report.results import Address, Refusal, Result


class Break(Address, frozen=True):
    cause: str
    pattern: str | None
    path: str | None
    byte: int | None
    lost_tokens: int
    lost_usd: float | None


class Fault(Result, frozen=True):
    """A recurring break, under its one fix."""

    cause: str
    pattern: str | None
    path: str | None
    status: str | None  # against the baseline: "new", "worse" or "known"
    turns: int
    also_in_turns: int
    lost_tokens: int
    lost_usd: float | None
    fix: str
    places: tuple[Address, ...]


class Clock(Address, frozen=True):
    """The present, in a cached prefix."""

    path: str | None
    byte: int | None
    text: str
    is_a_time: bool


class CheckResult(Result, frozen=True):
    """True if the check passed. As a string, it is what `cachetui check` prints."""

    version: int
    ok: bool
    failed_on: tuple[str, ...]
    turns: int
    judged_turns: int
    hit_rate: float | None
    hit_rate_is_estimate: bool
    faults: tuple[Fault, ...]
    breaks: list[Break]
    trims: tuple[Address, ...]
    refusals: tuple[Refusal, ...]
    clocks: tuple[Clock, ...]
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    text: str

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self.text
