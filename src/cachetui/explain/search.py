"""Finds turns by their ids, model or cause, or by text that they bring into the conversation."""

import json

from cachetui.analysis.turn import Turn
from cachetui.errors import UnreadableError
from cachetui.ingest.library import Library
from cachetui.providers.call import is_from_transcript


class Search:
    def __init__(self, query: str, library: Library) -> None:
        self.query = query
        self._library = library
        spellings = (json.dumps(query, ensure_ascii=escaped)[1:-1] for escaped in (False, True))
        self._needles = {spelling.encode(errors="replace").lower() for spelling in spellings}
        self._holds: dict[int, bool] = {}

    def matches(self, turn: Turn) -> bool:
        call, reason = turn.call, turn.verdict.reason
        cause = reason and f"{reason.cause.name} {reason.label}"
        facts = (call.id, call.request_id, call.route.model, call.failure, cause)
        if self.query == str(turn.number) or any(fact and self.query.lower() in fact.lower() for fact in facts):
            return True
        if not self._has_text(turn):
            return False
        # A request repeats its history, so only the turn in which the text first appears is a match.
        if turn.continues and turn.baseline and not is_from_transcript(call):
            return not self._has_text(turn.baseline)
        return True

    def _has_text(self, turn: Turn) -> bool:
        call = turn.call
        if call.serial not in self._holds:
            try:
                raw = self._library.text(call).lower()
            except UnreadableError:
                raw = b""
            self._holds[call.serial] = any(needle in raw for needle in self._needles)
        return self._holds[call.serial]
