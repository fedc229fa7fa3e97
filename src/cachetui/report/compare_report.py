"""Two runs side by side."""

from collections.abc import Callable, Iterator

from rich.console import RenderableType
from rich.table import Table

from cachetui.analysis.summary.comparison import Comparison
from cachetui.analysis.summary.groups import CauseGroup
from cachetui.display import dollars, tokens
from cachetui.report import styled
from cachetui.report.styled import line

_ROWS: dict[str, tuple[str, Callable[[float], str]]] = {
    "turns": ("Turns", "{:,}".format),
    "cost_per_turn": ("Cost a turn", dollars),
    "lost_per_turn": ("Lost a turn", dollars),
    "lost_tokens_per_turn": ("Tokens lost a turn", tokens),
    "prompt_per_turn": ("Prompt tokens a turn", tokens),
    "hit_rate": ("Read", "{:.0%}".format),
}


def compare_report(comparison: Comparison) -> Iterator[RenderableType]:
    before, after = comparison.before, comparison.after
    table = Table(box=None, header_style="muted", pad_edge=False)
    table.add_column()
    for heading in ("Before", "After", "Change"):
        table.add_column(heading, justify="right")
    for field, (name, show) in _ROWS.items():
        old, new = getattr(before, field), getattr(after, field)
        if old is not None and new is not None:
            change = f"{new / old - 1:+.0%}" if old and field.endswith("per_turn") else ""
            table.add_row(name, show(old), show(new), change)
    yield table
    if before.pauses or after.pauses:
        old, new = (f"{run.pauses} ({dollars(run.lost_to_pauses)})" for run in (before, after))
        yield line((f"Idle gaps are left out of those figures. Expiries: {old} before, {new} after.", "muted"))
    yield line("")
    for group in comparison.gone:
        yield line(("Gone       ", "good"), _name(group), (f"  was {_rate(group, before.turns)}", "muted"))
    for was, group in comparison.remaining:
        rates = f"  {_rate(group, after.turns)}, was {_rate(was, before.turns)}"
        yield line(("Remaining  ", "break"), _name(group), (rates, "muted"))
    for group in comparison.new:
        yield line(("New        ", "break"), _name(group), (f"  {_rate(group, after.turns)}", "muted"))
    if not (comparison.gone or comparison.remaining or comparison.new):
        yield line("Neither run has a break to compare.")


def _name(group: CauseGroup) -> str:
    return group.reason.label + (f" at {group.path}" if group.path else "")


def _rate(group: CauseGroup, turns: int) -> str:
    return f"{styled.loss(group)} in {len(group.turns) + len(group.behind):,} of {turns:,} turns"
