"""The report for people: totals, causes by money, advice."""

from collections.abc import Iterator
from dataclasses import replace

from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from cachetui.analysis.summary.capacity import capacity_of
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.groups import CauseGroup
from cachetui.analysis.summary.waiting import NOTICEABLE, extra_wait
from cachetui.analysis.verdict.causes import Compacted
from cachetui.analysis.verdict.excuses import WORDS
from cachetui.display import dollars, span, tokens
from cachetui.engine.metrics import Reading
from cachetui.explain.explanation import Remark, explain_advice, explain_cause, explain_outcome
from cachetui.explain.notes import failed_calls, notes
from cachetui.explain.onset import when_and_where
from cachetui.explain.plan import plan_of
from cachetui.report import spending, styled
from cachetui.report.server_report import server_lines, server_title
from cachetui.report.styled import heading, line, more

_CAUSES_SHOWN, _ADVICE_SHOWN, _REFUSALS_SHOWN, _PROBLEMS_SHOWN = 10, 10, 5, 20
_INDENT = 11
_EXCUSE_SHOWN = 0.05  # of the tokens paid for


def text_report(
    findings: Findings, width: int, by: str | None = None, reading: Reading | None = None
) -> Iterator[RenderableType]:
    totals = findings.totals
    yield styled.summary(styled.summary_parts(findings))
    counts = {"read": totals.read, "written": totals.write, "uncached": totals.uncached, "output": totals.output}
    if known := [f"{tokens(count)} {name}" for name, count in counts.items() if count is not None]:
        yield line((f"Tokens: {' · '.join(known)}", "muted"))
    yield from _split(findings)
    if balance := styled.caching_balance(findings):
        yield line(balance)
    if by:
        yield from spending.by_key(findings, by)
    if findings.causes:
        yield heading("Causes")
        for group in findings.causes[:_CAUSES_SHOWN]:
            yield from _cause(findings, group, width - _INDENT)
        yield from more(len(findings.causes) - _CAUSES_SHOWN)
    yield from _failures(findings)
    yield from _server(findings, reading, width)
    yield from _plan(findings)
    if not by:
        yield from spending.costliest_conversations(findings)
        yield from spending.latest_days(findings)
    if remarks := styled.observations(findings) + notes(findings):
        yield heading("Notes")
        yield from (_indented(line(remark), 2) for remark in remarks)
    if findings.problems:
        yield heading("Problems")
        yield from (_unbroken(line(f"  {problem}")) for problem in findings.problems[:_PROBLEMS_SHOWN])
        yield from more(len(findings.problems) - _PROBLEMS_SHOWN)


def _split(findings: Findings) -> Iterator[Text]:
    new, lost, excused = findings.new_tokens, findings.totals.lost_tokens, sum(findings.excused.values())
    if paid := new + lost + excused:
        shares = f"{tokens(new)} new · {tokens(lost)} lost · {tokens(excused)} excused"
        yield line((f"Of the {tokens(paid)} input tokens paid for: {shares}", "muted"))
    for name, count in findings.excused.items():
        if count >= _EXCUSE_SHOWN * paid:
            yield line((f"{tokens(count):>9}  excused: {WORDS[name]}", "muted"))


def _failures(findings: Findings) -> Iterator[RenderableType]:
    if failures := failed_calls(findings):
        yield heading("Failed calls")
        yield from (_unbroken(line(f"  {failure}")) for failure in failures[:_PROBLEMS_SHOWN])
        yield from more(len(failures) - _PROBLEMS_SHOWN)
    if findings.refused:
        yield heading("Requests that the API refuses")
        for turn, why in findings.refused[:_REFUSALS_SHOWN]:
            yield _unbroken(line(f"  {findings.address_of(turn)}"))
            yield _indented(line(why), 4)
        yield from more(len(findings.refused) - _REFUSALS_SHOWN)


def _cause(findings: Findings, group: CauseGroup, width: int) -> Iterator[RenderableType]:
    explanation, reason = explain_cause(findings, group), group.reason
    listed = plan_of(findings).items[:_ADVICE_SHOWN]
    if (advice := plan_of(findings).advice_on(group.example, reason)) in listed:  # it is said once, there
        pointer = Remark("Fix", f"advice {listed.index(advice) + 1}, below.")
        explanation = replace(explanation, remarks=(pointer, *explanation.remarks[1:]))
    details = [styled.extent(group)]
    if group.lost_usd:
        details.append(f"{tokens(group.lost_tokens)} tokens")
    if (waited := sum(extra_wait(each) or 0 for each in group.turns)) >= NOTICEABLE:
        details.append(f"{span(waited)} of {'prefill' if group.example.call.prefill else 'waiting'}")
    style = "good" if reason.cause is Compacted else "break"
    yield line((f"{styled.loss(group):>9}  {explanation.title}", style), (f"  {' · '.join(details)}", "muted"))
    if words := when_and_where(group.key, findings):
        yield _indented(line((words, "strong")))
    yield _unbroken(line(" " * _INDENT, (explanation.source, "muted")))
    yield _indented(styled.statement(explanation))
    yield from map(_indented, (*styled.evidence_lines(explanation, width), *styled.remark_lines(explanation)))


def _server(findings: Findings, reading: Reading | None, width: int) -> Iterator[RenderableType]:
    capacity = capacity_of(findings)
    if lines := server_lines(capacity, reading, width - 2):
        yield heading(server_title(capacity, reading))
        yield from (line("  ") + each for each in lines)


def _plan(findings: Findings) -> Iterator[RenderableType]:
    plan = plan_of(findings)
    if plan.items:
        yield heading("Advice")
    for number, advice in enumerate(plan.items[:_ADVICE_SHOWN], 1):
        explanation = explain_advice(advice)
        yield line((f"{dollars(advice.saves_usd):>9}  ", "good"), (f"{number}. {explanation.title}", "strong"))
        yield from map(_indented, (styled.statement(explanation), *styled.remark_lines(explanation)))
    yield from more(len(plan.items) - _ADVICE_SHOWN)
    if outcome := explain_outcome(plan):
        yield _indented(line((outcome, "good")), 2)


def _indented(text: Text, cells: int = _INDENT) -> Padding:
    return Padding(text, (0, 0, 0, cells), expand=False)


def _unbroken(text: Text) -> Text:
    """For a file and line, which must stay in one piece to be clicked or copied."""
    text.no_wrap, text.overflow = True, "ignore"
    return text
