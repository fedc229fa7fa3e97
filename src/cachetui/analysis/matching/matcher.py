"""Relates each call to the turns before it."""

from cachetui.analysis.diff.changes import Changes
from cachetui.analysis.diff.overlap import Overlap
from cachetui.analysis.journal import Journal
from cachetui.analysis.matching.baseline import Baselines
from cachetui.analysis.matching.compaction import Compactions
from cachetui.analysis.matching.conversations import Conversations
from cachetui.analysis.matching.kinds import Kinds
from cachetui.analysis.matching.match import Match
from cachetui.analysis.matching.prompts import Prompts
from cachetui.analysis.matching.threads import Threads
from cachetui.analysis.prompt import Tree
from cachetui.analysis.turn import Request, Turn
from cachetui.providers.call import Call, is_from_transcript
from cachetui.providers.rules import Rules


class Matcher:
    def __init__(self, tree: Tree, changes: Changes, conversations: Conversations, journal: Journal) -> None:
        """Matchers that share their `conversations` give out no name twice."""
        self._tree = tree
        self._prompts = Prompts(tree, journal)
        self._conversations = conversations
        self._kinds = Kinds(journal)
        self._baselines = Baselines(tree, self._conversations, self._kinds, journal)
        self._compactions = Compactions(tree, changes, journal)
        self._threads = Threads(journal)
        self._by_key: dict[str, Turn] = journal.table()
        self.conversation_of, self.kind_of = self._conversations.of, self._kinds.of

    def match(self, call: Call, rules: Rules) -> tuple[Request, Match | None]:
        request = self._prompts.request(call, rules) if call.outline else Request(call, rules, None, None)
        prompt, lineage = request.prompt, call.lineage
        previous = self._by_key.get(lineage.previous) if lineage and lineage.previous else None
        previous = previous or (None if prompt else request.parent)  # a thread that began before the log did
        if call.span and not prompt:
            previous = previous or self._threads.previous(call)
        if previous and lineage and "compaction" in lineage.events:
            overlap = Overlap(previous.prompt, prompt, self._tree) if previous.prompt and prompt else None
            return request, Match(previous, True, overlap.common if overlap else 0, overlap, "proven")
        if previous and call.usage and not (prompt and previous.prompt):
            return request, Match(previous, True)
        match = self._baselines.find(request, prompt, previous) if prompt else None
        in_a_transcript = is_from_transcript(call)  # which would have told of a compaction
        may_be_compacted = match and (match.overlap or self._tree.has_a_compaction) and not in_a_transcript
        if prompt and match and may_be_compacted and (found := self._compactions.find(request, prompt, match)):
            before, confidence = found
            assert before.prompt
            overlap = Overlap(before.prompt, prompt, self._tree)
            return request, Match(before, True, overlap.common, overlap, confidence)
        return request, match

    def remember(self, turn: Turn, match: Match | None) -> None:
        call = turn.call
        if turn.prompt:
            self._baselines.remember(turn, turn.prompt, match if match and match.turn.prompt else None)
            self._conversations.remember(turn)
            self._kinds.remember(turn, turn.prompt)
            self._compactions.remember(turn)
        if call.outline:
            self._prompts.remember(turn, call.outline)
        if call.span:
            self._threads.remember(turn)
        if call.lineage and call.lineage.key:
            self._by_key[call.lineage.key] = turn
