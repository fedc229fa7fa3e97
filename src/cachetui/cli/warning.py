"""Warnings go to standard error, so that a report can be piped."""

import sys

from cachetui.display import safe


def warn(words: str) -> None:
    print(f"warning: {safe(words)}", file=sys.stderr)
