"""Pieces of styled text that the reports and the screen share. Styles are named, and each front end defines them."""

from rich.text import Text

from cachetui.analysis.diff.blocks import Difference
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.groups import CauseGroup
from cachetui.analysis.summary.volatility import preamble_variants
from cachetui.analysis.turn import Turn
from cachetui.display import counted, dollars, dollars_or_tokens, safe, tokens
from cachetui.explain.excerpts import excerpt
from cachetui.explain.explanation import Explanation

TERMINAL_STYLES = {
    "break": "bold red",
    "good": "cyan",
    "muted": "dim",
    "strong": "bold",
    "removed": "reverse yellow",
    "added": "reverse cyan",
}


def line(*parts: str | tuple[str, str]) -> Text:
    """The one way in which text reaches a terminal: never as markup, and with its controls made visible."""
    return Text.assemble(*(safe(part) if isinstance(part, str) else (safe(part[0]), part[1]) for part in parts))


def heading(title: str) -> Text:
    return Text("\n") + line((title, "strong"))


def more(count: int) -> list[Text]:
    return [line((f"  … and {count:,} more, which --json lists.", "muted"))] if count > 0 else []


def summary_parts(findings: Findings) -> list[tuple[str, str]]:
    totals = findings.totals
    parts = [(counted(totals.turns, "turn"), "")]
    if totals.hit_rate is not None:
        parts.append((f"{int(totals.hit_rate * 100)}% read", ""))
    if totals.cost_usd is not None:
        is_whole = findings.turns.tally.with_cost >= findings.turns.tally.with_usage
        parts.append((f"{'' if is_whole else 'at least '}{dollars(totals.cost_usd)} spent", ""))
    if failed := len(findings.turns) - totals.turns:
        parts.insert(1, (f"{failed:,} failed", "" if totals.turns else "break"))
    if findings.refused:
        parts.append((f"{len(findings.refused):,} refused", "break"))
    if not totals.turns:
        return parts
    if totals.breaks:
        lost = dollars_or_tokens(totals.lost_usd, totals.lost_tokens)
        return [*parts, (f"{lost} lost in {counted(totals.breaks, 'break')}", "break")]
    return parts if findings.refused else [*parts, without_breaks(findings)]


def without_breaks(findings: Findings) -> tuple[str, str]:
    """What can be said of turns that show none."""
    unlinked = len(findings.unlinked)
    judged = len(findings.billed) - unlinked
    if findings.is_mostly_unlinked:
        return f"only {judged:,} judged" if judged else "not judged", "muted"
    # A log's first turn never has an earlier one.
    return f"no breaks in {judged:,} judged" if unlinked > 1 else "no breaks", "good"


def summary(parts: list[tuple[str, str]]) -> Text:
    return line((" · ", "muted")).join(map(line, parts))


def caching_balance(findings: Findings) -> tuple[str, str] | None:
    cost, without = findings.totals.cost_usd, findings.cost_without_caching
    if cost is None or without is None or abs(cost - without) < 5e-5:
        return None
    with_none = f"with none, this would have cost {dollars(without)}."
    if cost > without:
        return f"Caching is a net loss of {dollars(cost - without)}: {with_none}", "break"
    return f"Caching saved {dollars(without - cost)}: {with_none}", ""


def peak_rate(findings: Findings) -> str | None:
    counts = {turn.rules.reads_count_to_limit for turn in findings.billed if _is_rate_limited(turn)}
    if not counts or not (peaks := findings.peak_per_minute):
        return None
    if len(counts) > 1:
        which = "depends on the model"
    elif counts == {True}:
        which = "is the first"
    else:
        which = "is usually the second"
    return (
        f"Peak input a minute: {tokens(peaks[0])} tokens with cache reads, {tokens(peaks[1])} without. "
        f"The one that a rate limit counts {which}."
    )


def _is_rate_limited(turn: Turn) -> bool:
    return not (turn.rules.self_hosted or turn.bill.summed)


def loss(group: CauseGroup) -> str:
    if not group.lost_tokens:
        return "–"
    return f"{tokens(group.lost_tokens)} tok" if group.lost_usd is None else dollars(group.lost_usd)


def extent(group: CauseGroup) -> str:
    if not group.turns:
        return f"a second cause in {counted(len(group.behind), 'turn')}"
    behind = f", and a second cause in {len(group.behind):,}" if group.behind else ""
    return counted(len(group.turns), "turn") + behind


def place(difference: Difference) -> str:
    spot = difference.spot
    named = f" ({difference.name})" if difference.name else ""
    return f"{spot.path}{named}" + (f", byte {spot.byte:,}" if spot.byte is not None else "")


def difference_lines(difference: Difference, width: int) -> list[Text]:
    old, new, caret = excerpt(difference.spot, max(10, width - 3))
    nothing = ("(nothing)", "muted")
    return [
        *(
            line((sign, "strong"), side.before, (side.changed, style), side.after if any(side) else nothing)
            for sign, side, style in (("- ", old, "removed"), ("+ ", new, "added"))
        ),
        line(" " * (caret + 2), ("▲", "break")),
    ]


def statement(explanation: Explanation) -> Text:
    return line(explanation.sentence, _aside(explanation.aside))


def evidence_lines(explanation: Explanation, width: int) -> list[Text]:
    difference = explanation.difference
    return [line(place(difference)), *difference_lines(difference, width)] if difference else []


def remark_lines(explanation: Explanation) -> list[Text]:
    return [
        line((f"{lead}: " if lead else "", "good" if lead == "Fix" else "strong"), text, _aside(aside))
        for lead, text, aside in explanation.remarks
    ]


def _aside(words: str) -> tuple[str, str]:
    return f" ({words})" if words else "", "muted"


def observations(findings: Findings) -> list[str]:
    """What stands beside the advice without being any."""
    remarks = []
    if variants := preamble_variants(findings):
        divider = f", which differ at {variants.path} ({variants.pattern})" if variants.path else ""
        remarks.append(
            f"{variants.versions:,} variants of one preamble split {counted(variants.turns, 'turn')}{divider}."
        )
    return [*remarks, *filter(None, [peak_rate(findings)])]
