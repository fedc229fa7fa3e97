"""What `cachetui.analyze` returns and `report --json` writes. Fields may be added; none is renamed or removed."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import TypeVar

import msgspec

VERSION = 1

V = TypeVar("V")


def as_json(value: object) -> bytes:
    data = msgspec.json.encode(value, enc_hook=dict)
    # JSON lets C1 controls through, and some terminals obey them.
    for code in range(0x80, 0xA0) if b"\xc2" in data else ():
        data = data.replace(chr(code).encode(), b"\\u%04x" % code)
    return data


class Result(msgspec.Struct, frozen=True, gc=False):
    def to_json(self) -> bytes:
        return as_json(self)


class Fields(Mapping[str, V]):
    """Read-only like a mapping proxy, which could not be copied or pickled."""

    __slots__ = ("_values",)

    def __init__(self, values: dict[str, V]) -> None:
        self._values = values

    def __getitem__(self, name: str) -> V:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __hash__(self) -> int:
        return hash(frozenset(self._values.items()))

    def __repr__(self) -> str:
        return repr(self._values)


class PeakRate(Result, frozen=True):
    with_reads: int | None
    without_reads: int | None


class Totals(Result, frozen=True):
    turns: int
    read: int | None
    write: int | None
    uncached: int | None
    output: int | None
    cost_usd: float | None
    lost_usd: float | None
    lost_tokens: int
    breaks: int
    hit_rate: float | None
    cost_without_caching_usd: float | None
    unpriced_turns: int
    peak_tokens_per_minute: PeakRate
    files_passed_over: int
    records_left_out: int
    copies_merged: int
    new_tokens: int
    excused: Mapping[str, int]
    unjudged_turns: int


class Address(Result, frozen=True):
    file: str
    line: int


class Divergence(Result, frozen=True):
    path: str
    byte: int | None


class Turn(Address, frozen=True):
    id: str | None
    conversation: str
    started_at: datetime | None
    model: str | None
    read: int | None
    write: int | None
    uncached: int | None
    output: int | None
    cost_usd: float | None
    expected_read: int | None
    baseline: Address | None
    cause: str | None
    pattern: str | None
    confidence: str | None
    divergence: Divergence | None
    new_tokens: int
    lost_tokens: int
    excused: Mapping[str, int]
    lost_usd: float | None
    lost_is_estimate: bool
    other_causes: tuple[str, ...]
    usage_doubt: str | None
    provider_diagnosis: str | None
    extra_wait_s: float | None
    tags: Mapping[str, str]
    prefill_s: float | None
    queue_s: float | None


class Failure(Address, frozen=True):
    error: str


class Refusal(Address, frozen=True):
    message: str


class Cause(Result, frozen=True):
    cause: str
    pattern: str | None
    path: str | None
    turns: int
    also_in_turns: int
    lost_tokens: int
    lost_usd: float | None
    fix: str
    first_at: datetime | None
    last_at: datetime | None
    only_in: Mapping[str, str]


class Group(Result, frozen=True):
    key: str | None
    turns: int
    cost_usd: float | None
    lost_usd: float | None
    lost_tokens: int
    breaks: int
    hit_rate: float | None


class Example(Result, frozen=True):
    before: str
    after: str


class Advice(Result, frozen=True):
    kind: str
    kinds: tuple[str, ...]
    saves_usd: float
    text: str
    assumes: str
    examples: tuple[Example, ...]
    needs: tuple[int, ...]


class Plan(Result, frozen=True):
    leaves_usd: float | None
    leaves_usd_a_month: float | None


class Problem(Result, frozen=True):
    file: str
    line: int | None
    message: str


class CurvePoint(Result, frozen=True):
    tokens: int
    hit_rate: float


class Capacity(Result, frozen=True):
    ceiling: float
    curve: tuple[CurvePoint, ...]
    server: str | None
    block_tokens: int
    needed_tokens: int | None
    needed_slots: int
    present_tokens: int | None
    present_is_estimate: bool


class Metrics(Result, frozen=True):
    server: str | None = None
    hit_rate: float | None = None
    cache_tokens: int | None = None
    first_token_s: float | None = None
    queue_s: float | None = None
    note: str | None = None


class Analysis(Result, frozen=True):
    version: int
    totals: Totals
    turns: tuple[Turn, ...]
    failures: tuple[Failure, ...]
    passed_over: tuple[str, ...]
    refusals: tuple[Refusal, ...]
    causes: tuple[Cause, ...]
    advice: tuple[Advice, ...]
    plan: Plan
    problems: tuple[Problem, ...]
    groups: tuple[Group, ...]
    capacity: Capacity | None
    metrics: Metrics | None

    def __repr__(self) -> str:
        """The default would print every turn."""
        return f"<Analysis: turns={len(self.turns)}, causes={len(self.causes)}, advice={len(self.advice)}>"
