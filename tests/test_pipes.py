"""The screen reads pipes, and still takes keys."""

import os
import select
import subprocess
import sys
from contextlib import contextmanager

import pytest

pty = pytest.importorskip("pty")

PATIENCE = 20  # seconds, spent only by a test that fails


class Terminal:
    def __init__(self, keyboard, process):
        self.keyboard, self.process, self.shown = keyboard, process, b""

    def shows(self, words):
        while words.encode() not in self.shown:
            assert select.select([self.keyboard], [], [], PATIENCE)[0], self.shown[-2000:]
            self.shown += os.read(self.keyboard, 2**16)

    def quit(self):
        os.write(self.keyboard, b"q")
        self.shows("\x1b[?1049l")  # back from the alternate screen
        return self.process.wait(PATIENCE)


@pytest.fixture
def copies(tmp_path):
    (tmp_path / "temporary").mkdir()
    return tmp_path / "temporary"


@contextmanager
def running(copies, *arguments, stdin=None):
    keyboard, screen = pty.openpty()
    environment = os.environ | {"TMPDIR": str(copies), "TERM": "xterm", "COLUMNS": "120", "LINES": "40"}
    command = [sys.executable, "-m", "cachetui", *arguments]
    with subprocess.Popen(command, stdin=stdin or screen, stdout=screen, stderr=screen, env=environment) as process:
        try:
            yield Terminal(keyboard, process)
        finally:
            process.kill()
            os.close(keyboard)
            os.close(screen)


@pytest.fixture
def calls(traffic, agent):
    return [traffic.encode([line]) for line in agent.run(5).traffic.lines]


def test_tail_follows_a_named_pipe_from_one_writer_to_the_next(calls, copies, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with running(copies, "tail", tmp_path / "pipe") as terminal:
        terminal.shows("cachetui")
        for sent, total in ((calls[:2], "2 turns"), (calls[2:], "5 turns")):
            with os.fdopen(
                os.open(tmp_path / "pipe", os.O_WRONLY | os.O_NONBLOCK), "wb"
            ) as pipe:  # fails with no reader
                os.set_blocking(pipe.fileno(), True)
                pipe.writelines(sent)
            terminal.shows(total)
        assert (terminal.quit(), list(copies.iterdir())) == (0, [])


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_tail_follows_standard_input(calls, copies, name):
    with running(copies, "tail", name, stdin=subprocess.PIPE) as terminal:
        for sent, total in ((calls[:2], "2 turns"), (calls[2:], "5 turns")):
            terminal.process.stdin.writelines(sent)
            terminal.process.stdin.flush()
            terminal.shows(total)
        assert (terminal.quit(), list(copies.iterdir())) == (0, [])


def test_open_reads_standard_input_to_its_end(calls, copies):
    with running(copies, "open", "-", stdin=subprocess.PIPE) as terminal:
        terminal.process.stdin.writelines(calls)
        terminal.process.stdin.close()
        terminal.shows("5 turns")
        assert terminal.quit() == 0


def test_a_dash_with_nothing_piped_in_says_so(copies):
    with running(copies, "tail", "-") as terminal:
        terminal.shows("nothing is piped in")
        assert terminal.process.wait(PATIENCE) == 2
