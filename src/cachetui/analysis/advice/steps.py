"""Turns boiled down to what a change can act on, in streams that one piece of code is likely to have sent."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from statistics import median_low
from typing import NamedTuple

from msgspec import Struct

from cachetui.analysis.profile.shares import Share
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.groups import Key, key_of
from cachetui.analysis.turn import Conversation, Turn
from cachetui.analysis.verdict.causes import MARKER_FAULTS, Expired, LookbackExceeded, MarkerIgnored
from cachetui.analysis.verdict.causes.changes import MessagesChanged
from cachetui.analysis.verdict.excuses import LAPSED, UNMARKED
from cachetui.analysis.verdict.outcome import Reason
from cachetui.providers.call import MESSAGES, SHORT
from cachetui.providers.rates import Rates

NO_FAULTS: frozenset[Key] = frozenset()


class Step(Struct, gc=False):
    turn: Turn
    rates: Rates
    size: int
    gap: float  # seconds since its baseline was sent
    reusable: int  # the tokens that it would read, were nothing in the way
    only_appends: bool = False  # it read all that it could, after no pause
    faults: frozenset[Key] = NO_FAULTS  # in the way, and mendable
    is_stuck: bool = False  # something is in the way that no change here acts on
    is_far_behind: bool = False  # its baseline's entry, for the lookback
    dropped: int = 0  # tokens of its baseline that it no longer has
    added: int = 0  # tokens that its tools and system prompt have gained
    preamble: int = 0  # tokens of its tools and system prompt, if it has a fault there and one in its history
    stable: int = 0  # the tokens at its front that other conversations have too
    set_apart_by: frozenset[Key] = NO_FAULTS  # the faults that keep its conversation from sharing them
    stable_gap: float = inf  # seconds since any of them was last sent
    next_gap: float = inf  # seconds until its conversation goes on
    idle: int = 0  # tokens of tools that are never called
    excess: int = 0  # tokens by which its new results pass the cap
    carried: int = 0  # likewise, for the results in its history


class Sender(NamedTuple):
    client: str
    is_side: bool  # a client's subagents have settings of their own
    markers: bool
    marks_the_end: bool


class Example(NamedTuple):
    turn: Turn
    reason: Reason


@dataclass(eq=False)
class Stream:
    sender: Sender
    conversations: list[list[Step]] = field(default_factory=list)
    examples: dict[Key, Example] = field(default_factory=dict)  # of each fault: the turn that lost most
    stable: int = 0  # the usual size of the text that its conversations share
    idle_tools: list[Share] = field(default_factory=list)
    large_results: list[Share] = field(default_factory=list)

    @property
    def first(self) -> Turn:
        return self.conversations[0][0].turn

    @cached_property
    def steps(self) -> list[Step]:
        return [step for steps in self.conversations for step in steps]

    @cached_property
    def faulty(self) -> list[Step]:
        return [step for step in self.steps if step.faults]

    @property
    def marks_its_preamble(self) -> bool:
        prompt = self.first.prompt
        return bool(prompt and any(marker.layer != MESSAGES for marker in prompt.markers))


def streams_of(findings: Findings) -> list[Stream]:
    """Of the turns that have a price. A stream has one cache."""
    steps = _steps(findings)
    sizes = Counter((step.turn.call.scope, step.turn.kind) for step in steps)
    streams: dict[tuple[Sender, int, int], Stream] = {}
    conversations: dict[Conversation, list[Step]] = defaultdict(list)
    for step in steps:
        conversations[step.turn.conversation].append(step)
    for conversation, its_steps in conversations.items():
        turn = its_steps[0].turn
        client, rules = turn.call.client, turn.rules
        sender = Sender(client, bool(client) and conversation.is_side, rules.markers, rules.marks_the_end)
        is_of_a_kind = not client and sizes[turn.call.scope, turn.kind] > 1  # all others are taken together
        key = sender, turn.call.scope, turn.kind if is_of_a_kind else 0
        stream = streams.get(key) or streams.setdefault(key, Stream(sender))
        stream.conversations.append(its_steps)
    for stream in streams.values():
        _sum_up(stream)
    return list(streams.values())


def _steps(findings: Findings) -> list[Step]:
    steps: dict[int, Step] = {}
    last_sent: dict[tuple[int, int, str], float] = {}
    for turn in findings.billed:
        if turn.rates is None or turn.bill.summed:
            continue
        baseline, now = turn.baseline, turn.call.started
        gap = (turn.since(baseline) or 0) if baseline else inf
        step = steps[turn.id] = Step(turn, turn.rates, turn.bill.prompt, gap, turn.bill.read)
        if turn.verdict.lost or turn.verdict.excused:
            _note_verdict(step)
        step.only_appends = turn.continues and gap <= SHORT and not (turn.verdict.reasons or turn.idle_entries)
        if earlier := steps.get(baseline.id) if baseline and turn.continues else None:
            earlier.next_gap = min(earlier.next_gap, gap)
        if turn.prompt:
            kind = turn.call.scope, turn.kind, turn.prompt.head.model
            step.stable_gap = (now or 0) - last_sent.get(kind, -inf)
            step.stable = earlier.stable if earlier else 0 if turn.continues else step.reusable
            step.set_apart_by = earlier.set_apart_by if earlier else NO_FAULTS if turn.continues else step.faults
            last_sent[kind] = now or 0
    return list(steps.values())


def _note_verdict(step: Step) -> None:
    turn, baseline, verdict = step.turn, step.turn.baseline, step.turn.verdict
    excused = dict(verdict.excused)
    step.reusable += verdict.lost + excused.get(LAPSED, 0) + excused.get(UNMARKED, 0)
    if not (verdict.reasons or verdict.dormant):
        return
    reasons = [reason for reason in verdict.reasons or verdict.dormant if reason.cause is not Expired]
    if not reasons:
        return
    step.faults = frozenset(key_of(reason) for reason in reasons if _is_mendable(reason))
    step.is_stuck = any(not _is_mendable(reason) and reason.cause not in MARKER_FAULTS for reason in reasons)
    step.is_far_behind = any(reason.cause is LookbackExceeded for reason in reasons)
    if turn.continues and turn.prompt and baseline and baseline.prompt and any(reason.pattern for reason in reasons):
        step.dropped = max(0, baseline.bill.prompt - step.reusable - excused.get("rounding", 0))
        grown = turn.prompt.head.weights[MESSAGES] - baseline.prompt.head.weights[MESSAGES]
        step.added = max(0, grown * turn.bill.prompt // turn.prompt.weight)
        if {cause == MessagesChanged.name for cause, _, _ in step.faults} == {True, False} and not step.is_stuck:
            step.preamble = min(step.reusable, turn.prompt.head.weights[MESSAGES] * step.size // turn.prompt.weight)


def _is_mendable(reason: Reason) -> bool:
    """A guess gets no price."""
    is_certain = reason.confidence == "proven" or reason.foreseen
    return reason.cause.has_a_price and is_certain and not reason.by_server


def _sum_up(stream: Stream) -> None:
    shared = [steps[0].stable for steps in stream.conversations if steps[0].stable]
    stream.stable = median_low(shared) if shared else 0
    faulty = (step.turn for step in stream.faulty)
    for turn in sorted(faulty, key=lambda turn: turn.verdict.lost):
        for reason in turn.verdict.reasons or turn.verdict.dormant:
            if _is_mendable(reason):
                stream.examples[key_of(reason)] = Example(turn, reason)


def read_with(step: Step, lifetime: int) -> int:
    """What it would have read of the entries that there were, had they lived that long."""
    turn = step.turn
    if step.gap <= SHORT and not turn.idle_entries:
        return turn.bill.read
    kept = next((entry.tokens for entry in turn.idle_entries if entry.idle <= lifetime), None)
    if lifetime > SHORT:
        return max(turn.bill.read, kept or 0)
    if kept is None and turn.prompt and not turn.idle_entries and turn.hit:
        return turn.bill.read  # other turns had kept it warm
    return min(turn.bill.read, kept or 0)


def marks_its_history(turn: Turn) -> bool:
    """It is taken to, unless its markers show otherwise."""
    markers = turn.prompt.markers if turn.prompt and not turn.rules.marks_the_end else ()
    return not markers or any(marker.layer == MESSAGES for marker in markers)


def ignores_markers(stream: Stream) -> bool:
    return any(example.reason.cause is MarkerIgnored for example in stream.examples.values())
