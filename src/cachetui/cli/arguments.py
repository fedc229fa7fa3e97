"""The commands and their options."""

import argparse
from collections.abc import Callable
from typing import TypeVar

from cachetui import __version__
from cachetui.filters import Filter, parse_condition, parse_moment
from cachetui.providers.servers import SERVERS

T = TypeVar("T")

_EXAMPLES = """\
examples:
  cachetui                             follow your own coding agents' sessions
  cachetui demo                        see it at work, with no key and no network
  cachetui record -- python agent.py   log a program's LLM calls to ./logs
  cachetui tail logs/                  watch them live
  cachetui report --since yesterday    why was yesterday expensive?
  cachetui profile                     what did it go on?
  cachetui diff a.jsonl:4 a.jsonl:5    the first byte at which two requests part
  cachetui check logs/                 fail CI on an avoidable break

Formats are recognised by content. Exit 2 means a wrong call, or no readable log."""
_SHELLS = ("bash", "zsh", "fish")
_KEYS = "day, hour, model, project, client, conversation, or a tag"


class _Once(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, options: argparse.Namespace, value: object, flag: str | None = None
    ) -> None:
        if getattr(options, self.dest) is not None:
            parser.error(f"{flag} takes one key; choose within the other with --where")
        setattr(options, self.dest, value)


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="cachetui",
        description="Shows which turn broke an LLM prompt cache, at which byte, what it cost, and what to change.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"cachetui {__version__}")
    parser.add_argument("--completion", choices=_SHELLS, help="print a completion script for that shell")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, purpose: str, *parents: argparse.ArgumentParser) -> argparse.ArgumentParser:
        added = commands.add_parser(
            name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.", parents=parents
        )
        added.add_argument("--debug-log", metavar="FILE", help="write a log for a bug report, with no text from yours")
        return added

    parser.set_defaults(since=None, until=None, where=None, server=None, metrics=None)
    served, screen = argparse.ArgumentParser(add_help=False), argparse.ArgumentParser(add_help=False)
    served.add_argument("--server", choices=SERVERS, help="the self-hosted server, where its responses do not say")
    sifted = argparse.ArgumentParser(add_help=False, parents=[served])
    sifted.add_argument(
        "--where", type=_parsed_by(parse_condition), action="append", metavar="KEY=VALUE", help=f"a KEY is {_KEYS}"
    )
    logs = argparse.ArgumentParser(add_help=False, parents=[sifted])
    logs.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="files, folders, pipes, or - for standard input (default: your own sessions)",
    )
    moment, times = _parsed_by(parse_moment), "such as 90m, 3d, today, yesterday, 14:00 or 2026-12-01"
    logs.add_argument("--since", type=moment, metavar="TIME", help=times)
    logs.add_argument("--until", type=moment, metavar="TIME", help="likewise; only turns before it")
    screen.add_argument("--theme", metavar="NAME", help="dark, light, high-contrast or your own; it is remembered")

    metrics = argparse.ArgumentParser(add_help=False)
    metrics.add_argument("--metrics", metavar="URL", help="a server's Prometheus metrics, or a file of them")

    tail = command("tail", "follow files and folders in the terminal UI", logs, screen, metrics)
    tail.add_argument("--alert", action="store_true", help="ring before a costly entry expires, and on a costly break")
    command("open", "open logs or archives in the terminal UI (same as: cachetui PATH)", logs, screen, metrics)
    command("demo", "play a synthetic sample as if it were live", screen)

    report = command("report", "print totals, causes and advice", logs, metrics)
    report.add_argument("--by", action=_Once, metavar="KEY", help="add the totals for each value of a key")
    form = report.add_mutually_exclusive_group()
    form.add_argument("--csv", action="store_true", help="one row a turn, or with --by one a group")
    form.add_argument("--json", action="store_true", help="every turn, for programs")
    form.add_argument("--share", action="store_true", help="Markdown for a bug report, with no prompt text")

    profile = command("profile", "show where the money went: each tool, file and text, over its whole life", logs)
    profile.add_argument("--json", action="store_true", help="every tool, for programs")

    diff = command("diff", "show the first divergence of two requests; exit 1 if they diverge")
    diff.add_argument("old", metavar="A", help="a JSON file, or LOG:LINE")
    diff.add_argument("new", metavar="B", help="likewise")

    check = command("check", "exit 1 on a break that the client could have avoided", served)
    check.add_argument("paths", nargs="+", metavar="PATH", help="logs, or bare requests with no responses")
    check.add_argument("--allow", action="append", default=[], metavar="NAME", help="exempt a cause, pattern or path")
    check.add_argument("--max-breaks", type=int, metavar="N", help="pass with up to this many breaks")
    check.add_argument("--max-lost-tokens", type=int, metavar="N", help="pass with up to this many tokens lost")
    check.add_argument("--max-lost-usd", type=float, metavar="USD", help="pass with up to this much lost")
    check.add_argument("--min-hit-rate", type=_share, metavar="R", help="also fail if less is read: 0.8 or 80%%")
    check.add_argument("--baseline", metavar="LOG", help="an earlier run: fail only on what is new or worse")
    check.add_argument("--json", action="store_true", help="the result, for programs")

    compare = command("compare", "show whether a fix worked", sifted)
    compare.add_argument("before", metavar="BEFORE", help="a log or folder")
    after = compare.add_mutually_exclusive_group(required=True)
    after.add_argument("after", nargs="?", metavar="AFTER", help="likewise")
    after.add_argument("--at", type=moment, metavar="TIME", help="compare the one log before and after this")

    record = command("record", "run a program and log its LLM calls")
    record.add_argument("-o", "--output", default="logs", metavar="DIR", help="where to log (default: logs)")
    record.add_argument("--upstream", metavar="URL", help="forward to this server; with no command, until interrupted")
    record.add_argument("--port", type=int, default=0, help="the loopback port to listen on (default: a free one)")
    record.add_argument("program", nargs=argparse.REMAINDER, metavar="-- COMMAND")

    if not arguments or arguments[0] not in (*commands.choices, "-h", "--help", "--version", "--completion"):
        options = tail.parse_args(arguments)
        options.command = "open" if options.paths and not options.alert else "tail"
        return options
    options = parser.parse_args(arguments)
    if options.completion:
        from cachetui.cli.completion import script_for

        print(script_for(parser, commands.choices.values(), options.completion))
        parser.exit()
    return options


def filter_of(options: argparse.Namespace) -> Filter:
    return Filter(options.since, options.until, tuple(options.where or ()))


def _parsed_by(parser: Callable[[str], T]) -> Callable[[str], T]:
    """argparse shows the message of no other error."""

    def parsed(text: str) -> T:
        try:
            return parser(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parsed


def _share(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError("write it like 0.8 or 80%") from None
