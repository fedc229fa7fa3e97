"""Conversations in the order in which the screen lists them."""

from collections.abc import Hashable, Iterator

from cachetui.analysis.summary.findings import CONVERSATION
from cachetui.analysis.summary.turns import Turns
from cachetui.analysis.turn import Conversation, Turn


def newest_first(turns: Turns) -> Iterator[tuple[Conversation, bool]]:
    """Each conversation is followed by its subagents and side calls (True). Only what is asked for is worked out."""
    families, seen = turns.by(_family), set[Hashable]()
    for turn in reversed(turns):
        if (name := _family(turn)) not in seen:
            seen.add(name)
            members = families[name].by(CONVERSATION)
            parent = next((each for each in members if not each.is_side), None)
            if parent:
                yield parent, False
            for child in sorted(members, key=lambda each: -members[each][-1].number):
                if child is not parent:
                    yield child, parent is not None


def _family(turn: Turn) -> Hashable:
    return turn.conversation.session or turn.conversation
