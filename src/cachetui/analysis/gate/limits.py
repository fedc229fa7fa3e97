"""Holds a reviewed run against its policy."""

from collections.abc import Iterator
from typing import NamedTuple

from cachetui.analysis.gate import evidence
from cachetui.analysis.gate.review import Review
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.pooling import summed
from cachetui.analysis.verdict import refusals


class Loss(NamedTuple):
    breaks: int
    tokens: int
    usd: float
    is_priced: bool  # all of it


class HitRate(NamedTuple):
    share: float | None
    is_estimate: bool = False


def loss_of(review: Review) -> Loss:
    turns = [turn for fault in review.faults for turn in fault.leading]
    prices = [turn.lost_usd for turn in turns]
    return Loss(len(turns), sum(turn.verdict.lost for turn in turns), sum(filter(None, prices)), None not in prices)


def hit_rate_of(findings: Findings) -> HitRate:
    """As billed. Where no bill tells, as the replay has it."""
    if findings.totals.hit_rate is not None:
        return HitRate(findings.totals.hit_rate)
    bill = summed(turn.bill for turn in findings.billed)
    return HitRate(bill.read / bill.prompt, is_estimate=True) if bill.prompt else HitRate(None)


def failed_on(review: Review) -> Iterator[str]:
    policy, loss = review.policy, loss_of(review)
    if review.lack:
        yield evidence.NAME
    if review.refused:
        yield refusals.NAME
    if loss.breaks and not policy.has_a_budget:
        yield "breaks"
    if policy.max_breaks is not None and loss.breaks > policy.max_breaks:
        yield "max_breaks"
    if policy.max_lost_tokens is not None and loss.tokens > policy.max_lost_tokens:
        yield "max_lost_tokens"
    if policy.max_lost_usd is not None and not (loss.is_priced and loss.usd <= policy.max_lost_usd):
        yield "max_lost_usd"
    if policy.min_hit_rate is not None and (hit_rate_of(review.findings).share or 0) < policy.min_hit_rate:
        yield "min_hit_rate"
