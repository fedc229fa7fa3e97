"""The recorder, driven by the real SDKs against a loopback server."""

import gc
import http.client
import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anthropic
import openai
import pytest
from checks import billed, causes, counts, only_break
from following import Following
from recorders import CALL, KEY, RECORD, RULES, client, logged, proxy
from upstream import Upstream

pytest_plugins = ["recorder_fixtures"]


@pytest.mark.parametrize("encoding", [None, "gzip"])
def test_calls_are_logged_as_they_were_sent_and_answered(recorded, upstream, logs, report, encoding):
    upstream.encoding, upstream.failures = encoding, [529]
    with recorded() as sdk:
        assert sdk.messages.create(**CALL).content[0].text == "Done."
        with sdk.messages.stream(**CALL) as stream:
            assert stream.get_final_text() == "Done."
    lines = logged(logs)
    assert [line["status"] for line in lines] == [529, 200, 200]
    assert [list(line["request"].items()) for line in lines] == [
        list(json.loads(body).items()) for *_, body in upstream.received
    ]
    assert all(0 < line["first_byte_ms"] <= line["duration_ms"] for line in lines)
    assert lines[1]["response_headers"] == {"request-id": "req_0123456789", "retry-after-ms": "1"}
    assert counts(report(logs)) == billed(upstream.anthropic)


def test_chunks_arrive_as_they_are_sent_and_unchanged(recorded, upstream):
    upstream.rest_of_stream.clear()
    with recorded() as sdk, sdk.messages.with_streaming_response.create(**CALL, stream=True) as response:
        chunks = response.iter_bytes()
        first = next(chunks)
        assert first.count(b"data:") == 1
        upstream.rest_of_stream.set()
        assert first + b"".join(chunks) == upstream.sent[0]


@pytest.mark.parametrize(
    ("closes", "encoding"), [(True, None), (False, None), (True, "gzip"), (False, "gzip"), (True, "deflate")]
)
def test_an_abandoned_stream_is_logged_with_its_input_counts(recorded, upstream, logs, report, closes, encoding):
    upstream.encoding = encoding
    upstream.rest_of_stream.clear()
    with recorded() as sdk:
        stream = sdk.messages.create(**CALL, stream=True)
        next(stream)
        if closes:
            stream.close()
        del stream
        gc.collect()
    assert counts(report(logs)) == billed(upstream.anthropic)


@pytest.mark.parametrize("encoding", [None, "gzip"])
def test_a_stream_cut_short_upstream_is_cut_short_for_the_caller(recorded, upstream, logs, encoding):
    upstream.cuts_streams, upstream.encoding = True, encoding
    with recorded() as sdk, pytest.raises(Exception, match=r"(?i)incomplete|connection"):
        list(sdk.messages.create(**CALL, stream=True))
    assert "message_start" in logged(logs)[0]["response"]


def test_no_credential_is_stored_and_only_the_owner_can_read(recorded, upstream, logs):
    upstream.failures = [401]
    server = {"type": "url", "name": "tracker", "url": "https://example.com", "authorization_token": "SECRETMCP"}
    extras = {
        "extra_query": {"key": "SECRETQUERY"},
        "extra_headers": {"x-custom": "SECRETHEADER"},
        "extra_body": {"mcp_servers": [server]},
    }
    with recorded() as sdk, pytest.raises(anthropic.AuthenticationError):
        sdk.messages.create(**CALL | {"system": "KEY=sk-proj-SECRET0123456789abcdefghij"}, **extras)
    [path] = logs.glob("*.jsonl")
    assert not re.search(f"SECRET|{KEY}", path.read_text())
    assert (logs.stat().st_mode & 0o777, path.stat().st_mode & 0o777) == (0o700, 0o600)
    assert upstream.received[0][1].items() >= {("x-custom", "SECRETHEADER")}
    assert b"SECRETMCP" in upstream.received[0][2]


def test_concurrent_calls_never_interleave(recorded, logs):
    with recorded() as sdk, ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: sdk.messages.create(**CALL | {"system": str(number) * 200_000}), range(16)))
    assert len({line["request"]["system"] for line in logged(logs)}) == 16


@pytest.mark.parametrize("streams", [False, True])
def test_the_tool_runners_threads_while_tail_follows(recorded, upstream, logs, streams):
    @anthropic.beta_tool
    def look(path: str) -> str:
        """Reads a file."""
        return "contents " * 900

    following = Following(logs)
    with recorded() as sdk:
        for step in sdk.beta.messages.tool_runner(**CALL, tools=[look], stream=streams):
            if streams:
                step.until_done()
            following.poll()
    result = following.poll()
    assert [line["request"]["thread"]["type"] for line in logged(logs)] == ["create", "continue", "continue"]
    assert (counts(result), causes(result)) == (billed(upstream.anthropic), {})
    assert [turn["expected_read"] for turn in result["turns"]] == [turn["read"] for turn in result["turns"]]


async def test_the_async_client(upstream, logs, report):
    sdk = client(upstream.url, logs, anthropic.AsyncAnthropic)
    await sdk.messages.create(**CALL)
    async with sdk.messages.stream(**CALL) as stream:
        assert await stream.get_final_text() == "Done."
    async with sdk.messages.stream(**CALL) as abandoned:
        await anext(abandoned)
    assert counts(report(logs)) == billed(upstream.anthropic)


def test_a_connection_error_is_logged_and_raised(upstream, logs, report):
    upstream.shutdown()
    upstream.server_close()
    with pytest.raises(anthropic.APIConnectionError):
        client(upstream.url, logs).with_options(max_retries=0).messages.create(**CALL)
    with proxy(upstream.url, logs) as url, pytest.raises(anthropic.InternalServerError, match="could not reach"):
        client(url).with_options(max_retries=0).messages.create(**CALL)
    assert len(report(logs)["failures"]) == 2


def test_a_full_disk_warns_once_and_fails_no_call(upstream, logs):
    script = f"""
import resource, anthropic, cachetui
resource.setrlimit(resource.RLIMIT_FSIZE, (15_000, 15_000))
sdk = anthropic.Anthropic(base_url={upstream.url!r}, middleware=[cachetui.Recorder({str(logs)!r})])
for _ in range(3):
    print(sdk.messages.create(**{CALL!r}).content[0].text)
"""
    done = subprocess.run([sys.executable, "-Bc", script], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr.count("cachetui:"), len(logged(logs))) == (["Done."] * 3, 1, 1)


def test_the_openai_sdk_through_the_proxy(upstream, logs, report):
    with proxy(f"{upstream.url}/v1", logs) as url:
        sdk = openai.OpenAI(base_url=f"{url}/v1", api_key=KEY)
        messages = [{"role": "system", "content": f"09:00 {RULES}"}, {"role": "user", "content": "Hi"}]
        messages += [
            {
                "role": "assistant",
                "content": sdk.chat.completions.create(model="gpt-4o", messages=messages).choices[0].message.content,
            }
        ]
        messages[0]["content"] = f"09:01 {RULES}"
        streamed = {"stream": True, "stream_options": {"include_usage": True}}
        list(sdk.chat.completions.create(model="gpt-4o", messages=[*messages, messages[1]], **streamed))
    assert only_break(report(logs))["pattern"] == "clock"


def test_the_proxy_forwards_nowhere_else(upstream, logs):
    with Upstream() as other, proxy(upstream.url, logs) as url:
        statuses = []
        for target, host in [
            (f"{other.url}/v1/messages", None),
            ("/v1/messages", other.url[7:].replace("127.0.0.1", "rebound.test")),
            (f"//{other.url[7:]}/v1/messages", None),
        ]:
            connection = http.client.HTTPConnection(url[7:])
            connection.request("POST", target, json.dumps(CALL), {"Host": host} if host else {})
            statuses.append(connection.getresponse().status)
            connection.close()
        assert (url.startswith("http://127.0.0.1:"), statuses, other.received) == (True, [421, 421, 200], [])
        other.shutdown()


def test_record_runs_a_program_against_its_former_base_urls(upstream, logs, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{upstream.url}/gateway/tok3n0123456789abcdefghij")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{upstream.url}/v1")
    script = f"""
import json, os, sys, urllib.request
for url in (os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", os.environ["OPENAI_BASE_URL"] + "/chat/completions"):
    urllib.request.urlopen(url, json.dumps({CALL!r}, indent=1).encode()).read()
print(input().upper())
sys.exit(7)
"""
    done = subprocess.run(
        [*RECORD, "-o", logs, "--", sys.executable, "-c", script], input="typed", capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, "recorded 2 calls" in done.stderr) == (7, "TYPED\n", True)
    assert [path for path, *_ in upstream.received] == [
        "/gateway/tok3n0123456789abcdefghij/v1/messages",
        "/v1/chat/completions",
    ]
    assert logged(logs)[0]["url"] == f"{upstream.url}/gateway/redacted/v1/messages"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_signals_reach_the_program(logs, number):
    script = "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_DFL); print(flush=True); sys.stdin.read()"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*RECORD, "-o", logs, sys.executable, "-c", script], **pipes) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait() == 128 + number


def test_a_program_named_claude_gets_the_body_dump_and_no_proxy(logs, tmp_path):
    stand_in = tmp_path / "claude"
    stand_in.write_text(
        '#!/bin/sh\necho "$ANTHROPIC_BASE_URL"; echo {} > "${OTEL_LOG_RAW_API_BODIES#file:}/index.jsonl"\n'
    )
    stand_in.chmod(0o700)
    done = subprocess.run([*RECORD, "-o", logs, "--", stand_in], capture_output=True, text=True, check=True)
    [index] = logs.glob("claude-*/index.jsonl")
    assert (index.parent / ".gitignore").read_text().endswith("*\n")
    assert (done.stdout.strip(), index.stat().st_mode & 0o077) == (os.environ["ANTHROPIC_BASE_URL"], 0)


def test_a_program_that_does_not_exist(cli, logs):
    assert cli("record", "-o", logs, "--", "no-such-program-anywhere").status == 127


def test_the_first_stored_format_still_opens_whole(report):
    result = report(Path(__file__).with_name("fixtures") / "recorder-format-1.jsonl")
    assert (counts(result), len(result["failures"]), result["problems"]) == ([3, 1188, 2445, 6], 1, [])
    assert only_break(result)["divergence"] == {"path": "system", "byte": 10}
