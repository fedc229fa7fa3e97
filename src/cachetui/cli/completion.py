"""`cachetui --completion SHELL`."""

import argparse
from collections.abc import Iterable

import shtab

_OF_FILES = {"PATH", "A", "B", "BEFORE", "AFTER", "LOG", "FILE", "DIR"}


def script_for(parser: argparse.ArgumentParser, commands: Iterable[argparse.ArgumentParser], shell: str) -> str:
    for action in (action for command in commands for action in command._actions):
        if action.metavar in _OF_FILES:
            action.complete = shtab.FILE  # type: ignore[attr-defined]
    return shtab.complete(parser, shell)
