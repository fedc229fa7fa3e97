"""The one place where a verdict is made."""

from functools import lru_cache

from msgspec.structs import replace

from cachetui.analysis.thresholds import FRAMING
from cachetui.analysis.verdict.causes import CAUSES, Compacted, Unexplained, diagnosed
from cachetui.analysis.verdict.excuses import EXCUSES, LAPSED
from cachetui.analysis.verdict.facts import Facts
from cachetui.analysis.verdict.outcome import ALL_NEW, Reason, Verdict

_UNEXPLAINED = Reason(Unexplained, "unknown", foreseen=False)
_FORESEEN = [cause.foresee for cause in CAUSES if cause.has_a_rule("foresee")]
_SUSPECTED = [cause.suspect for cause in CAUSES if cause.has_a_rule("suspect")]


def judge(facts: Facts) -> Verdict:
    """Each excuse in turn takes the resent tokens that it covers. Those left are lost, to the reasons that hold."""
    if facts.hunch and not facts.recurs:
        return ALL_NEW
    reasons, left, excused = _reasons(facts), facts.resent, []
    for name, covers, _ in EXCUSES if left else ():
        if (tokens := covers(facts, reasons, left)) > 0:
            excused.append((name, min(tokens, left)))
            if (left := left - tokens) <= 0:
                break
    if left > 0:
        return Verdict(left, tuple(reasons), tuple(excused), not facts.exact)
    compaction = [reason for reason in reasons if reason.cause is Compacted][:1]  # it is shown all the same
    dormant = [reason for reason in reasons if reason.avoidable] if LAPSED in dict(excused) else []
    if compaction or dormant:
        return Verdict(0, tuple(compaction), tuple(excused), dormant=tuple(dormant))
    return _all_excused(tuple(excused))


@lru_cache(maxsize=4096)
def _all_excused(excused: tuple[tuple[str, int], ...]) -> Verdict:
    """Most turns of a long log share a few of these."""
    return Verdict(excused=excused)


def _reasons(facts: Facts) -> list[Reason]:
    """By rank. The provider's diagnosis outranks a guess, and confirms one that it agrees with."""
    if facts.at_stake < FRAMING and not facts.compaction:
        return [_UNEXPLAINED]  # under every floor for noise
    if facts.hunch:
        return [replace(_UNEXPLAINED, sign=facts.hunch, by_client=True)]
    reasons = [reason for foresee in _FORESEEN for reason in foresee(facts)]
    if facts.shortfall:
        reasons += [replace(reason, foreseen=False) for suspect in _SUSPECTED for reason in suspect(facts)]
    reasons.sort(key=lambda reason: reason.cause.rank_for(facts))
    if told := diagnosed(facts.turn.call.diagnosis):
        reasons = [replace(each, confidence="proven") if each.cause is told.cause else each for each in reasons]
        proven = [reason for reason in reasons if reason.confidence == "proven"]
        return (proven or [told]) + [reason for reason in reasons if reason.confidence != "proven"]
    return reasons or [replace(_UNEXPLAINED, sign="recurs") if facts.recurs else _UNEXPLAINED]
