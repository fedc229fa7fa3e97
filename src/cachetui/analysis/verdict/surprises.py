"""Why a read that the rules promised did not come, as far as the log can tell."""

from contextlib import suppress

from cachetui.analysis.diff.changes import Changes
from cachetui.analysis.diff.texts import Texts, text_of
from cachetui.analysis.diff.values import Spot, first_difference
from cachetui.analysis.matching.baseline import Match
from cachetui.analysis.prompt import Prompt, Tree
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes import Cause, Reason, Verdict, decide, is_noise
from cachetui.errors import UnreadableError
from cachetui.providers.blocks import ROOT, Block, Kind
from cachetui.providers.call import MESSAGES, SUSPECT

_RESPONSE_UNDER_WAY = 5  # seconds, where the log has no duration
_ECHO_SLACK = 4  # tokens that end a reply and are not echoed


def explain(turn: Turn, prompt: Prompt, match: Match, tree: Tree, changes: Changes) -> list[Reason]:
    baseline, old = match.turn, match.prompt
    changed = [path for layer, path in old.head.settings_unlike(prompt.head) if layer == SUSPECT]
    reasons = [Reason(Cause.SETTINGS_CHANGED, "likely", path) for path in changed]
    route, before = turn.call.route, baseline.call.route
    if route.upstream and before.upstream and route.upstream != before.upstream:
        reasons.append(Reason(Cause.REROUTED))
    elif route.host and before.host and route.host != before.host:
        reasons.append(Reason(Cause.REROUTED, "likely"))
    assumed = 0 if match.is_echoed_by(prompt) else _RESPONSE_UNDER_WAY
    underway = baseline.call.first_byte or baseline.call.duration or assumed
    gap = turn.since(baseline)
    if gap is not None and gap < underway and baseline.bill.read < (turn.expected_read or 0):
        reasons.append(Reason(Cause.CONCURRENT, "likely"))
    if match.continues and turn.rules.markers:
        reasons += _done_by_server(turn, prompt, old, tree, changes)
    return reasons


def _done_by_server(turn: Turn, prompt: Prompt, old: Prompt, tree: Tree, changes: Changes) -> list[Reason]:
    messages = tree.chain(prompt.last)
    history, added = messages[: old.last.depth], messages[old.last.depth :]
    if not turn.rules.keeps_thinking and any(map(_is_user_text, added)):
        since = max((block.depth for block in history if _is_user_text(block)), default=0)
        if thinking := next((block for block in history[since:] if block.kind is Kind.THINKING), None):
            path = "messages"
            with suppress(UnreadableError):
                path = changes.texts(turn).item(MESSAGES, thinking).path
            return [Reason(Cause.MESSAGES_CHANGED, "likely", path, pattern="thinking_dropped", by_server=True)]
    edits_context = any(setting.path == "context_management" for setting in prompt.head.settings)
    if edits_context and turn.baseline and turn.bill.prompt < 0.8 * turn.baseline.bill.prompt:
        return [Reason(Cause.COMPACTED, "likely", by_server=True)]
    if any(block.kind is Kind.IMAGE for block in added) and all(block.kind is not Kind.IMAGE for block in history):
        return [Reason(Cause.SETTINGS_CHANGED, "likely", "images", by_server=True)]
    return []


def _is_user_text(block: Block) -> bool:
    return block.kind.is_text and not block.round & 1


def judge_echo(turn: Turn, prompt: Prompt, match: Match, tree: Tree, changes: Changes) -> Verdict | None:
    """A server that caches its own reply reads on into it, if the client sends the reply back unchanged."""
    before, bill = match.turn.bill, turn.bill
    lost: float = min(before.prompt + before.output, bill.prompt) - bill.read - _ECHO_SLACK
    if is_noise(lost, bill.prompt, visible_change=True, automatic=True):
        return None
    echo = echoed_blocks(match.prompt, prompt, tree)
    lost = min(lost, sum(block.size for block in echo) * bill.prompt / max(prompt.weight, 1))
    with suppress(UnreadableError):
        spot = echo_difference(changes.texts(match.turn), changes.texts(turn), echo)
        if spot and not is_noise(lost, bill.prompt, visible_change=True, automatic=True):
            reason = Reason(Cause.MESSAGES_CHANGED, "proven", spot.path, spot.byte, spot.pattern)
            return decide([reason], turn.call.diagnosis, lost, estimated=True)
    return None


def echoed_blocks(old: Prompt, new: Prompt, tree: Tree) -> list[Block]:
    return [block for block in tree.chain(new.last, old.last.depth) if block.round == old.last.round + 1]


def echo_difference(replied: Texts, echoing: Texts, echo: list[Block]) -> Spot | None:
    for item, block in zip(replied.reply(), echo, strict=False):
        if ROOT.then_item(item).digest != block.digest:
            sent = echoing.item(MESSAGES, block)
            if item.kind is Kind.THINKING and sent.kind is not Kind.THINKING:
                return Spot(sent.path, "thinking_dropped", text_of(item.value), "")
            return first_difference(item.value, sent.value, sent.path)
    return None
