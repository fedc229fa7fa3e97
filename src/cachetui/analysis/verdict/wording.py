"""What happened to a turn, in plain words. None of it quotes the log's prompts."""

from cachetui.analysis.summary.waiting import NOTICEABLE, extra_wait
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes import LAYER_CHANGED, Cause, Reason, diagnosed
from cachetui.analysis.verdict.evidence import MENTIONED
from cachetui.display import dollars, span, tokens
from cachetui.providers.call import LAYERS

_PLACES = {
    Cause.TOOLS_CHANGED: ("the tool definitions", "tool"),
    Cause.SYSTEM_CHANGED: ("the system prompt", "block"),
    Cause.MESSAGES_CHANGED: ("the history", "block"),
}
_CHANGES = {
    None: "Something in {place} changed.",
    "clock": "A clock in {place} changed.",
    "id": "An id in {place} changed.",
    "whitespace": "Whitespace in {place} changed.",
    "unicode": "Text in {place} looks the same but is encoded differently.",
    "truncated": "Text in {place} was cut short.",
    "edited": "Text in {place} was edited.",
    "added": "A {unit} was added to {place}.",
    "removed": "A {unit} was removed from {place}.",
    "reordered": "The order of {place} changed.",
    "moved": "A {unit} moved to another place in {place}.",
    "key_order": "The same JSON in {place} has its keys in another order.",
    "window": "The oldest turns slid off {place}, which shifts all the others.",
    "thinking_dropped": "A thinking block was dropped from {place}.",
    "image_dropped": "An image was dropped from {place}.",
}
_PLAIN = {
    Cause.COMPACTED: "The history was replaced by a summary.",
    Cause.NO_MARKER: "The request has no cache marker, so nothing was cached.",
    Cause.CONCURRENT: "It was sent before the response that writes the entry had begun.",
    Cause.LOOKBACK_EXCEEDED: "The entry was alive, but too many blocks behind the marker to be found.",
    Cause.RESUMED: "The client was restarted or upgraded, and may have rebuilt its prompt.",
    Cause.UNEXPLAINED: "Nothing in the log accounts for it.",
}


def label(reason: Reason) -> str:
    if reason.cause in LAYER_CHANGED:
        return f"{LAYERS[LAYER_CHANGED.index(reason.cause)]}: {reason.pattern or 'changed'}".replace("_", " ")
    if reason.cause is Cause.SETTINGS_CHANGED and reason.path:
        return f"setting: {reason.path.rpartition('.')[2]}"
    return reason.cause.replace("_", " ")


def headline(turn: Turn) -> str:
    call, verdict, bill = turn.call, turn.verdict, turn.bill
    if call.failure:
        return f"This attempt failed ({call.failure}). It was not billed, and is not a turn."
    name = f"Turn {turn.number}"
    if verdict and turn.is_break:
        price = f" (+{dollars(verdict.lost_usd)})" if verdict.lost_usd is not None else ""
        wait = f", and waited {span(waited)} longer" if (waited := extra_wait(turn) or 0) >= NOTICEABLE else ""
        paid = "would pay" if not call.usage else "processed again" if turn.rules.self_hosted else "paid"
        amount = f"{'~' * verdict.estimated}{tokens(verdict.lost)} tokens"
        loss = f"{paid} {amount}" if turn.rules.self_hosted and call.usage else f"{paid} again for {amount}"
        return f"{name} {loss}{price}{wait}. {sentence(turn, verdict.reason)}"
    if verdict:
        return f"{name} follows a compaction. {sentence(turn, verdict.reason)} That is deliberate, and no waste."
    if not call.usage:
        return f"{name} has no usage in the log. By the rules it would read ~{tokens(bill.read)} tokens."
    if not turn.read_is_known:
        return f"{name} sent {tokens(bill.prompt)} tokens. The server did not say how many were cached."
    share = f"read {tokens(bill.read)} of its {tokens(bill.prompt)} tokens"
    if turn.continues:
        return f"{name} {share}. Nothing of note was paid for twice."
    if bill.read:
        return f"{name} opens a conversation, and {share} from {'an earlier' if turn.baseline else 'an unlogged'} call."
    short = " It is too short to be cached." if bill.prompt < turn.rules.minimum else ""
    return f"{name} opens a conversation: its {tokens(bill.prompt)} tokens are new.{short}"


def sentence(turn: Turn, reason: Reason) -> str:
    route, before = turn.call.route, (turn.baseline or turn).call.route
    match reason.cause:
        case Cause.MODEL_CHANGED:
            verb = "answered in place of" if reason.by_server else "took over from"
            return f"{route.model} {verb} {before.model}, and each model has its own cache."
        case Cause.EXPIRED:
            lifetime = turn.baseline and turn.baseline.lifetime
            limit = f"past its lifetime of {span(lifetime)}" if lifetime else "by when an entry is often gone"
            return f"The cache sat idle for {span(turn.idle or 0)}, {limit}."
        case Cause.BELOW_MINIMUM:
            return f"The marked prefix is under this model's minimum of {turn.rules.minimum:,} tokens."
        case Cause.SETTINGS_CHANGED if reason.path == "images":
            return "The first image entered the conversation, which makes the server cache its messages anew."
        case Cause.SETTINGS_CHANGED:
            return f"The setting {reason.path} changed, and the cache depends on it."
        case Cause.REROUTED:
            return f"{route.upstream or route.host} served it in place of {before.upstream or before.host}."
        case Cause.MARKER_MISPLACED if turn.bill.write:
            return "The marker sits on content that is new each time, so no entry is ever read."
        case Cause.MARKER_MISPLACED:
            return "The marker has stopped advancing, so all that follows it is paid for in full."
        case Cause.MESSAGES_CHANGED if reason.by_server:
            return "This model drops earlier thinking blocks when a new user message arrives."
        case cause if cause in _PLACES:
            place, unit = _PLACES[cause]
            return _CHANGES.get(reason.pattern, _CHANGES[None]).format(place=place, unit=unit)
    return _PLAIN[reason.cause]


def providers_word(turn: Turn) -> str | None:
    diagnosis, told = turn.call.diagnosis, diagnosed(turn.call.diagnosis)
    if told is None:
        return f"The provider's diagnostics name no cause ({diagnosis})." if diagnosis and turn.verdict else None
    if turn.verdict is None:
        return f"The provider reports {diagnosis}, but the bill shows no loss worth naming."
    if turn.verdict.reason.cause is told.cause:
        return f"The provider's diagnostics agree: {diagnosis}."
    return f"The provider disagrees: it reports {diagnosis}."


def ruled_out(turn: Turn) -> list[str]:
    call, baseline = turn.call, turn.baseline or turn
    checked = ["another model"]
    if turn.idle is not None and (baseline.lifetime or turn.rules.fades_after):
        checked.append(f"expiry (idle {span(max(0, turn.idle))})")
    if not (turn.prompt and baseline.prompt):
        return [*checked, "compaction", *(["a restart"] if turn.rules.markers else [])]
    checked += ["a change in the tools or messages" if call.gap else "a change in the prompt", "a setting"]
    checked += ["the markers", "the lookback"] if turn.rules.markers else []
    return checked + ["another upstream"] * bool(call.route.upstream)


def not_in_the_log(turn: Turn) -> list[str]:
    missing = [turn.call.gap] if turn.call.gap else [] if turn.prompt else ["the request"]
    missing += ["times"] * (turn.idle is None)
    if turn.rules.self_hosted:
        return [*missing, "what the server evicted, and whether it restarted"]
    return [*missing, "the API key or workspace", "the provider's own routing and evictions"]


def also_happened(turn: Turn) -> list[str]:
    events = turn.call.lineage.events if turn.call.lineage else ()
    return [words for event, words in MENTIONED.items() if event in events]
