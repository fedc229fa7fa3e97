"""Each change in words, with the real knob, and shown on the user's own request."""

from contextlib import suppress

from cachetui.analysis.advice.changes import (
    PING_EVERY,
    CapResults,
    Change,
    Compact,
    DropTools,
    Lifetime,
    Markers,
    Mend,
)
from cachetui.analysis.advice.steps import Example, Stream
from cachetui.analysis.diff.texts import Texts
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes.markers import marker_name
from cachetui.display import span, tokens
from cachetui.errors import UnreadableError
from cachetui.explain.mending import mending
from cachetui.explain.recipe import Recipe
from cachetui.explain.slimming import capping_results, dropping_tools
from cachetui.providers.call import HOUR
from cachetui.providers.clients import CLIENTS

_SAME_PAUSES = "the pauses between requests stay as they were"
_PREVIOUS_END = "the block that ended the previous request"


def recipe(change: Change, streams: tuple[Stream, ...], findings: Findings) -> Recipe:
    stream = streams[0]
    match change:
        case Mend():
            return mending(change, example_of(change, streams, findings), findings)
        case Markers():
            return _markers(change, stream, findings)
        case Lifetime():
            return _keep_warm(change) if change.pings else _lifetime(change, stream)
        case Compact():
            return _compact(change, stream)
        case DropTools():
            return dropping_tools(streams, findings)
        case CapResults():
            return capping_results(streams, findings)


def example_of(mend: Mend, streams: tuple[Stream, ...], findings: Findings) -> Example:
    """The turn that its cause shows, if the same words fit it."""
    usual = streams[0].examples[mend.fault]
    group = next((group for group in findings.causes if group.key == mend.fault), None)
    faulty = (step.turn for stream in streams for step in stream.faulty)
    if group and group.example.continues == usual.turn.continues and group.example in faulty:
        return Example(group.example, group.reason)
    return usual


def _markers(markers: Markers, stream: Stream, findings: Findings) -> Recipe:
    turn = max((steps[-1].turn for steps in stream.conversations), key=lambda turn: bool(turn.verdict.lost))
    knob, explicit = marker_name(turn), 'Set prompt_cache_options.mode to "explicit"'
    assumes, before = "the prompts and their timing stay as they were", f"◆ {_marked(turn, findings)}"
    if markers is Markers.NONE:
        how = explicit if stream.sender.marks_the_end else "Drop the markers"
        return Recipe(
            "drop_markers", f"{how}: too little of what they write is ever read.", assumes, before, "◆ nowhere"
        )
    stable = "the end of the text that all such requests share" if stream.stable else "the end of the system prompt"
    in_words, in_short = [stable], [stable]
    if stream.stable:
        in_short = [_end_of_stable_text(stream, findings) or f"the first {tokens(stream.stable)} tokens"]
    if markers is not Markers.STABLE and not stream.sender.marks_the_end:
        in_words.append("the newest block that the next request will repeat")
        in_short.append("the newest block")
    if markers is Markers.PREVIOUS:
        in_words.append(_PREVIOUS_END)
        in_short.append(_PREVIOUS_END)
    text = f"Put {knob} on {' and on '.join(in_words)}, and nowhere else."
    if markers is Markers.STABLE and stream.sender.marks_the_end:
        text += f" {explicit}."
    return Recipe("move_markers", text, assumes, before, f"◆ {', '.join(in_short)}")


def _marked(turn: Turn, findings: Findings) -> str:
    texts, markers = Texts(turn, findings.library), turn.prompt.markers if turn.prompt else ()
    if not turn.shows_markers:
        return "not in the log"
    with suppress(UnreadableError):
        paths = [texts.item(marker.layer, findings.tree[marker.block]).path for marker in markers if marker.block]
        return ", ".join(paths) or "nowhere"
    return "as logged"


def _end_of_stable_text(stream: Stream, findings: Findings) -> str | None:
    """Its path, if it is the end of a block."""
    turn = next(steps[0].turn for steps in stream.conversations if steps[0].stable == stream.stable)
    if turn.prompt is None or turn.shared < turn.prompt.weight * stream.stable / turn.bill.prompt / 2:
        return None
    with suppress(UnreadableError):
        for layer, blocks in enumerate(turn.prompt.layers(findings.tree)):
            for block in blocks:
                if turn.prompt.head.weights[layer] + block.weight == turn.shared:
                    return Texts(turn, findings.library).item(layer, block).path
    return None


def _lifetime(lifetime: Lifetime, stream: Stream) -> Recipe:
    is_long, client = lifetime.seconds == HOUR, CLIENTS.get(stream.sender.client)
    name, ttl = ("1-hour", "1h") if is_long else ("5-minute", "5m")
    why = "The pauses that it bridges outweigh" if is_long else "The hour bridges too few pauses to pay for"
    if client and client.lifetime_settings:
        setting = client.lifetime_settings[stream.sender.is_side]
        value, other = client.lifetime_values[is_long], client.lifetime_values[not is_long]
        how = f'set {setting} to "{value}" in {client.settings_place}'
        before, after = f'"{setting}": "{other}"', f'"{setting}": "{value}"'
    else:
        is_converse = stream.first.call.route.dialect == "converse"
        knob, kind = ("cachePoint", "default") if is_converse else ("cache_control", "ephemeral")
        how = f'add "ttl": "1h" to every {knob}' if is_long else f'take "ttl": "1h" off every {knob}'
        short, long = f'"{knob}": {{"type": "{kind}"}}', f'"{knob}": {{"type": "{kind}", "ttl": "1h"}}'
        before, after = (short, long) if is_long else (long, short)
    text = f"Use the {name} lifetime: {how}. {why} its dearer writes."
    return Recipe(f"ttl_{ttl}", text, _SAME_PAUSES, before, after)


def _keep_warm(lifetime: Lifetime) -> Recipe:
    times = "once at most" if lifetime.pings == 1 else f"up to {lifetime.pings} times"
    text = f"After each request, resend it with max_tokens: 0 every {span(PING_EVERY)} of quiet, {times}."
    return Recipe("keep_warm", text, f"{_SAME_PAUSES}; pings after a conversation's last turn are paid for too")


def _compact(compact: Compact, stream: Stream) -> Recipe:
    peak = max(step.size for step in stream.steps)
    client = CLIENTS.get(stream.sender.client)
    how = f"Run {client.compact_command} in {client.title}" if client else "Compact"
    text = f"{how} once a prompt passes {tokens(compact.at)} tokens, the size that paid best of those tried."
    grounds = "as this log's own compactions did" if compact.is_observed else "with no file read again"
    assumes = f"a prompt comes down to {tokens(compact.down_to)} tokens, {grounds}, and the work goes on as well"
    return Recipe(
        "compact", text, assumes, f"prompts of up to {tokens(peak)} tokens", f"up to about {tokens(compact.at)}"
    )
