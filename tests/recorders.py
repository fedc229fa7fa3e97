"""The two ways to record, and a call to make through them."""

import json
import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import anthropic

from cachetui import Recorder

KEY = "test-key-0123456789abcdef"
RECORD = [sys.executable, "-m", "cachetui", "record"]
RULES = "Follow the house rules. " * 400
CALL = {"model": "claude-sonnet-4-6", "max_tokens": 99, "cache_control": {"type": "ephemeral"}, "system": RULES}
CALL["messages"] = [{"role": "user", "content": "안녕"}]


def logged(logs):
    return [json.loads(line) for path in sorted(logs.iterdir()) for line in path.read_bytes().splitlines()]


def client(url, logs=None, kind=anthropic.Anthropic):
    return kind(base_url=url, api_key=KEY, middleware=[Recorder(logs)] if logs else [])


@contextmanager
def proxy(upstream_url, logs):
    with subprocess.Popen(
        [*RECORD, "-o", logs, "--upstream", upstream_url], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield re.search(r"ANTHROPIC_BASE_URL=(\S+)", process.stderr.readline())[1]
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
