"""Whether a log could have shown a break at all."""

from enum import Enum, auto

from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.thresholds import MORE_THAN_CHANCE
from cachetui.analysis.turn import Turn

NAME = "nothing_judged"


class Lack(Enum):
    NO_CALLS = auto()
    ONLY_FAILURES = auto()
    NO_REQUEST_OR_USAGE = auto()
    TOO_SHORT = auto()
    ONE_REQUEST = auto()
    UNRELATED = auto()
    UNLINKED_USAGE = auto()
    ONLY_SUMS = auto()
    MOSTLY_UNLINKED = auto()


def lack_of(findings: Findings) -> Lack | None:
    if not findings.billed:
        return Lack.ONLY_FAILURES if findings.turns else Lack.NO_CALLS
    if findings.refused:
        return None
    if any(map(is_judged, findings.billed)):
        shows_a_fault = any(reason.avoidable for turn in findings.judged for reason in turn.verdict.faults)
        return Lack.MOSTLY_UNLINKED if not shows_a_fault and findings.is_mostly_unlinked else None
    if all(turn.bill.summed for turn in findings.billed):
        return Lack.ONLY_SUMS
    known = [turn for turn in findings.billed if turn.prompt or turn.logged]
    if not known:
        return Lack.NO_REQUEST_OR_USAGE
    if all(map(is_too_short, known)):
        return Lack.TOO_SHORT
    if len(known) == 1:
        return Lack.ONE_REQUEST
    return Lack.UNRELATED if any(turn.prompt for turn in known) else Lack.UNLINKED_USAGE


def is_judged(turn: Turn) -> bool:
    """It was held against an earlier turn that a cache could have served it from."""
    if turn.verdict.reasons:
        return True
    if turn.baseline is None or not (turn.prompt or turn.logged) or is_too_short(turn):
        return False
    return bool(turn.continues or turn.bill.read or turn.verdict.excused or turn.shared >= MORE_THAN_CHANCE)


def is_too_short(turn: Turn) -> bool:
    return 0 < turn.bill.prompt < turn.rules.minimum  # with no request and no usage, its size is unknown


def is_one_request_repeated(findings: Findings) -> bool:
    """As when a mock keeps each call's arguments, and they all hold the one list that the program appends to."""
    prompts = {turn.prompt and (turn.prompt.head.content, turn.prompt.last.key) for turn in findings.billed}
    is_as_sent = any(turn.call.scope or turn.call.first_byte for turn in findings.billed)  # by a cassette or a proxy
    return len(findings.billed) > 1 and len(prompts) == 1 and None not in prompts and not is_as_sent
