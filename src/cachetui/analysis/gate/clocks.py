"""Clocks in a cached prefix that have not moved yet: a test makes all its calls within a second."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from cachetui.analysis.diff.present import DAY, Stamp, present_in
from cachetui.analysis.diff.texts import Texts
from cachetui.analysis.gate.evidence import is_too_short
from cachetui.analysis.prompt import Prompt
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes import LAYER_CHANGED
from cachetui.analysis.verdict.outcome import Reason
from cachetui.errors import UnreadableError
from cachetui.ingest.exchange import Json
from cachetui.providers.blocks import Block, Kind
from cachetui.providers.call import MESSAGES, SYSTEM

SEARCHED = 100  # prompts. Code puts a clock there, so a few of each kind show it


class Clock(NamedTuple):
    turn: Turn
    reason: Reason  # of the break that it will be
    words: str
    is_a_time: bool


class Search(NamedTuple):
    clocks: list[Clock]  # one for each path
    is_of_a_sample: bool


def find_clocks(findings: Findings) -> Search:
    turns, found, seen = _distinct(findings), dict[str | None, Clock](), set[int]()
    for turn in turns[:SEARCHED]:
        with suppress(UnreadableError):  # the log has changed, which leaves no text to warn about
            for clock in _clocks_in(turn, findings, seen):
                found.setdefault(clock.reason.path, clock)
    return Search(list(found.values()), len(turns) > SEARCHED)


def _distinct(findings: Findings) -> list[Turn]:
    """Those with a preamble or an opening of their own. Every kind of request comes ahead of more of the same."""
    firsts: dict[tuple[int, bool], Turn] = {}
    others: dict[tuple[int, object], Turn] = {}
    for turn in findings.billed:
        # The user of a coding agent cannot move its date.
        if turn.prompt and not turn.call.client and not is_too_short(turn):
            firsts.setdefault((turn.kind, turn.baseline is None), turn)
            others.setdefault((turn.prompt.head.content, turn.continues and turn.conversation), turn)
    return list(dict.fromkeys([*firsts.values(), *others.values()]))


def _clocks_in(turn: Turn, findings: Findings, seen: set[int]) -> Iterator[Clock]:
    assert turn.prompt
    texts, now = Texts(turn, findings.library), _sent_at(turn)
    for layer, block in _cached_opening(turn, turn.prompt, findings):
        if block.digest in seen or block.kind is Kind.IMAGE:
            continue
        seen.add(block.digest)
        is_a_message = layer == MESSAGES and block.is_input
        item = texts.item(layer, block)
        for path, text in _strings(item.value, item.path):
            stamp = present_in(text, now)
            if stamp and not (is_a_message and _is_written_once(stamp, turn, texts, findings)):
                cause = LAYER_CHANGED[SYSTEM if block.kind is Kind.INSTRUCTION else layer]
                reason = Reason(cause, "likely", path, len(text[: stamp.start].encode()), "clock")
                yield Clock(turn, reason, text[stamp.start : stamp.end], stamp.step < DAY)


def _cached_opening(turn: Turn, prompt: Prompt, findings: Findings) -> Iterator[tuple[int, Block]]:
    """Up to the first reply: a time further on is history, such as a tool's result, and stays as it is."""
    cached = prompt.marked_weight(findings.tree) if turn.rules.markers else prompt.weight
    for layer, blocks in enumerate(prompt.layers(findings.tree)):
        for block in blocks:
            end = prompt.head.weights[layer] + block.weight
            is_the_question = layer == MESSAGES and block.is_input and end > turn.shared
            if block.round or end > cached or is_the_question:
                return
            yield layer, block


def _is_written_once(stamp: Stamp, turn: Turn, texts: Texts, findings: Findings) -> bool:
    """A message that keeps the time at which it was sent is the fix for a clock, and no clock.

    It shows in a conversation that has outlasted the stamp, or whose newest message has a stamp of its own.
    """
    assert turn.prompt
    turns, newest = findings.turns_beside(turn), turn.prompt.last
    if (turns[-1].since(turns[0]) or 0) > stamp.step:
        return True
    strings = _strings(texts.item(MESSAGES, newest).value, "") if newest.round and newest.kind.is_text else ()
    return any(present_in(text, _sent_at(turn)) for _, text in strings)


def _sent_at(turn: Turn) -> float:
    return turn.call.started or time.time()


def _strings(value: Json, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict):
        for key, member in value.items():
            yield from _strings(member, f"{path}.{key}")
    elif isinstance(value, list):
        for index, member in enumerate(value):
            yield from _strings(member, f"{path}[{index}]")
