"""The two ways to record, and a call to make through them."""

import http.client
import json
import re
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import anthropic

from cachetui import Recorder

KEY = "test-key-0123456789abcdef"
RECORD = [sys.executable, "-m", "cachetui", "record"]
RULES = "Follow the house rules. " * 400
CALL = {"model": "claude-sonnet-4-6", "max_tokens": 99, "cache_control": {"type": "ephemeral"}, "system": RULES}
CALL["messages"] = [{"role": "user", "content": "안녕"}]


def logged(logs):
    return [json.loads(line) for path in sorted(logs.glob("*.jsonl")) for line in path.read_bytes().splitlines()]


def client(url, logs=None, kind=anthropic.Anthropic):
    return kind(base_url=url, api_key=KEY, middleware=[Recorder(logs)] if logs else [])


def send(url, path, body, headers=None, method="POST"):
    """The status of a request that no SDK would make."""
    with closing(http.client.HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers or {})
        response = connection.getresponse()
        response.read()
        return response.status


def record(logs, script):
    return subprocess.run([*RECORD, "-o", logs, "--", sys.executable, "-c", script], capture_output=True, text=True)


@contextmanager
def proxy(upstream_url, logs):
    with proxy_and_stderr(upstream_url, logs) as (url, _):
        yield url


@contextmanager
def proxy_and_stderr(upstream_url, logs):
    with subprocess.Popen(
        [*RECORD, "-o", logs, "--upstream", upstream_url], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield re.search(r"ANTHROPIC_BASE_URL=(\S+)", process.stderr.readline())[1], process.stderr
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
