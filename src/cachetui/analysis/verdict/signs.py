"""What a turn's markers, its new blocks and the end of its read give away."""

from contextlib import suppress

from msgspec.structs import replace

from cachetui.analysis.diff.changes import Changes
from cachetui.analysis.matching.match import Match
from cachetui.analysis.prompt import Prompt, Tree
from cachetui.analysis.thresholds import EXACT_NOISE, FRAMING, GROWTH_ERROR, NOISE
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.crowding import is_crowded_out, lost_all_its_own
from cachetui.analysis.verdict.facts import Marking, Signs
from cachetui.analysis.verdict.histories import Histories, is_a_question
from cachetui.errors import UnreadableError
from cachetui.providers.blocks import Block, Kind
from cachetui.providers.call import MESSAGES
from cachetui.providers.rules import Rules

_TURNS_SEARCHED = 16  # for one that ended where the read did; few rotate over more keys


def marking_of(turn: Turn, baseline: Turn, tree: Tree) -> Marking:
    new, old = turn.prompt, baseline.prompt
    if not (new and old and new.markers and old.markers):
        return Marking(new.marked_weight(tree) if new else 0)
    now, before = ((marker.layer, tree[marker.block].depth) for marker in (new.markers[-1], old.markers[-1]))
    advanced = now > before or new.marked_weight(tree) == new.weight
    return Marking(new.marked_weight(tree), old.marked_weight(tree), advanced, _ignores_its_marker(baseline, old, tree))


def _ignores_its_marker(turn: Turn, prompt: Prompt, tree: Tree) -> bool:
    """Whether marked text, enough to be cached, was billed as uncached."""
    bill, marked = turn.bill, prompt.marked_weight(tree)
    if turn.rules.marks_the_end or bill.looped or not turn.read_is_known:
        return False
    to_the_marker = (1 - GROWTH_ERROR) * bill.prompt * marked / prompt.weight
    if not bill.read + bill.write:
        return to_the_marker >= turn.rules.minimum
    if marked == prompt.weight:
        return bill.uncached >= EXACT_NOISE
    # Files and images behind the marker may be of any size.
    behind = tree.chain(
        prompt.last, tree[prompt.markers[-1].block].depth if prompt.markers[-1].layer == MESSAGES else 0
    )
    return to_the_marker - bill.read - bill.write >= NOISE and all(block.kind.is_text for block in behind)


def signs_of(turn: Turn, match: Match, tree: Tree, changes: Changes, histories: Histories) -> Signs:
    baseline, prompt, old = match.turn, turn.prompt, match.turn.prompt
    signs = Signs(match.continues and _rotates(turn, baseline))
    if turn.reuse:
        crowded_out, read = is_crowded_out(turn), turn.bill.read
        # A read of nothing may as well follow a restart, unless there has never been any other.
        is_stuck = not crowded_out and (read > 0 or not turn.reuse.has_read)
        signs = replace(signs, crowded_out=crowded_out, stuck_at=read if is_stuck else None)
    if not (prompt and old and match.continues):
        return signs
    kept = match.overlap.forks[MESSAGES] if match.overlap else None
    last = (kept.come[: len(kept.gone)] or [kept.same])[-1] if kept else old.last  # as far as the baseline went
    question, thinking, has_an_image = histories.ending_on(last)
    added = tree.chain(prompt.last, old.last.depth)
    on_the_question = question is not None and _lands_on(question, turn, baseline, old)
    return replace(
        signs,
        lands_on_the_last_question=on_the_question and not lost_all_its_own(turn),
        adds_a_question=any(map(is_a_question, added)),
        adds_instructions=any(block.kind is Kind.INSTRUCTION for block in added),
        adds_the_first_image=any(block.kind is Kind.IMAGE for block in added) and not has_an_image,
        open_thinking=_path_of(thinking, turn, changes) if thinking and not turn.rules.keeps_thinking else None,
    )


def _rotates(turn: Turn, baseline: Turn) -> bool:
    """A hosted cache with no markers often falls back to an older prefix, so there the distance must stay the same."""
    if turn.reuse and turn.reuse.at_the_last_edge:
        return False  # the cache is full, wherever in the prompt that falls
    distance = _distance_to_the_read(turn)
    if turn.rules.self_hosted or (turn.rules.markers and turn.prompt) or not distance:
        return bool(distance)
    return distance == _distance_to_the_read(baseline)


def _distance_to_the_read(turn: Turn) -> int:
    """How many turns back the one stands that ended where this turn's read did. 0 if none but its baseline did."""
    read, rules, earlier = turn.bill.read, turn.rules, turn.baseline
    if not read or earlier is None or read == earlier.bill.read == (earlier.baseline or earlier).bill.read:
        return 0  # the read is stuck
    for distance in range(2, _TURNS_SEARCHED):
        if not (earlier.continues and earlier.baseline):
            break
        earlier = earlier.baseline
        if _ends_with(earlier, read, rules):
            return distance
    return 0


def _ends_with(earlier: Turn, read: int, rules: Rules) -> bool:
    if not rules.self_hosted:
        return earlier.cached - (0 if rules.markers else rules.step) <= read <= earlier.cached
    ends = earlier.bill.prompt, earlier.bill.prompt + earlier.bill.output  # such a server reads on into its reply
    return any(rules.cacheable(end - FRAMING) <= read <= end + FRAMING for end in ends)


def _lands_on(block: Block, turn: Turn, baseline: Turn, old: Prompt) -> bool:
    """Whether the read ended at either end of a block of the baseline's, or in it."""
    unread = baseline.bill.prompt - turn.bill.read
    per_byte, behind = baseline.bill.prompt / old.weight, old.last.weight - block.weight
    least, most = (1 - GROWTH_ERROR) * behind * per_byte, (1 + GROWTH_ERROR) * (behind + block.size) * per_byte
    return bool(turn.bill.read) and least <= unread <= most + turn.rules.step + FRAMING


def _path_of(block: Block, turn: Turn, changes: Changes) -> str:
    with suppress(UnreadableError):
        return changes.texts(turn).item(MESSAGES, block).path
    return "messages"
