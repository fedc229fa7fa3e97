"""Copying, through the system's own command and through the terminal, since either may be missing."""

from contextlib import suppress
from typing import Any

from textual.app import App

from cachetui.display import counted


def copy(app: App[Any], text: str, what: str) -> None:
    def natively() -> None:
        import pyperclip

        with suppress(pyperclip.PyperclipException, OSError):
            pyperclip.copy(text)

    app.copy_to_clipboard(text)
    if not app.is_headless:
        app.run_worker(natively, thread=True)
    app.notify(f"Copied {what}: {counted(len(text.splitlines()), 'line')}.", timeout=2, markup=False)
