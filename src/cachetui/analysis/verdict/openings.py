"""Tells the stable text of a kind of request from what two conversations share by chance."""

from msgspec.structs import replace

from cachetui.analysis.diff.changes import Change
from cachetui.analysis.diff.overlap import Overlap
from cachetui.analysis.diff.patterns import NO_PASSAGE, Passage
from cachetui.analysis.matching.match import Match
from cachetui.analysis.prompt import Prompt
from cachetui.analysis.thresholds import HABIT_SHARE, HABIT_TURNS, MOSTLY
from cachetui.analysis.verdict.facts import Facts, Symptom
from cachetui.providers.call import MESSAGES
from cachetui.providers.samples import LONG

_A_COPY = Symptom("a copy", 1, HABIT_SHARE)


def with_stable_text(facts: Facts, prompt: Prompt, match: Match, change: Change | None) -> Facts:
    """The facts of a turn that opens a conversation.

    A preamble is stable if it is the baseline's, or a version of it of which nothing was read. Other text is stable
    if most such turns are copies of an earlier one, or if most hold this very passage.
    """
    overlap, bill, blocked = match.overlap, facts.turn.bill, facts.forecast.blocked
    if overlap is None:
        return facts
    per_token, same_preamble = prompt.weight / bill.prompt, overlap.layer in (MESSAGES, None)
    unread_preamble = max(prompt.head.weights[MESSAGES], match.prompt.head.weights[MESSAGES]) / per_token - bill.read
    in_preamble = min(unread_preamble, facts.resent - (overlap.score - overlap.of_preamble) / per_token)
    is_a_version = not same_preamble and in_preamble >= MOSTLY * unread_preamble > 0
    stable = max(facts.shortfall, blocked.tokens - bill.read if blocked else 0)
    if same_preamble or (is_a_version and not bill.read):
        stable = max(stable, round(in_preamble))
    passage = Symptom(_longest_passage(facts, overlap, change).mark, HABIT_TURNS, HABIT_SHARE)
    symptoms = (passage, _A_COPY) if is_a_version or facts.resent >= MOSTLY * bill.paid else (passage,)
    # What varies at the end of a message is a new question, and only the marker can be in the wrong place.
    in_the_way = change and (overlap.layer != MESSAGES or change.kept - change.lead >= LONG)
    changes = facts.changes if in_the_way else ()
    return replace(facts, by_chance=max(0, facts.resent - stable), symptoms=symptoms, changes=changes)


def _longest_passage(facts: Facts, overlap: Overlap, change: Change | None) -> Passage:
    """Of the shared text that was not read."""
    turn, passages, weight = facts.turn, [change.longest if change else NO_PASSAGE], 0
    assert turn.prompt
    hit = facts.forecast.hit
    read_to = hit.weight if hit else turn.bill.read * turn.prompt.weight / turn.bill.prompt
    old = {block.digest for blocks in overlap.old for block in blocks}
    for block in (block for blocks in overlap.new for block in blocks):
        weight += block.size
        if block.digest in old and weight - block.size / 2 > read_to:
            passages.append(Passage(block.size, block.digest))
    if change and turn.rules.markers and (changed := overlap.at_divergence()[1]) and changed.samples:
        passages.append(Passage(int(change.lead), changed.samples[0]))
    return max(passages)
