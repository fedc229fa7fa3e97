"""Finds the earlier turn that a prompt has the most in common with."""

from collections import Counter
from itertools import islice

from cachetui.analysis.diff.overlap import Overlap
from cachetui.analysis.journal import Journal
from cachetui.analysis.matching.conversations import Conversations
from cachetui.analysis.matching.kinds import Kinds
from cachetui.analysis.matching.match import Match
from cachetui.analysis.prompt import Prompt, Tree
from cachetui.analysis.turn import Conversation, Request, Turn
from cachetui.providers.blocks import Block
from cachetui.providers.call import MESSAGES

_RIVALS = 3
_WAITING_KEPT = 64


class Baselines:
    def __init__(self, tree: Tree, conversations: Conversations, kinds: Kinds, journal: Journal) -> None:
        self._tree, self._conversations, self._kinds = tree, conversations, kinds
        # Turns that nothing continues yet, by their last block.
        self._waiting: dict[int, tuple[Turn, ...]] = journal.table()
        # The latest turn to bring a block (by digest and samples), or to end on it (by key).
        self._owners: dict[int, Turn] = journal.table()
        self._latest: dict[int | str | tuple[int, str], Turn] = journal.table()  # by preamble, model, or both

    def find(self, request: Request, prompt: Prompt, previous: Turn | None) -> Match | None:
        return self._appended_to(prompt, request.session) or self._most_shared(request, prompt, previous)

    def remember(self, turn: Turn, prompt: Prompt, match: Match | None) -> None:
        owners, block = self._owners, prompt.last
        if match and match.overlap is None:
            for _ in range(block.depth - match.prompt.last.depth):
                owners[block.digest] = turn
                block = self._tree[block.parent]
        else:
            for blocks in self._brought(prompt, match):
                for block in blocks:
                    owners[block.digest] = turn
                    for sample in block.samples:
                        owners[sample] = turn
        if match and match.continues and match.prompt.last is not prompt.last:
            self._stop_waiting(match)
        owners[prompt.last.key] = turn
        waiting = self._waiting.get(prompt.last.key)
        self._waiting[prompt.last.key] = (*waiting[1 - _WAITING_KEPT :], turn) if waiting else (turn,)
        preamble, model = prompt.head.content, prompt.head.model
        self._latest[preamble] = self._latest[model] = self._latest[preamble, model] = turn

    def _brought(self, prompt: Prompt, match: Match | None) -> list[list[Block]]:
        """The blocks that a prompt is the latest to bring, where it does more than append."""
        fork = match.overlap.forks[MESSAGES] if match and match.overlap and match.continues else None
        messages = fork.come if fork and not fork.gone else self._tree.chain(prompt.last)
        if prompt.head.content in self._latest:
            return [messages]
        return [self._tree.chain(prompt.head.tools), self._tree.chain(prompt.head.system), messages]

    def _stop_waiting(self, match: Match) -> None:
        key = match.prompt.last.key
        waiting = self._waiting.get(key, ())
        if waiting == (match.turn,):
            del self._waiting[key]
        elif match.turn in waiting:
            self._waiting[key] = tuple(turn for turn in waiting if turn is not match.turn)

    def _appended_to(self, prompt: Prompt, session: str) -> Match | None:
        """The usual case, at a cost that no history adds to: one reply and its answer behind a waiting turn."""
        block, head = prompt.last, prompt.head
        while block.depth and block.round >= prompt.last.round - 2:
            if waiting := self._waiting.get(block.key):
                turn = waiting[0] if len(waiting) == 1 else _fittest(waiting, prompt, session)
                earlier, advanced = turn.prompt, block.round < prompt.last.round
                assert earlier
                if earlier.head.content == head.content:
                    return Match(turn, advanced or turn.conversation.session == session, earlier.weight)
                if advanced:
                    overlap = Overlap(earlier, prompt, self._tree)
                    return Match(turn, True, overlap.common, overlap)
            block = self._tree[block.parent]
        return None

    def _most_shared(self, request: Request, prompt: Prompt, previous: Turn | None) -> Match | None:
        layers, session = prompt.layers(self._tree), request.session
        overlaps = {
            turn: Overlap(turn.prompt, prompt, self._tree)
            for turn in self._candidates(prompt, layers, previous)
            if turn and turn.prompt
        }
        if not overlaps:
            return None
        ranked = sorted(overlaps, key=lambda t: (overlaps[t].score, _fit(t, prompt, session)), reverse=True)
        # Two runs of one script under different preambles share much, and yet each continues only its own turns.
        same_head = [turn for turn in ranked if turn.prompt and turn.prompt.head.content == prompt.head.content]
        for turn in dict.fromkeys([*same_head[:1], ranked[0]]):
            if self._conversations.continues(turn, prompt, overlaps[turn], session):
                turn = self._in_the_cache(request, turn, overlaps)
                return Match(turn, True, overlaps[turn].common, overlaps[turn])
        turn = ranked[0] if previous else _copy_at_hand(request, prompt, ranked, overlaps)
        related = previous or overlaps[turn].score
        return Match(turn, previous is not None, overlaps[turn].common, overlaps[turn]) if related else None

    def _in_the_cache(self, request: Request, turn: Turn, overlaps: dict[Turn, Overlap]) -> Turn:
        """A prompt may be more like an old turn than like the last one, which is all that the cache still holds."""
        latest, now = self._conversations.latest(turn.conversation), request.call.started
        if latest not in overlaps or not turn.has_lapsed(now) or latest.has_lapsed(now):
            return turn
        newest = overlaps[latest].old[MESSAGES][-1:]
        follows = any(block.digest == last.digest for last in newest for block in overlaps[latest].new[MESSAGES])
        return latest if follows else turn

    def _candidates(self, prompt: Prompt, layers: list[list[Block]], previous: Turn | None) -> set[Turn | None]:
        preamble, model = prompt.head.content, prompt.head.model
        same_head = self._latest.get(preamble)
        candidates = {previous, same_head or self._latest.get(model), self._latest.get((preamble, model))}
        # A conversation may have many branches. These lie on this prompt's own.
        messages = layers[MESSAGES][::-1]
        candidates.add(next(filter(None, (self._owners.get(block.key) for block in messages)), None))
        candidates.update(
            islice(dict.fromkeys(filter(None, (self._owners.get(block.digest) for block in messages))), _RIVALS)
        )
        for turn in self._largest_owners(layers[MESSAGES:] if same_head else layers):
            candidates |= {turn, self._conversations.latest(turn.conversation)}
        return candidates | {self._kinds.latest(turn.kind, model) for turn in candidates if turn}

    def _largest_owners(self, layers: list[list[Block]]) -> list[Turn]:
        """Of the conversations that brought most of these blocks' text, the latest turn of each to bring any."""
        weights: Counter[Conversation] = Counter()
        newest: dict[Conversation, Turn] = {}
        for block in (block for blocks in layers for block in blocks):
            marks = (block.digest,) if block.digest in self._owners else block.samples
            for owner in filter(None, map(self._owners.get, marks)):
                weights[owner.conversation] += block.size // len(marks)
                if owner.number >= newest.get(owner.conversation, owner).number:
                    newest[owner.conversation] = owner
        return [newest[conversation] for conversation, _ in weights.most_common(_RIVALS)]


def _copy_at_hand(request: Request, prompt: Prompt, ranked: list[Turn], overlaps: dict[Turn, Overlap]) -> Turn:
    """For a turn that opens a conversation: the turn whose copy of its text a cache could best have served.

    The latest of the like turns stands for them all. The likest would count text that two share by chance.
    """
    usable = [
        turn
        for turn in ranked
        if turn.prompt and turn.prompt.head.model == prompt.head.model and overlaps[turn].score
        if not turn.has_lapsed(request.call.started)
    ]
    if not usable or 2 * overlaps[usable[0]].score < overlaps[ranked[0]].score:
        return ranked[0]
    best = overlaps[usable[0]]
    halfway = (best.common + best.score) / 2
    like = (turn for turn in usable if overlaps[turn].common >= best.common and overlaps[turn].score >= halfway)
    return max(like, key=lambda turn: turn.number)


def _fittest(turns: tuple[Turn, ...], prompt: Prompt, session: str) -> Turn:
    """Of a request that is sent over and over, the latest copy needs no search."""
    return turns[-1] if all(_fit(turns[-1], prompt, session)) else max(turns, key=lambda t: _fit(t, prompt, session))


def _fit(turn: Turn, prompt: Prompt, session: str) -> tuple[bool, bool, bool, int]:
    assert turn.prompt
    head = turn.prompt.head
    return head.content == prompt.head.content, turn.conversation.session == session, head is prompt.head, turn.number
