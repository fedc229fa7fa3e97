"""What happened to a turn, in plain words. None of it quotes the log's prompts."""

from cachetui.analysis.summary.waiting import NOTICEABLE, extra_wait
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes import diagnosed
from cachetui.analysis.verdict.doubts import Doubt
from cachetui.display import dollars, span, tokens
from cachetui.explain.gaps import named, unlogged_parts
from cachetui.ingest.gaps import Part

_LAYERS = {Part.TOOLS: "tools", Part.SYSTEM: "system prompt", Part.MESSAGES: "messages"}
# These go with a drop too rarely to be blamed for one.
_MENTIONED = {
    "tool_list": "the list of deferred tools changed",
    "interrupt": "the user interrupted",
    "permission_mode": "the permission mode changed",
}


def headline(turn: Turn) -> str:
    call, reason, bill = turn.call, turn.verdict.reason, turn.bill
    if call.failure:
        return f"This attempt failed ({call.failure}). It was not billed, and is not a turn."
    name = f"Turn {turn.number}"
    if reason and turn.is_break:
        return f"{name} {_loss(turn)}. {reason.cause.sentence(turn, reason)}"
    if reason:
        return f"{name} follows a compaction. {reason.cause.sentence(turn, reason)} That is deliberate, and no waste."
    if not turn.logged:
        usage = "usage that cannot be its own" if turn.doubt is Doubt.STUB else "no usage in the log"
        return f"{name} has {usage}. By the rules it would read ~{tokens(bill.read)} tokens."
    if not turn.read_is_known:
        return f"{name} sent {tokens(bill.prompt)} tokens. The server did not say how many were cached."
    share = f"read {tokens(bill.read)} of its {tokens(bill.prompt)} tokens"
    if bill.summed:
        return f"{name} is the sum of many calls, and {share}. A sum cannot show a break."
    if turn.is_unlinked:
        return f"{name} {share}. The log has its usage alone, and no sure link to an earlier call."
    if turn.continues:
        return f"{name} {share}, and lost none."
    if bill.read:
        return f"{name} opens a conversation, and {share} from {'an earlier' if turn.baseline else 'an unlogged'} call."
    short = " It is too short to be cached." if bill.prompt < turn.rules.minimum else ""
    return f"{name} opens a conversation, and read none of its {tokens(bill.prompt)} tokens.{short}"


def _loss(turn: Turn) -> str:
    amount = f"{'~' if turn.verdict.estimated else ''}{tokens(turn.verdict.lost)} tokens"
    if not turn.logged:
        loss = f"would pay again for {amount}"
    else:
        loss = f"processed {amount} again" if turn.rules.self_hosted else f"paid again for {amount}"
    price = f" (+{dollars(turn.lost_usd)})" if turn.lost_usd is not None else ""
    wait = f", and waited {span(waited)} longer" if (waited := extra_wait(turn) or 0) >= NOTICEABLE else ""
    return loss + price + wait


def providers_word(turn: Turn) -> str | None:
    diagnosis, told, reason = turn.call.diagnosis, diagnosed(turn.call.diagnosis), turn.verdict.reason
    if told is None:
        return f"The provider's diagnostics name no cause ({diagnosis})." if diagnosis and reason else None
    if reason is None:
        return f"The provider reports {diagnosis}, but the bill shows no loss worth naming."
    if any(each.cause is told.cause for each in turn.verdict.reasons):
        return f"The provider's diagnostics agree: {diagnosis}."
    return f"The provider disagrees: it reports {diagnosis}."


def ruled_out(turn: Turn) -> list[str]:
    """Only what the log shows."""
    call, baseline = turn.call, turn.baseline or turn
    checked = ["another model"]
    if turn.idle is not None and (baseline.lifetime or turn.rules.fades_after):
        checked.append(f"expiry (idle {span(max(0, turn.idle))})")
    if not (turn.prompt and baseline.prompt):
        return [*checked, "compaction", "a restart"] if call.client and turn.rules.markers else checked
    lacking = unlogged_parts(turn)
    if layers := [name for part, name in _LAYERS.items() if part not in lacking]:
        what = "the prompt" if len(layers) == len(_LAYERS) else f"the {' or '.join(layers)}"
        checked.append(f"a change in {what}" + (", as logged" if lacking & (Part.KEY_ORDER | Part.UNICODE) else ""))
    if Part.SETTINGS not in lacking:
        checked.append("a setting")
    if turn.rules.markers and turn.shows_markers and baseline.shows_markers:
        checked += ["the markers", "the lookback"]
    if call.route.upstream and baseline.call.route.upstream:
        checked.append("another upstream")
    if call.route.account and baseline.call.route.account:
        checked.append("another organisation")
    return checked


def not_in_the_log(turn: Turn) -> list[str]:
    missing = [named(lacking)] if (lacking := unlogged_parts(turn)) else []
    if turn.idle is None:
        missing.append("times")
    if turn.rules.self_hosted:
        return [*missing, "what the server evicted, and whether it restarted"]
    return [*missing, "the API key or workspace", "the provider's own routing and evictions"]


def also_happened(turn: Turn) -> list[str]:
    events = turn.call.lineage.events if turn.call.lineage else ()
    return [words for event, words in _MENTIONED.items() if event in events]
