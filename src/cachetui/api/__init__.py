"""The functions for Python. Both raise `cachetui.errors.UsageError` if no log can be read."""

from collections.abc import Iterable
from contextlib import ExitStack

from cachetui.analysis.gate.policy import Policy
from cachetui.analysis.gate.review import review
from cachetui.engine.reading import read_logs
from cachetui.engine.sources import LogSource
from cachetui.report.check_json import result_of
from cachetui.report.check_results import Break, CheckResult
from cachetui.report.json_report import analysis_of
from cachetui.report.results import Analysis

__all__ = ["Analysis", "Break", "CheckResult", "analyze", "check"]


def analyze(*sources: LogSource) -> Analysis:
    """All that `report --json` holds. A source is a path, or an iterable of requests or exchanges."""
    with read_logs(sources) as findings:
        return analysis_of(findings)


def check(
    *sources: LogSource,
    allow: Iterable[str] = (),
    max_breaks: int | None = None,
    max_lost_tokens: int | None = None,
    max_lost_usd: float | None = None,
    min_hit_rate: float | None = None,
    baseline: LogSource | None = None,
) -> CheckResult:
    """Fails on a break that the client could have avoided, on markers that the API refuses, or if it can judge nothing.

    `allow` exempts causes, patterns, or paths in the request. With no budget, one break fails the check.
    With a `baseline`, only what is new or worse counts.
    """
    names = (allow,) if isinstance(allow, str) else tuple(allow)
    policy = Policy(names, max_breaks, max_lost_tokens, max_lost_usd, min_hit_rate)
    with ExitStack() as stack:
        before = None if baseline is None else stack.enter_context(read_logs([baseline]))
        return result_of(review(stack.enter_context(read_logs(sources)), policy, before))
