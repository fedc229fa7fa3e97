"""Prints cachetui's speed as ratios measured in one run: `make benchmark`. docs/performance.md has the method."""

import argparse
import os
import tempfile
import time
from pathlib import Path

import inputs
from commands import commands, formats
from live import idle, live
from measure import CACHETUI, SAMPLES, row
from processes import timed
from reading import logs, memory, promptcachelint, transcripts
from recording import recorder
from screen import screen
from shapes import shapes
from trace_inputs import traces

SECTIONS = [logs, transcripts, promptcachelint, memory, shapes, screen, live, idle, commands, formats, traces, recorder]
_AGENTS_FOLDERS = [
    *("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_DATA_HOME", "OPENCODE_DB", "GEMINI_CLI_HOME"),
    *("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"some of: {', '.join(section.__name__ for section in SECTIONS)}")
    parser.add_argument("--agents", type=Path, help="a log of long tool loops (default: 1 GB is generated)")
    parser.add_argument("--chat", type=Path, help="a log of short conversations (default: likewise)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--transcripts", type=Path, action="append", default=[], help="a Claude Code folder to copy")
    parser.add_argument("--ccusage", type=Path, help="its executable")
    parser.add_argument("--promptcachelint", type=Path, help="its executable, in a virtual environment")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for name in _AGENTS_FOLDERS:
            os.environ.pop(name, None)
        for name in ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
            os.environ[name] = str(work / name.lower())
        os.environ |= {"ANTHROPIC_API_KEY": "dummy", "TERM": "xterm-256color"}
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed copy is compiled
        timed([*CACHETUI, "report", SAMPLES])

        def log(shape):
            if getattr(options, shape) is None:
                setattr(options, shape, inputs.request_log(work / f"{shape}.jsonl", 1000, shape, options.seed))
                time.sleep(2)
            return getattr(options, shape)

        options.log = log
        row("Work", "Result", "Detail")
        row("---", "---", "---")
        for section in SECTIONS:
            if section.__name__ in options.sections or not options.sections:
                section(options, work)


if __name__ == "__main__":
    main()
