"""What to change, for the case at hand."""

from cachetui.analysis.diff.blocks import Difference
from cachetui.analysis.diff.patterns import common_prefix
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes import LAYER_CHANGED, Cause, Reason
from cachetui.credentials import mask_credentials
from cachetui.display import shorten

_CONTEXT = 32
_BY_PATTERN = {
    "clock": "Take the time{quote} out of {path} and put it {behind}, or round it to the day.",
    "id": "Take the id{quote} out of {path}. If the model needs it, put it {behind}.",
    "whitespace": "Send {path} back byte for byte: trim or format it once, before it is first sent.",
    "unicode": "Normalise {path} once (NFC, no invisible characters), before it is first sent.",
    "truncated": "Cut {path} to size before it is first sent, or trim many old results in one go.",
    "edited": "Keep {path} fixed, and put the part that varies{quote} {behind}.",
    "added": "Append the new block{quote} to the newest message, and do not insert it at {path}.",
    "removed": "Keep the block at {path} in later requests. If it is meant for one turn only, put it {behind}.",
    "reordered": "Keep the order at {path} as it was first sent: store results in call order, not as they finish.",
    "moved": "Leave the block{quote} at {path}, where it was first sent.",
    "key_order": "Serialise {path} with a fixed key order. Sets and hash maps do not keep one.",
    "window": "Drop old turns rarely and in large steps, or compact, so that most turns only append.",
    "thinking_dropped": "Send thinking blocks back unchanged, the one at {path} included.",
    "image_dropped": "Keep the image at {path}, or drop old images many at a time.",
}
_FOR_TOOLS = {
    "added": "Declare {tool} from the first turn, or give it defer_loading and let tool search load it.",
    "removed": "Keep {tool} in the list for the whole conversation, and refuse its calls in your code.",
    "reordered": "Sort the tools by name before each request: {tool} changed places.",
}
_FOR_CLAUDE_CODE = {
    Cause.TOOLS_CHANGED: "Change MCP servers and plugins only between sessions{because}, and keep tool search on.",
    Cause.SYSTEM_CHANGED: "Resume with the same version and the same system-prompt flags, or start a fresh session.",
    Cause.MESSAGES_CHANGED: "Claude Code rewrote its history. If it recurs, send in `cachetui report --share`.",
    Cause.EXPIRED: "Before a long pause, /compact or /clear, so that less has to be written again afterwards.",
}
_PLAIN = {
    Cause.COMPACTED: "Nothing to fix.",
    Cause.NO_MARKER: "Add {marker} to the last system block and to the newest message.",
    Cause.CONCURRENT: "Send one request first, and the others once its response has begun.",
    Cause.LOOKBACK_EXCEEDED: "Keep a second marker where the previous request ended, so that its entry is found.",
    Cause.REROUTED: "Pin the conversation to one upstream, such as with provider.order or sticky sessions.",
    Cause.RESUMED: "Keep the client running through a task, or /compact before you leave a long session.",
    Cause.UNEXPLAINED: "Nothing to change yet. If it recurs, send the provider `cachetui report --share`.",
}


def fix(turn: Turn, reason: Reason, difference: Difference | None) -> str:
    name = difference and difference.name and shorten(difference.name, 60)
    # A clock or an id in Claude Code's prompt comes from the user's own additions to it.
    out_of_reach = turn.call.lineage and turn.rules.markers and reason.pattern not in ("clock", "id")
    if out_of_reach and reason.cause in _FOR_CLAUDE_CODE and not reason.by_server:
        return _FOR_CLAUDE_CODE[reason.cause].format(because=f" ({name} changed here)" if name else "")
    match reason.cause:
        case Cause.MESSAGES_CHANGED if reason.by_server:
            return "Use a model that keeps thinking blocks, such as Sonnet 4.6 or Opus 4.5 and later."
        case cause if cause in LAYER_CHANGED:
            return _fix_for_change(turn, reason, difference, name or None)
        case Cause.MODEL_CHANGED if reason.by_server:
            return "Turn off model fallback for long conversations, or accept one full write on each model."
        case Cause.MODEL_CHANGED:
            return "Choose the model before the history grows, or hand the other model's task to a subagent."
        case Cause.EXPIRED if turn.rules.markers:
            return "A longer lifetime or a keep-alive read bridges such a pause. Advice shows whether either pays."
        case Cause.EXPIRED:
            return "Ask for longer retention where the provider offers it, or compact before a pause."
        case Cause.BELOW_MINIMUM:
            return f"Mark a prefix of {turn.rules.minimum:,} tokens or more, or use a model with a lower minimum."
        case Cause.SETTINGS_CHANGED if reason.path == "images":
            return "Send the first image early, while the history is short."
        case Cause.SETTINGS_CHANGED:
            spot = difference and difference.spot
            values = f" (it went from {_value(spot.old)} to {_value(spot.new)})" if spot else ""
            return f"Keep {reason.path} the same through a conversation and its forks{values}."
        case Cause.MARKER_MISPLACED if turn.bill.write:
            return "Give the content that repeats a block of its own, and put the marker on that block."
        case Cause.MARKER_MISPLACED:
            return "Move a marker to the last block that the next request will repeat, on every request."
        case Cause.UNEXPLAINED if turn.rules.self_hosted:
            return "Check that prefix caching is on, and that the server has the slots or memory to keep this prompt."
    marker = "a cachePoint" if turn.call.route.dialect == "converse" else 'cache_control: {"type": "ephemeral"}'
    return _PLAIN[reason.cause].format(marker=marker)


def _fix_for_change(turn: Turn, reason: Reason, difference: Difference | None, name: str | None) -> str:
    if reason.pattern is None:
        return "Record the requests with `cachetui record` to see what changed."
    if difference and difference.in_echo:
        return f"Send the reply back at {reason.path} exactly as the server gave it."
    if difference and "x-anthropic-billing-header" in difference.spot.new[:100]:
        return "Strip Claude Code's x-anthropic-billing-header line before this server: only Anthropic ignores it."
    path = reason.path
    if reason.cause is Cause.TOOLS_CHANGED:
        if reason.pattern in _FOR_TOOLS and path and path.endswith("]") and "properties" not in path:
            return _FOR_TOOLS[reason.pattern].format(tool=name or "this tool")
        path = f"{path} ({name})" if name else path
    behind = "behind the last cache marker" if turn.rules.markers else "at the end of the newest message"
    return _BY_PATTERN[reason.pattern].format(path=path, behind=behind, quote=_quote(difference))


def _quote(difference: Difference | None) -> str:
    """The changed words, with a little of their line."""
    if difference is None:
        return ""
    old, new = difference.spot.old, difference.spot.new
    text, start = mask_credentials(new or old), common_prefix(old, new)
    before = text[max(0, start - _CONTEXT) : start].rpartition("\n")[2]
    if len(before) == _CONTEXT:
        before = before.partition(" ")[2] or before
    quoted = shorten(before + text[start : start + _CONTEXT].partition("\n")[0], 2 * _CONTEXT)
    return f" (“{quoted}”)" if quoted else ""


def _value(text: str) -> str:
    return shorten(text, 40) or "unset"
