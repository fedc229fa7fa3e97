"""Finds the earlier turn that a prompt has the most in common with."""

from collections import Counter
from itertools import islice
from typing import NamedTuple

from cachetui.analysis.diff.overlap import Overlap
from cachetui.analysis.prompt import Prompt, Tree
from cachetui.analysis.turn import Conversation, Turn
from cachetui.providers.blocks import Block
from cachetui.providers.call import MESSAGES

MOSTLY = 0.8  # of a prompt: enough to call two prompts versions of each other
_RIVALS = 3
_WAITING_KEPT = 64
_MORE_THAN_CHANCE = 200  # bytes; unrelated conversations share the odd "ok"


class Match(NamedTuple):
    turn: Turn
    prompt: Prompt
    continues: bool
    overlap: Overlap | None = None  # None where the prompt only appends to it

    def is_echoed_by(self, prompt: Prompt) -> bool:
        """The prompt repeats this turn's reply, so it was sent after that reply had begun."""
        return self.continues and prompt.last.round > self.prompt.last.round


class Baselines:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._waiting: dict[int, list[Turn]] = {}  # turns that nothing continues yet, by their last block
        # The latest turn to bring a block (by digest and ends), or to end on it (by key).
        self._owners: dict[int, Turn] = {}
        self._latest: dict[int | str, Turn] = {}  # by head, and by model

    def find(self, prompt: Prompt, session: str, previous: Turn | None) -> Match | None:
        return self._appended_to(prompt, session) or self._most_shared(prompt, session, previous)

    def remember(self, turn: Turn, prompt: Prompt, match: Match | None) -> None:
        owners, block = self._owners, prompt.last
        if match and match.overlap is None:
            for _ in range(block.depth - match.prompt.last.depth):
                owners[block.digest] = turn
                block = self._tree[block.parent]
        else:
            for blocks in match.overlap.new if match and match.overlap else prompt.layers(self._tree):
                for block in blocks:
                    owners[block.digest] = turn
                    for end in block.samples:
                        owners[end] = turn
        if match and match.continues and match.prompt.last is not prompt.last:
            self._stop_waiting(match)
        owners[prompt.last.key] = turn
        waiting = self._waiting.setdefault(prompt.last.key, [])
        waiting.append(turn)
        del waiting[:-_WAITING_KEPT]
        self._latest[prompt.head.content] = self._latest[prompt.head.model] = turn

    def _stop_waiting(self, match: Match) -> None:
        waiting = self._waiting.get(match.prompt.last.key, [])
        if match.turn in waiting:
            waiting.remove(match.turn)
            if not waiting:
                del self._waiting[match.prompt.last.key]

    def _appended_to(self, prompt: Prompt, session: str) -> Match | None:
        """The usual case, at a cost that no history adds to: one reply and its answer behind a waiting turn."""
        block, head = prompt.last, prompt.head
        while block.depth and block.round >= prompt.last.round - 2:
            if waiting := self._waiting.get(block.key):
                turn = waiting[0] if len(waiting) == 1 else max(waiting, key=lambda t: _fit(t, prompt, session))
                earlier, advanced = turn.prompt, block.round < prompt.last.round
                assert earlier
                if earlier.head.content == head.content:
                    return Match(turn, earlier, advanced or turn.conversation.session == session)
                if advanced:
                    return Match(turn, earlier, True, Overlap(earlier, prompt, self._tree))
            block = self._tree[block.parent]
        return None

    def _most_shared(self, prompt: Prompt, session: str, previous: Turn | None) -> Match | None:
        layers = prompt.layers(self._tree)
        overlaps = {
            turn: Overlap(turn.prompt, prompt, self._tree, layers)
            for turn in self._candidates(prompt, layers, previous)
            if turn and turn.prompt
        }
        if not overlaps:
            return None
        ranked = sorted(overlaps, key=lambda t: (overlaps[t].score, _fit(t, prompt, session)), reverse=True)
        # Two runs of one script under different preambles share much, and yet each continues only its own turns.
        same_head = [turn for turn in ranked if turn.prompt and turn.prompt.head.content == prompt.head.content]
        for turn in dict.fromkeys([*same_head[:1], ranked[0]]):
            assert turn.prompt
            if _continues(turn, turn.prompt, prompt, overlaps[turn], session):
                return Match(turn, turn.prompt, True, overlaps[turn])
        turn, overlap = ranked[0], overlaps[ranked[0]]
        assert turn.prompt
        related = overlap.score or previous or could_be_an_edit(overlap)
        return Match(turn, turn.prompt, previous is not None, overlap) if related else None

    def _candidates(self, prompt: Prompt, layers: list[list[Block]], previous: Turn | None) -> set[Turn | None]:
        same_head = self._latest.get(prompt.head.content)
        candidates = {previous, same_head or self._latest.get(prompt.head.model)}
        # A conversation may have many branches. These lie on this prompt's own.
        messages = layers[MESSAGES][::-1]
        candidates.add(next(filter(None, (self._owners.get(block.key) for block in messages)), None))
        candidates.update(
            islice(dict.fromkeys(filter(None, (self._owners.get(block.digest) for block in messages))), _RIVALS)
        )
        weights: Counter[Conversation] = Counter()
        newest: dict[Conversation, Turn] = {}
        for blocks in layers[MESSAGES:] if same_head else layers:
            for block in blocks:
                owner = self._owners.get(block.digest) or next(filter(None, map(self._owners.get, block.samples)), None)
                if owner:
                    weights[owner.conversation] += block.size
                    if owner.number >= newest.get(owner.conversation, owner).number:
                        newest[owner.conversation] = owner
        for conversation, _ in weights.most_common(_RIVALS):
            candidates |= {newest[conversation], conversation.turns[-1]}
        return candidates


def could_be_an_edit(overlap: Overlap) -> bool:
    """Hashes cannot rule out that the two blocks at the divergence are nearly the same."""
    old, new = overlap.at_divergence()
    return bool(
        old and new and old.samples and old.kind is new.kind and MOSTLY < old.size / (new.size or 1) < 1 / MOSTLY
    )


def _fit(turn: Turn, prompt: Prompt, session: str) -> tuple[bool, bool, bool, int]:
    assert turn.prompt
    head = turn.prompt.head
    return head.content == prompt.head.content, turn.conversation.session == session, head is prompt.head, turn.number


def _continues(turn: Turn, old: Prompt, new: Prompt, overlap: Overlap, session: str) -> bool:
    """Whether the prompts share history, and not just a preamble or worked examples."""
    first = turn.conversation.turns[0].prompt or old
    if old.last is new.last:
        return turn.conversation.session == session and overlap.score >= MOSTLY * old.weight
    if not new.last.round:
        return False
    messages = overlap.new[MESSAGES]
    if first.last.depth and first.last.round < new.last.round and first.last in messages[first.last.depth - 1 :][:1]:
        return True
    answered = {block.digest for block in messages if block.round < new.last.round}
    history = [block for block in overlap.old[MESSAGES] if block.round > first.last.round or block is old.last]
    if sum(block.size for block in history if block.digest in answered) >= min(_MORE_THAN_CHANCE, old.last.weight / 4):
        return True
    one_step_on = turn is turn.conversation.turns[-1] and new.last.round == old.last.round + 2
    return one_step_on and overlap.score - overlap.common >= MOSTLY * (old.weight - overlap.common)
