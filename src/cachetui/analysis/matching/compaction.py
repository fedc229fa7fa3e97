"""Recognises history that a summary has replaced, in logs that do not say so."""

from collections import deque
from contextlib import suppress

from cachetui.analysis.diff.changes import Changes
from cachetui.analysis.diff.overlap import Overlap
from cachetui.analysis.diff.texts import text_of
from cachetui.analysis.matching.baseline import Match
from cachetui.analysis.prompt import Prompt
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes import Confidence
from cachetui.errors import UnreadableError
from cachetui.providers.blocks import Block, Kind
from cachetui.providers.call import MESSAGES

_CLAUDE_CODE_OPENING = "This session is being continued from a previous conversation"
_PROBE = 60  # characters of a reply that are looked for in a summary
_SHRINKS_TO = 0.6
_SHORTEST_SUMMARY = 200


class Compactions:
    def __init__(self, changes: Changes) -> None:
        self._changes = changes
        self._recent: deque[Turn] = deque(maxlen=12)

    def remember(self, turn: Turn) -> None:
        self._recent.append(turn)

    def find(self, turn: Turn, prompt: Prompt, match: Match, session: str) -> tuple[Turn, Confidence] | None:
        """The last turn before the compaction, if this turn is the first after one."""
        overlap = match.overlap
        if overlap is None or overlap.layer is None:
            return None
        if match.continues:
            confidence = _replaced_history(match.prompt, prompt, overlap)
            return (match.turn, confidence) if confidence else None
        summaries = [block for block in overlap.new[MESSAGES] if block.kind is Kind.SUMMARY]
        longer = [
            earlier
            for earlier in (*reversed(self._recent), match.turn)
            if summaries and earlier.prompt and earlier.prompt.last.round >= prompt.last.round + 2
            if earlier.conversation.session == session and (session or earlier.prompt.head.tools is prompt.head.tools)
        ]
        with suppress(UnreadableError):
            return self._summarised(turn, summaries, longer) if longer else None
        return None

    def _summarised(self, turn: Turn, summaries: list[Block], longer: list[Turn]) -> tuple[Turn, Confidence] | None:
        text = "".join(text_of(self._changes.texts(turn).item(MESSAGES, block).value) for block in summaries)
        for writer in reversed(self._recent):
            reply = "".join(
                text_of(item.value) for item in self._changes.texts(writer).reply() if item.kind is Kind.TEXT
            )
            if len(reply) >= _SHORTEST_SUMMARY and reply[len(reply) * 2 // 3 :][:_PROBE] in text:
                return writer if writer in longer else longer[0], "proven"
        return (longer[0], "proven") if _CLAUDE_CODE_OPENING in text else None


def _replaced_history(old: Prompt, new: Prompt, overlap: Overlap) -> Confidence | None:
    if new.last.round >= old.last.round:
        return None
    known = {block.digest for block in overlap.old[MESSAGES]}
    messages = overlap.new[MESSAGES]
    inserted = next((block for block in messages if block.digest not in known), None)
    if inserted is None or not inserted.kind.is_text:
        return None
    if inserted.kind is Kind.SUMMARY:
        return "proven"
    # A rewind shrinks a prompt too, but then no old turn follows the new text.
    keeps_recent = old.last.digest in {block.digest for block in messages[inserted.depth :]}
    shrank = new.last.weight < _SHRINKS_TO * old.last.weight
    return "likely" if keeps_recent and shrank and inserted.size >= _SHORTEST_SUMMARY else None
