"""Recognises history that a summary has replaced, in logs that do not say so."""

from contextlib import suppress

from cachetui.analysis.diff.changes import Changes
from cachetui.analysis.diff.overlap import Overlap
from cachetui.analysis.diff.patterns import surviving_share
from cachetui.analysis.diff.texts import text_of
from cachetui.analysis.journal import Journal
from cachetui.analysis.matching.match import Match
from cachetui.analysis.prompt import Prompt, Tree
from cachetui.analysis.thresholds import MORE_THAN_CHANCE, MOSTLY
from cachetui.analysis.turn import Request, Turn
from cachetui.analysis.verdict.outcome import Confidence
from cachetui.errors import UnreadableError
from cachetui.providers.blocks import Block, Kind
from cachetui.providers.call import MESSAGES
from cachetui.providers.clients import CLIENTS

_PROBE = 60  # characters of a reply that are looked for in a summary
_RECENT = 12  # turns

Found = tuple[Turn, Confidence]


class Compactions:
    def __init__(self, tree: Tree, changes: Changes, journal: Journal) -> None:
        self._tree, self._changes, self._journal = tree, changes, journal
        self._recent: tuple[Turn, ...] = ()

    def remember(self, turn: Turn) -> None:
        self._journal.keep(self, "_recent")
        self._recent = (*self._recent[1 - _RECENT :], turn)

    def find(self, request: Request, prompt: Prompt, match: Match) -> Found | None:
        """The last turn before the compaction, if this is the first call after one."""
        overlap = match.overlap
        if self._brings_the_providers_summary(prompt, match):
            return match.turn, "proven"
        if overlap and overlap.layer is not None:
            with suppress(UnreadableError):
                if match.continues:
                    return self._in_place_of_old_turns(request, prompt, match, overlap)
                return self._in_place_of_all(request, prompt, match, overlap)
        return None

    def _brings_the_providers_summary(self, prompt: Prompt, match: Match) -> bool:
        overlap = match.overlap
        new = overlap.forks[MESSAGES].come if overlap else self._tree.chain(prompt.last, match.prompt.last.depth)
        summaries = {block.digest for block in new if block.kind is Kind.COMPACTION}
        return bool(summaries) and not (overlap and summaries <= {block.digest for block in overlap.old[MESSAGES]})

    def _in_place_of_old_turns(self, request: Request, prompt: Prompt, match: Match, overlap: Overlap) -> Found | None:
        old = match.prompt.last
        if prompt.last.round >= old.round:
            return None
        messages = overlap.new[MESSAGES]
        known = {block.digest for block in overlap.old[MESSAGES]}
        inserted = next((block for block in messages if block.digest not in known), None)
        if inserted is None or not inserted.kind.is_text or inserted.size < MORE_THAN_CHANCE:
            return None
        # A rewind shrinks a prompt too, but then no old turn follows the new text.
        keeps_recent = any(block.digest in known and block.round for block in messages[inserted.depth :])
        if not keeps_recent and inserted.kind is not Kind.SUMMARY:
            return None
        text = self._text(request, [inserted])
        replaced = self._text(match.turn, overlap.old[MESSAGES][inserted.depth - 1 : inserted.depth])
        if len(text) - surviving_share(replaced, text) * len(replaced) < MORE_THAN_CHANCE / 2:
            return None  # an opening that was only edited, as when it counts the turns that slid off
        if self._is_from_a_summariser(request, text):
            return match.turn, "proven"
        return (match.turn, "likely") if keeps_recent and prompt.last.weight < MOSTLY * old.weight else None

    def _in_place_of_all(self, request: Request, prompt: Prompt, match: Match, overlap: Overlap) -> Found | None:
        summaries = [block for block in overlap.new[MESSAGES] if block.kind is Kind.SUMMARY]
        longer = [
            earlier
            for earlier in (*reversed(self._recent), match.turn)
            if summaries and earlier.prompt and earlier.prompt.last.round >= prompt.last.round + 2
            if earlier.conversation.session == request.session
            if request.session or earlier.prompt.head.tools is prompt.head.tools
        ]
        if not longer or not self._is_from_a_summariser(request, text := self._text(request, summaries)):
            return None
        writer = self._writer_of(text)
        return writer if writer and writer in longer else longer[0], "proven"

    def _is_from_a_summariser(self, request: Request, text: str) -> bool:
        client = CLIENTS.get(request.call.client)
        return bool((client and client.summary_opening and client.summary_opening in text) or self._writer_of(text))

    def _writer_of(self, text: str) -> Turn | None:
        """The recent turn whose reply the text quotes."""
        for turn in reversed(self._recent):
            reply = "".join(text_of(item.value) for item in self._changes.texts(turn).reply() if item.kind is Kind.TEXT)
            if len(reply) >= MORE_THAN_CHANCE and reply[len(reply) * 2 // 3 :][:_PROBE] in text:
                return turn
        return None

    def _text(self, request: Request, blocks: list[Block]) -> str:
        return "".join(text_of(self._changes.texts(request).item(MESSAGES, block).value) for block in blocks)
