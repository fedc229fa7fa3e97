"""Two runs side by side."""

from collections.abc import Callable, Iterator
from math import floor, log10

from rich.console import RenderableType
from rich.table import Table

from cachetui.analysis.summary.comparison import Comparison, Run
from cachetui.analysis.summary.faults import Fault
from cachetui.display import dollars, dollars_or_tokens, tokens
from cachetui.report.styled import line


def _small_dollars(amount: float) -> str:
    """With three figures, so that the change beside it can be seen."""
    return f"${amount:.{min(7, 2 - floor(log10(amount)))}f}" if 0 < amount < 1 else dollars(amount)


_ROWS: dict[str, tuple[str, Callable[[float], str]]] = {
    "cost_per_turn": ("Cost a turn", _small_dollars),
    "cost_per_turn_without_expiries": ("  without expiries", _small_dollars),
    "lost_per_turn": ("Lost a turn", _small_dollars),
    "lost_tokens_per_turn": ("Tokens lost a turn", tokens),
    "prompt_per_turn": ("Prompt tokens a turn", tokens),
    "hit_rate": ("Read", "{:.0%}".format),
    "turns": ("Turns", "{:,}".format),
    "cost": ("Cost in all", dollars),
}


def compare_report(comparison: Comparison) -> Iterator[RenderableType]:
    before, after, faults = comparison
    yield _table(before, after)
    yield from (line((words, "muted")) for words in _notes(before, after))
    yield line("")
    gone = ("Not judged ", "muted") if after.is_mostly_unlinked else ("Gone       ", "good")
    for fault in faults.gone:
        yield line(gone, _name(fault), (f"  was {_rate(fault, before)}", "muted"))
    for was, fault in faults.remaining:
        moved = f", moved from {_name(was)}" if _name(was) != _name(fault) else ""
        rates = f"  {_rate(fault, after)}, was {_rate(was, before)}"
        yield line(("Remaining  ", "break"), _name(fault) + moved, (rates, "muted"))
    for fault in faults.new:
        yield line(("New        ", "break"), _name(fault), (f"  {_rate(fault, after)}", "muted"))
    if not any(faults):
        is_blind = before.is_mostly_unlinked or after.is_mostly_unlinked
        yield line("Breaks are not judged: go by the cost." if is_blind else "Neither run has a break to compare.")


def _table(before: Run, after: Run) -> Table:
    table = Table(box=None, header_style="muted", pad_edge=False)
    table.add_column()
    for heading in ("Before", "After", "Change"):
        table.add_column(heading, justify="right")
    for field, (name, show) in _ROWS.items():
        if field == "cost_per_turn_without_expiries" and not (before.expiries or after.expiries):
            continue
        old, new = getattr(before, field), getattr(after, field)
        if old is not None or new is not None:
            change = f"{new / old - 1:+.0%}" if old and new is not None and "per_turn" in field else ""
            table.add_row(name, *("–" if figure is None else show(figure) for figure in (old, new)), change)
    return table


def _notes(before: Run, after: Run) -> Iterator[str]:
    if before.expiries or after.expiries:
        old, new = (f"{run.expiries:,} ({dollars(run.lost_to_expiries)})" for run in (before, after))
        yield f"Expiries: {old} before, {new} after. Go by the cost without them only if the pauses differed."
    if max(before.unlinked_turns, after.unlinked_turns) > 1:
        old, new = (f"{run.unlinked_turns:,}" for run in (before, after))
        yield f"Turns with no request and no link, where no break can show: {old} before, {new} after."
    if before.unpriced_turns or after.unpriced_turns:
        old, new = (f"{run.unpriced_turns:,}" for run in (before, after))
        yield f"Turns with no price or no usage, left out of the cost: {old} before, {new} after."


def _name(fault: Fault) -> str:
    return fault.reason.label + (f" at {path}" if (path := fault.path) else "")


def _rate(fault: Fault, run: Run) -> str:
    extent = f"in {len(fault.reasons):,} of {run.turns:,} turns"
    if not fault.leading:
        return f"a second cause {extent}"
    return f"{dollars_or_tokens(fault.lost_usd, fault.lost_tokens)} {extent}"
