"""Tools that are declared, and that nothing in the log calls."""

from contextlib import suppress

from cachetui.analysis.diff.texts import Texts
from cachetui.analysis.summary.findings import Findings, once_per_findings
from cachetui.analysis.turn import Turn
from cachetui.errors import UnreadableError
from cachetui.ingest.pieces import Topic, hashed, unpack
from cachetui.providers.blocks import Item
from cachetui.providers.labels import unpack_label

_MOST_REREAD = 100  # replies


@once_per_findings
def idle_tools(findings: Findings) -> frozenset[int]:
    """The hashes of their names. A call shows in the next request. Where there is none, the reply has to be reread.

    No tool is idle if most calls could be in replies that are not logged, or that are too many to reread.
    """
    declared, called = set(), set()
    # A copy, since a live log grows meanwhile.
    for topic, tool, _, link in [unpack_label(block.label) for block in list(findings.tree.values()) if block.label]:
        if topic == Topic.TOOL and link:
            declared.add(tool)
        elif topic == Topic.CALL:
            called.add(tool)
    if not declared - called:
        return frozenset()
    continued = {turn.baseline.id for turn in findings.billed if turn.continues and turn.baseline}
    last = [
        turn for turn in findings.billed if turn.id not in continued and turn.prompt and turn.prompt.head.tools.depth
    ]
    for turn in last:
        called.update(piece.tool for piece in unpack(turn.call.pieces.produced if turn.call.pieces else b""))
    unread = [turn for turn in last if not turn.call.pieces]
    sample = unread[:: len(unread) // _MOST_REREAD + 1]
    replies = [_reply_of(turn, findings) for turn in sample]
    called_last = {hashed(item.part.tool) for reply in replies for item in reply if item.part.topic == Topic.CALL}
    may_hide_more = len(sample) < len(unread) and called_last - called
    if may_hide_more or (len(unread) > len(continued) and not all(replies)):
        return frozenset()
    return frozenset(declared - called - called_last)


def _reply_of(turn: Turn, findings: Findings) -> list[Item]:
    with suppress(UnreadableError):
        return Texts(turn, findings.library).reply()
    return []
