"""What a turn did, in one line. It is reread from the log when it is shown, and never stored."""

from contextlib import suppress
from itertools import islice, takewhile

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

_Turned = tuple[str, Part | None, int]  # the user's words, the first call or else the reply, and how many calls follow


def action_of(turn: Turn, findings: Findings) -> str:
    """Such as `“fix the test” → Read schema.sql +2`. Empty if the log does not say."""
    words, answer, more = "", None, 0
    with suppress(UnreadableError):
        if turn.call.pieces:
            words, answer, more = _in_transcript(turn, turn.call.pieces, findings.library)
        elif turn.call.outline:
            words, answer, more = _in_exchange(turn, findings.library)
    steps = [f"“{shorten(words, _LENGTH)}”"] if words.strip() else []
    if answer and answer.tool:
        steps.append(call_in_short(answer) + (f" +{more}" if more else ""))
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
    with suppress(UnreadableError):
        for item in islice(newest_first(turn, library), _MOST_BLOCKS) if turn.call.outline else ():
            if item.kind is Kind.TOOL_USE:
                return f"after {call_in_short(item.part)}"
    return ""


def _in_transcript(turn: Turn, pieces: Pieces, library: Library) -> _Turned:
    said = [piece for piece in unpack(pieces.brought) if piece.topic == Topic.USER]
    calls = [piece for piece in unpack(pieces.produced) if piece.topic == Topic.CALL]
    answers = calls or [piece for piece in unpack(pieces.produced) if piece.topic == Topic.REPLY]
    words = text_in(part_behind(said[-1], turn, library)) if said else ""
    return words, part_behind(answers[0], turn, library) if answers else None, len(calls) - 1


def _in_exchange(turn: Turn, library: Library) -> _Turned:
    newest = takewhile(lambda item: item.role != "assistant", islice(newest_first(turn, library), _MOST_BLOCKS))
    said = (text_in(item.part) for item in newest if item.role == "user" and item.kind is Kind.TEXT)
    words = next((text for text in said if not text.startswith(REMINDERS)), "")
    reply = Texts(turn, library).reply()
    calls = [part for item in reply if (part := item.part).topic == Topic.CALL]
    answers = calls or [item.part for item in reply if item.kind is Kind.TEXT]
    return words, answers[0] if answers else None, len(calls) - 1
