"""The commands that open the terminal UI."""

import gc
import os
import sys
import tempfile
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

from cachetui.cli.arguments import filter_of
from cachetui.cli.demo import SAMPLE, Playback
from cachetui.cli.own_sessions import own_sessions
from cachetui.engine.index import Index
from cachetui.engine.live import Live
from cachetui.engine.loader import cores
from cachetui.engine.metrics import MetricsWatcher
from cachetui.engine.pipes import STANDARD_INPUT, followable, seekable
from cachetui.engine.reading import require_a_log
from cachetui.engine.session import Session
from cachetui.errors import UsageError


def run_tail(options: Namespace) -> int:
    return _run(options, options.paths, follow=True)


def run_open(options: Namespace) -> int:
    return _run(options, options.paths, follow=False)


def run_demo(options: Namespace) -> int:
    with tempfile.TemporaryDirectory(prefix="cachetui-") as folder, Playback(Path(folder, SAMPLE)):
        return _run(options, [folder], follow=True, demo=True)


def _run(options: Namespace, paths: list[str], *, follow: bool, demo: bool = False) -> int:
    gc.disable()  # start-up makes no garbage
    is_piped = not {STANDARD_INPUT, "/dev/stdin"}.isdisjoint(paths)
    if is_piped and sys.stdin.isatty():
        raise UsageError("nothing is piped in; run it as `PROGRAM | cachetui tail -`")
    session = Session(Index(), options.server)
    if demo:
        session.names[str(Path(paths[0], SAMPLE))] = SAMPLE
    with ExitStack() as stack:
        if not paths:
            roots = own_sessions()
        elif follow:  # a folder may not exist yet, as when the recorder is started second
            roots = followable(paths, session.names, stack, session.unreadable.__setitem__)
        else:
            roots = seekable(paths, session.names, stack)
            require_a_log(roots, session.names)
        if is_piped and sys.stdout.isatty():
            _take_keys_from_the_terminal()
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            raise UsageError("the UI needs a terminal; `cachetui report` prints the same findings")
        live = Live(roots, session, follow=follow, workers=cores())
        stack.callback(live.stop)
        if metrics := options.metrics and MetricsWatcher(options.metrics):  # a thread, so only once workers are forked
            stack.callback(metrics.stop)

        os.environ.setdefault("TEXTUAL_FPS", "120")  # a key press paints the list, and then its page a frame later
        from cachetui.ui.app import CacheTUI  # only now, so that the logs are read while Textual loads

        source = "demo: synthetic traffic" if demo else " ".join(paths) or "your sessions"
        alert = getattr(options, "alert", False)
        app = CacheTUI(live, source, filter_of(options), theme=options.theme, alert=alert, metrics=metrics)
        _keep_keys_responsive()
        app.run()
    return app.return_code or 0


def _take_keys_from_the_terminal() -> None:
    """Textual reads keys from standard input, on which the log came."""
    terminal = os.open("CONIN$" if sys.platform == "win32" else os.ttyname(sys.stdout.fileno()), os.O_RDWR)
    os.dup2(terminal, sys.stdin.fileno())
    os.close(terminal)


def _keep_keys_responsive() -> None:
    sys.setswitchinterval(0.0005)  # the reading thread hands over the interpreter sooner
    gc.freeze()
    gc.enable()
    gc.set_threshold(20_000, 10, 1000)  # a full collection walks every turn, and stops the screen while it does
