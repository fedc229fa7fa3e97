"""The commands that print and exit."""

from __future__ import annotations

import gc
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from cachetui.cli.own_sessions import own_sessions
from cachetui.cli.warning import warn
from cachetui.engine.loader import cores
from cachetui.engine.metrics import read_metrics
from cachetui.engine.reading import read_logs
from cachetui.errors import UsageError

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

    from cachetui.analysis.summary.findings import Findings
    from cachetui.analysis.turn import Turn

_WIDEST = 120


def run_report(options: Namespace) -> int:
    if options.share and options.by:
        raise UsageError("--share holds no names, so it cannot be grouped with --by")
    with _chosen(options) as findings:
        reading = read_metrics(options.metrics) if options.metrics and not (options.share or options.csv) else None
        if options.json:
            from cachetui.report.json_report import json_report

            sys.stdout.buffer.writelines(json_report(findings, options.by, reading))
        elif options.csv:
            from cachetui.report.csv_report import csv_report

            sys.stdout.buffer.writelines(csv_report(findings, options.by))
            _warn_of_problems(findings)
        elif options.share:
            from cachetui.report.share import share_report

            sys.stdout.write(share_report(findings))
        else:
            from cachetui.report.text_report import text_report

            console = _console()
            _show(console, text_report(findings, console.width, options.by, reading))
    return 0


def run_profile(options: Namespace) -> int:
    with _chosen(options) as findings:
        from cachetui.analysis.profile import profile_of
        from cachetui.report.profile_json import profile_json
        from cachetui.report.profile_report import profile_text

        if options.json:
            sys.stdout.buffer.write(profile_json(profile_of(findings)))
        else:
            console = _console()
            _show(console, profile_text(profile_of(findings), console.width))
        _warn_of_problems(findings)
    return 0


def run_check(options: Namespace) -> int:
    from cachetui.analysis.gate.policy import Policy
    from cachetui.analysis.gate.review import review
    from cachetui.report.check_json import result_of

    budgets = options.max_breaks, options.max_lost_tokens, options.max_lost_usd
    policy = Policy(tuple(options.allow), *budgets, options.min_hit_rate)
    baseline = nullcontext() if options.baseline is None else _read([options.baseline], options)
    with baseline as before, _read(options.paths, options) as findings:
        result = result_of(review(findings, policy, before))
    if options.json:
        sys.stdout.buffer.write(result.to_json() + b"\n")
    else:
        print(result)
    return 0 if result else 1


def run_compare(options: Namespace) -> int:
    from cachetui.analysis.summary.comparison import compare
    from cachetui.cli.narrowing import chosen, halves
    from cachetui.report.compare_report import compare_report

    with ExitStack() as stack:
        logs = [stack.enter_context(_read([path], options)) for path in (options.before, options.after) if path]
        runs = [chosen(findings, options) for findings in logs]
        for name, findings in zip((options.before, options.after), runs, strict=False):
            if not findings.billed:
                raise UsageError(f"{name} holds no {'such ' if options.where else ''}turns")
        before, after = halves(runs[0], options.at) if options.at else runs
        _show(_console(), compare_report(compare(before, after)))
        _warn_of_problems(*logs)
    return 0


def run_diff(options: Namespace) -> int:
    from cachetui.analysis.diff.inspection import Inspection
    from cachetui.report.diff_report import diff_report

    places = [_place(options.old), _place(options.new)]
    with _read(dict.fromkeys(path for path, _ in places), options) as findings:
        old, new = (_turn_at(findings, path, line) for path, line in places)
        console = _console()
        diverge, lines = diff_report(Inspection(old, new, findings.tree, findings.library), console.width)
        _show(console, lines)
        _warn_of_problems(findings)
    return int(diverge)


@contextmanager
def _chosen(options: Namespace) -> Iterator[Findings]:
    with _read(options.paths or [folder for folder in own_sessions() if Path(folder).exists()], options) as findings:
        from cachetui.cli.narrowing import chosen

        yield chosen(findings, options)


def _read(paths: Iterable[str], options: Namespace) -> AbstractContextManager[Findings]:
    gc.disable()  # nearly all that is made here is needed to the end
    return read_logs(paths, workers=cores(), server=options.server, merge_copies=options.command != "diff")


def _place(argument: str) -> tuple[str, int | None]:
    match = re.fullmatch(r"(.+):(\d{1,18})", argument)
    return (match[1], int(match[2])) if match and not Path(argument).exists() else (argument, None)


def _turn_at(findings: Findings, path: str, line: int | None) -> Turn:
    files = {
        file.number
        for file in findings.library.files
        if file.name == path or (Path(path).is_file() and Path(file.path).samefile(path))
    }
    turns = [turn for turn in findings.turns if turn.call.file in files and line in (None, turn.call.line)]
    name = f"{path}:{line}" if line else path
    if len(turns) > 1:
        raise UsageError(f"{name} holds {len(turns):,} requests; name one as {path}:LINE")
    if not turns:
        problem = next((p.message for p in findings.problems if p.file == path and line in (None, p.line)), None)
        raise UsageError(f"{name}: {problem or 'no request there'}")
    if turns[0].prompt is None:
        raise UsageError(f"{name}: the log does not hold the whole of that request")
    return turns[0]


def _console() -> Console:
    from rich.console import Console
    from rich.theme import Theme

    from cachetui.report.styled import TERMINAL_STYLES

    console = Console(theme=Theme(TERMINAL_STYLES), markup=False, highlight=False, emoji=False)
    console.width = min(console.width, _WIDEST) if console.is_terminal else _WIDEST
    return console


def _show(console: Console, renderables: Iterable[RenderableType]) -> None:
    from rich.console import Group

    with console.capture() as capture:
        console.print(Group(*renderables), crop=False)
    print(*(row.rstrip() for row in capture.get().rstrip("\n").split("\n")), sep="\n")


def _warn_of_problems(*runs: Findings) -> None:
    from cachetui.explain.notes import unread

    for warning in (warning for findings in runs for warning in (*findings.problems, *unread(findings))):
        warn(str(warning))
