"""`Recorder` inside the OpenAI SDK."""

import gc
import json
import subprocess
import sys

import openai
import pytest
from checks import only_break
from manual import blocks
from recorders import CALL, KEY, RULES, logged

from cachetui import Recorder

pytest_plugins = ["recorder_fixtures"]

STREAM = {"stream": True, "stream_options": {"include_usage": True}}


def client(upstream, logs, **options):
    return openai.OpenAI(base_url=f"{upstream.url}/v1", api_key=KEY, http_client=Recorder(logs).http_client(**options))


def chat(sdk, opening="", **options):
    messages = [{"role": "system", "content": opening + RULES}, {"role": "user", "content": "안녕"}]
    return sdk.chat.completions.create(model="gpt-4o", messages=messages, **options)


def respond(sdk, opening="", stream=False, stream_options=None):
    question = [{"role": "user", "content": "안녕"}]
    return sdk.responses.create(model="gpt-4o", instructions=opening + RULES, input=question, stream=stream)


def reads(report):
    return [turn["read"] for turn in report["turns"]]


def billed_reads(upstream):
    return [line["response"]["usage"]["prompt_tokens_details"]["cached_tokens"] for line in upstream.openai.lines]


def site_of(function):
    return f"test_recorder_openai.py:{function.__code__.co_firstlineno + 2}"


@pytest.mark.parametrize("encoding", [None, "gzip"])
@pytest.mark.parametrize("call", [chat, respond])
def test_calls_are_logged_as_they_were_sent_and_answered(upstream, logs, report, call, encoding):
    upstream.encoding, upstream.failures = encoding, [503]
    sdk = client(upstream, logs)
    assert "Done." in call(sdk, "09:00 ").to_json()
    assert "Done." in list(call(sdk, "09:00 ", **STREAM))[-1].to_json()
    call(sdk, "09:01 ")
    lines, result = logged(logs), report(logs)
    assert [line["status"] for line in lines] == [503, 200, 200, 200]
    assert [line["request"] for line in lines] == [json.loads(body) for *_, body in upstream.received]
    assert all(line["call_site"].endswith(site_of(call)) for line in lines)
    assert reads(result) == billed_reads(upstream) and reads(result)[1] > 0
    assert only_break(result)["pattern"] == "clock"


@pytest.mark.parametrize("call", [chat, respond])
async def test_the_async_client(upstream, logs, report, call):
    http_client = Recorder(logs).async_http_client()
    async with openai.AsyncOpenAI(base_url=f"{upstream.url}/v1", api_key=KEY, http_client=http_client) as sdk:
        assert "Done." in (await call(sdk)).to_json()
        assert "Done." in [event async for event in await call(sdk, **STREAM)][-1].to_json()
    assert reads(report(logs)) == billed_reads(upstream)
    assert ["test_recorder_openai.py:" in line["call_site"] for line in logged(logs)] == [True, True]


@pytest.mark.parametrize("closes", [True, False])
def test_a_stream_arrives_as_it_is_sent_and_is_logged_if_abandoned(upstream, logs, closes):
    upstream.rest_of_stream.clear()
    sdk = client(upstream, logs)
    stream = respond(sdk, stream=True)
    assert next(stream).type == "response.created"
    if closes:
        stream.close()
    del stream
    gc.collect()
    assert "response.created" in logged(logs)[0]["response"]


def test_a_key_that_an_error_repeats_is_not_stored(upstream, logs):
    upstream.failures = [401]
    with pytest.raises(openai.AuthenticationError, match=KEY):
        chat(client(upstream, logs))
    [line] = logged(logs)
    assert KEY not in json.dumps(line)


def test_a_connection_error_is_logged_and_raised(upstream, logs, report):
    upstream.hangs_up = True
    with pytest.raises(openai.APIConnectionError):
        chat(client(upstream, logs).with_options(max_retries=0))
    assert len(report(logs)["failures"]) == 1


def test_an_upload_passes_and_is_not_logged(upstream, logs):
    client(upstream, logs).files.create(file=b"some rows", purpose="batch")
    assert (b"some rows" in upstream.received[0][2], logged(logs)) == (True, [])


def test_a_log_that_cannot_be_written_fails_no_call(upstream, logs, capfd):
    logs.write_text("a file stands in the folder's place")
    assert chat(client(upstream, logs)).choices[0].message.content == "Done."
    assert "will be missing" in capfd.readouterr().err


def test_the_client_takes_options_and_keeps_the_sdks_timeout(upstream, logs):
    sdk = client(upstream, logs, headers={"x-team": "search"})
    chat(sdk)
    assert (upstream.received[0][1]["x-team"], sdk.timeout) == ("search", openai.OpenAI().timeout)


def test_the_anthropic_sdk_is_not_loaded_and_can_join_later(upstream, logs):
    script = f"""
import sys, cachetui, openai
recorder = cachetui.Recorder({str(logs)!r})
sdk = openai.OpenAI(base_url={upstream.url!r}, http_client=recorder.http_client())
sdk.chat.completions.create(model="gpt-4o", messages={CALL["messages"]!r})
print("anthropic" in sys.modules, hasattr(recorder, "nothing"))
import anthropic
anthropic.Anthropic(base_url={upstream.url!r}, middleware=[recorder]).messages.create(**{CALL!r})
print(isinstance(recorder, cachetui.Recorder), hasattr(recorder, "nothing"))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["False", "False", "True", "False"], done.stderr
    assert [line["request"]["model"] for line in logged(logs)] == ["gpt-4o", CALL["model"]]


async def test_the_example_in_the_docs(upstream, logs, monkeypatch):
    monkeypatch.chdir(logs.parent)
    monkeypatch.setenv("OPENAI_BASE_URL", upstream.url)
    example = {}
    exec(blocks("docs/getting-a-log.md", "python")[0], example)
    async with example["client"] as sdk:
        await chat(sdk)
    assert len(logged(logs)) == 1
