"""The mending of a fault in words, shown on the user's own request."""

from contextlib import suppress

from cachetui.analysis.advice.changes import Mend, Way
from cachetui.analysis.advice.steps import Example
from cachetui.analysis.diff.blocks import Difference
from cachetui.analysis.diff.inspection import differences_behind
from cachetui.analysis.diff.patterns import common_ends
from cachetui.analysis.diff.texts import Texts, name_of
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes import Concurrent, ToolsChanged, fix
from cachetui.analysis.verdict.causes.markers import marker_name
from cachetui.analysis.verdict.outcome import Reason
from cachetui.credentials import mask_credentials
from cachetui.display import shorten, tokens
from cachetui.errors import UnreadableError
from cachetui.explain.recipe import QUOTED, Recipe, listed
from cachetui.providers.call import TOOLS

_IN_STEPS = {"window": ("old turns", "drop"), "truncated": ("old results", "cut")}


def mending(mend: Mend, example: Example, findings: Findings) -> Recipe:
    turn, reason = example
    difference = differences_behind(turn, findings.tree, findings.library).get(reason)
    text = how_to_mend(mend, turn, reason, difference)
    if mend.way is Way.IN_STEPS:
        before, after = f"{reason.path} changes each time one is due", f"it changes once in {mend.amount} times"
        return Recipe("fix_cause", text, "the history may grow by that much in between", before, after)
    assumes = "the prompts hold the same text, at the same times"
    if mend.way is Way.KEPT:
        assumes = f"the {tokens(mend.amount)} tokens that were dropped each time stay in the prompt"
    kind = "warm_first" if reason.cause is Concurrent else "fix_cause"
    with suppress(UnreadableError):
        if difference:
            return Recipe(kind, text, assumes, *_shown(mend, turn, reason, difference, findings))
    return Recipe(kind, text, assumes)


def how_to_mend(mend: Mend, turn: Turn, reason: Reason, difference: Difference | None) -> str:
    if mend.way is Way.IN_STEPS:
        what, verb = _IN_STEPS.get(reason.pattern or "", ("old images", "drop"))
        return f"Leave {what} as they are until {mend.amount} are due, and then {verb} those {mend.amount} at once."
    if text := _instead_of_the_usual_fix(mend, turn, reason):
        places_a_marker = False
    else:
        text = fix(turn, reason, difference)
        places_a_marker = reason.cause.fix_places_a_marker(turn, reason, difference)
    if mend.adds_a_marker and not places_a_marker:
        text += f" Put {marker_name(turn)} at the end of the text that such requests share."
    return text


def _instead_of_the_usual_fix(mend: Mend, turn: Turn, reason: Reason) -> str:
    if mend.way is Way.KEPT and reason.pattern == "edited":
        return f"Leave {reason.path} as it was first sent, and add what is new to the newest message, where it stays."
    if mend.way is Way.KEPT and reason.pattern == "removed" and reason.cause is not ToolsChanged:
        return f"Keep the block at {reason.path} in later requests."
    if mend.way is Way.BEHIND and reason.pattern == "removed" and turn.rules.markers:
        why = "a top-level cache_control, or middleware that marks the last block, has to go"
        if turn.rules.marks_the_end:
            why = "left alone, the server marks the very end"
        return (
            f"Put the last marker in front of the block at {reason.path}, which is sent for one turn only. "
            f"Set {marker_name(turn)} there yourself: {why}."
        )
    return ""


def _shown(mend: Mend, turn: Turn, reason: Reason, difference: Difference, findings: Findings) -> tuple[str, str]:
    spot, marker = difference.spot, " ◆" if turn.rules.markers else ""
    if reason.cause is ToolsChanged and reason.pattern == "reordered" and spot.byte is None and turn.prompt:
        texts = Texts(turn, findings.library)
        names = [name_of(texts.item(TOOLS, block)) or "?" for block in findings.tree.chain(turn.prompt.head.tools)]
        return f"tools: {listed(names)}", f"tools: {listed(sorted(names))}"
    varying, rest = _split(spot.old, spot.new or spot.old) if spot.byte is not None else (spot.new or spot.old, "")
    varies = f"“{shorten(varying, QUOTED)}”"
    steady = f"“{shorten(rest, QUOTED)}”" if rest.strip() else "…"
    if not turn.continues and reason.pattern in ("clock", "id", "edited", "added", "removed", "truncated"):
        return f"{spot.path}: {varies} {steady}", f"{spot.path}: {steady}{marker}, and then {varies}"
    if mend.way is Way.BEHIND and reason.pattern == "removed":
        return f"newest message: … {varies}{marker}", f"newest message: …{marker} {varies}"
    if mend.way is Way.BEHIND:
        return f"{spot.path}: {varies} {steady}", f"{spot.path}: {steady} · newest message: …{marker} {varies}"
    start = max(0, common_ends(spot.old, spot.new)[0] - QUOTED // 3)
    now, first = (shorten(mask_credentials(side)[start:], 2 * QUOTED) or "(nothing)" for side in (spot.new, spot.old))
    return f"{spot.path}: {now}", f"{spot.path}: {first}"


def _split(old: str, new: str) -> tuple[str, str]:
    """The line in which a text first differs from another, and the start of what follows it unchanged."""
    start, new = common_ends(old, new)[0], mask_credentials(new)
    top = new.rfind("\n", 0, start) + 1
    if start - top > QUOTED:
        top = new.find(" ", start - QUOTED * 2 // 3, start) + 1 or start
    line, _, rest = new[top:].partition("\n")
    known = set(old.split("\n"))
    return line, next((each for each in rest.split("\n") if len(each) > QUOTED // 2 and each in known), rest[:200])
