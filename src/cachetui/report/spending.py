"""The report's tables of where the money went."""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice

from rich.console import RenderableType
from rich.table import Table

from cachetui.analysis.summary.breakdown import breakdown
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.keys import OF_TIME
from cachetui.analysis.summary.timeline import DAY, Step
from cachetui.analysis.summary.turns import Turns
from cachetui.display import dollars, local_time, shorten, tokens
from cachetui.explain.titles import title_of
from cachetui.report.styled import heading, line, more

_CONVERSATIONS_SHOWN, _DAYS_SHOWN, _GROUPS_SHOWN = 5, 7, 50
_NAME_LENGTH = 60


def by_key(findings: Findings, name: str) -> Iterator[RenderableType]:
    groups = breakdown(findings, name)
    shown = groups[-_GROUPS_SHOWN:] if name in OF_TIME else groups[:_GROUPS_SHOWN]
    yield heading(f"By {name}")
    if name == "conversation":
        yield _table((f"{value}  {_title(turns, findings)}", turns) for value, turns in shown)
    else:
        yield _table((shorten(value, _NAME_LENGTH) or "(none)", turns) for value, turns in shown)
    yield from more(len(groups) - len(shown))


def costliest_conversations(findings: Findings) -> Iterator[RenderableType]:
    conversations = findings.conversations.values()
    if len(conversations) > 1 and findings.totals.cost_usd:
        costliest = sorted(conversations, key=_cost, reverse=True)[:_CONVERSATIONS_SHOWN]
        yield heading(f"Costliest of {len(conversations):,} conversations")
        yield _table((_title(turns, findings), turns) for turns in costliest)


def latest_days(findings: Findings) -> Iterator[RenderableType]:
    newest_first = groupby(reversed(findings.billed), Step(DAY))
    days = [Turns(reversed(list(turns))) for day, turns in islice(newest_first, _DAYS_SHOWN) if day]
    if len(days) > 1 and findings.totals.cost_usd:
        yield heading("Latest days")
        yield _table((local_time(turns[0].call.order, "%a %b %d %Y"), turns) for turns in days)


def _cost(turns: Turns) -> float:
    return sum([turn.cost or 0 for turn in turns])  # a whole tally of each would take five times as long


def _title(turns: Turns, findings: Findings) -> str:
    title = title_of(turns[0].conversation, findings).short(_NAME_LENGTH)
    return f"{local_time(turns[-1].call.started, '%b %d')}  {title}".strip()


def _table(rows: Iterable[tuple[str, Turns]]) -> Table:
    table = Table(box=None, header_style="muted", pad_edge=False)
    table.add_column("spent", justify="right", no_wrap=True, min_width=9)
    for name in ("lost", "read", "turns"):
        table.add_column(name, justify="right", no_wrap=True)
    table.add_column()
    for name, turns in rows:
        totals = turns.tally.totals
        lost = dollars(totals.lost_usd) if totals.lost_usd else f"{tokens(totals.lost_tokens)} tok"
        table.add_row(
            line(dollars(totals.cost_usd)),
            line((lost if totals.breaks else "", "break")),
            line(("" if totals.hit_rate is None else f"{int(100 * totals.hit_rate)}%", "muted")),
            line((f"{totals.turns:,}", "muted")),
            line(name),
        )
    return table
