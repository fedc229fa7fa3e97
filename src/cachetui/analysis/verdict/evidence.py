"""Judges a turn whose request is not in the log, from its bill and from what happened before it."""

from cachetui.analysis.cache.markers import Rung
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes import GRACE, Cause, Reason, Verdict, decide, expiry, is_noise
from cachetui.providers.call import HOUR, SHORT
from cachetui.providers.rules import model_family

_BLAMED = {
    "resume": (Cause.RESUMED, None),
    "upgrade": (Cause.RESUMED, None),
    "tool_reference": (Cause.TOOLS_CHANGED, None),
    "effort": (Cause.SETTINGS_CHANGED, "reasoning.effort"),
}
# These go with a drop too rarely to be blamed for one.
MENTIONED = {
    "tool_list": "the list of deferred tools changed",
    "interrupt": "the user interrupted",
    "permission_mode": "the permission mode changed",
}


def judge_by_usage(turn: Turn, previous: Turn) -> Verdict | None:
    bill, rules = turn.bill, turn.rules
    events = turn.call.lineage.events if turn.call.lineage else ()
    # Codex may leave out what was written, but a server that marks the end has written it all.
    turn.expected_read = expected = previous.bill.prompt if rules.marks_the_end else previous.cached
    turn.idle = idle = turn.since(previous)
    if "compaction" in events:
        turn.expected_read = None
        return Verdict(Reason(Cause.COMPACTED))
    if idle and idle > SHORT:
        turn.ladder = (Rung(bill.read, idle),)
    if bill.read >= expected or (previous.bill.looped and bill.read):
        return None
    lost = min(expected, bill.prompt) - bill.read
    # Codex's requests are not in its log, so nothing tells its noise from a small break.
    if is_noise(lost, bill.prompt, visible_change=False, automatic=not rules.markers or rules.marks_the_end):
        return None
    blamed = dict.fromkeys(_BLAMED[event] for event in events if event in _BLAMED)
    reasons = [Reason(cause, "likely", path) for cause, path in blamed]
    if model_family(turn.call.route.model) != model_family(previous.call.route.model):
        reasons.append(Reason(Cause.MODEL_CHANGED))
    # Where the bill does not say which lifetime was bought, only the longest proves anything.
    unstated = rules.markers and not previous.lifetime
    lifetime = HOUR if unstated and idle and idle > HOUR + GRACE else previous.lifetime
    if expired := expiry(idle, lifetime, rules.fades_after, rules.outlives_lifetime):
        if not reasons and idle:
            turn.ladder = (Rung(bill.read + lost, idle), Rung(bill.read, 0))
        reasons.append(expired)
    return decide(reasons, turn.call.diagnosis, lost, estimated=bill.prompt < expected)
