"""What a miss cost in time."""

from cachetui.analysis.turn import Turn

NOTICEABLE = 0.1  # seconds
_LOOK_BACK = 20


def extra_wait(turn: Turn) -> float | None:
    """The lost tokens' share of the prefill, where the server times that.

    Otherwise the seconds more to the first byte than on the last hit before it, or with no hit, their share of those.
    """
    waited, verdict = turn.call.prefill or turn.call.first_byte, turn.verdict
    if not waited or not verdict.lost:
        return None
    earlier = None if turn.call.prefill else turn.baseline
    for _ in range(_LOOK_BACK):
        if earlier is None:
            break
        if earlier.call.first_byte and not earlier.verdict.reasons and 2 * earlier.bill.read > earlier.bill.prompt:
            return round(max(0, waited - earlier.call.first_byte), 3)
        earlier = earlier.baseline
    return round(waited * verdict.lost / max(verdict.lost, turn.bill.paid), 3)
