"""What a turn did, in one line. It is reread from the log when it is shown, and never stored."""

from contextlib import suppress
from itertools import islice, takewhile
from typing import NamedTuple

from cachetui.analysis.diff.texts import Texts
from cachetui.analysis.profile.contents import newest_first, part_behind, text_in
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.turn import Turn
from cachetui.display import shorten
from cachetui.errors import UnreadableError
from cachetui.ingest.library import Library
from cachetui.ingest.pieces import Part, Pieces, Topic, unpack
from cachetui.providers.blocks import Kind
from cachetui.providers.labels import REMINDERS

_LENGTH = 100  # characters, of the words and of the target
_MOST_BLOCKS = 50  # of a request's end, among which the user's words are looked for


class _Action(NamedTuple):
    words: str = ""  # the user's
    answer: Part | None = None  # the first tool call, or else the reply
    calls: int = 0


def action_of(turn: Turn, findings: Findings) -> str:
    """Such as `“fix the test” → Read schema.sql +2`. Empty if the log does not say."""
    words, answer, calls = _reread(turn, findings.library)
    steps = [f"“{shorten(words, _LENGTH)}”"] if words.strip() else []
    if answer and answer.tool:
        steps.append(call_in_short(answer) + (f" +{calls - 1}" if calls > 1 else ""))
    elif answer and not steps:
        steps.append(shorten(text_in(answer), _LENGTH))
    return " → ".join(steps) or _what_it_follows(turn, findings.library)


def call_in_short(call: Part) -> str:
    """A whole path is known by its end."""
    target = call.target
    is_a_path = target.startswith(("/", "~")) or target[1:3] == ":\\"
    if is_a_path and " " not in target:
        target = target.replace("\\", "/").rstrip("/").rpartition("/")[2]
    return f"{call.tool} {shorten(target, _LENGTH)}".strip()


def _what_it_follows(turn: Turn, library: Library) -> str:
    """For a request whose reply is not in the log."""
    if not turn.call.outline:
        return ""
    with suppress(UnreadableError):
        for item in islice(newest_first(turn, library), _MOST_BLOCKS):
            if item.kind is Kind.TOOL_USE:
                return f"after {call_in_short(item.part)}"
    return ""


def _reread(turn: Turn, library: Library) -> _Action:
    with suppress(UnreadableError):
        if turn.call.pieces:
            return _in_transcript(turn, turn.call.pieces, library)
        if turn.call.outline:
            return _in_exchange(turn, library)
    return _Action()


def _in_transcript(turn: Turn, pieces: Pieces, library: Library) -> _Action:
    said = [piece for piece in unpack(pieces.brought) if piece.topic == Topic.USER]
    calls = [piece for piece in unpack(pieces.produced) if piece.topic == Topic.CALL]
    answers = calls or [piece for piece in unpack(pieces.produced) if piece.topic == Topic.REPLY]
    words = text_in(part_behind(said[-1], turn, library)) if said else ""
    return _Action(words, part_behind(answers[0], turn, library) if answers else None, len(calls))


def _in_exchange(turn: Turn, library: Library) -> _Action:
    newest = takewhile(lambda item: item.role != "assistant", islice(newest_first(turn, library), _MOST_BLOCKS))
    said = (text_in(item.part) for item in newest if item.role == "user" and item.kind is Kind.TEXT)
    words = next((text for text in said if not text.startswith(REMINDERS)), "")
    reply = Texts(turn, library).reply()
    calls = [part for item in reply if (part := item.part).topic == Topic.CALL]
    answers = calls or [item.part for item in reply if item.kind is Kind.TEXT]
    return _Action(words, answers[0] if answers else None, len(calls))
