"""What the log will lack is said while the program still runs."""

import openai
import pytest
from recorders import CALL, KEY, client, logged, proxy_and_stderr, record, send

pytest_plugins = ["recorder_fixtures"]

CHAT = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hi"}]}
JSON = {"content-type": "application/json"}


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/infill", {"model": "llama", "prompt": "Hi"}),
        ("/generate", {"text": "Hi", "sampling_params": {}}),
        ("/v2/chat", CHAT),
        ("/v1/messages/batches", {"requests": []}),
        ("/v1beta/models/gemini-2.5-flash:batchGenerateContent", {"batch": {}}),
        ("/v1/messages", b"not JSON"),
    ],
)
def test_a_model_call_that_is_not_logged_is_named_at_once(upstream, logs, path, body):
    with proxy_and_stderr(upstream.url, logs) as (url, stderr):
        send(url, f"{path}?key=SECRET", body, JSON)
        send(url, f"{path}?key=SECRET", body, JSON)
        send(url, "/v1/realtime", None, {"upgrade": "websocket"}, method="GET")
        assert stderr.readline().startswith(f"cachetui: a call to {path} was forwarded but not logged: ")
        assert "WebSocket" in stderr.readline()
    assert (len(upstream.received), logged(logs)) == (2, [])


def test_a_call_too_large_to_read_back_is_forwarded_and_named(upstream, logs):
    with proxy_and_stderr(upstream.url, logs) as (url, stderr):
        assert send(url, "/v1/completions", [b'{"input": "', *[b"x" * 2**20] * 257, b'"}']) == 200
        assert "not logged: it is over 256 MiB" in stderr.readline()
    assert len(upstream.received.pop()[2]) == 257 * 2**20 + 13


@pytest.mark.parametrize("path", ["/v1beta/interactions", "/api/chat", "/v1/responses/compact"])
def test_other_calls_with_a_conversation_are_logged(upstream, logs, path):
    with proxy_and_stderr(upstream.url, logs) as (url, _):
        send(url, path, CHAT)
    assert [line["request"] for line in logged(logs)] == [CHAT]


@pytest.mark.parametrize("value", [b"NaN", b"1e999", b'"\\ud83d"', b'"\xff"'])
def test_a_body_that_only_a_lenient_server_takes_is_logged(upstream, logs, value):
    with proxy_and_stderr(upstream.url, logs) as (url, _):
        send(url, "/v1/completions", b'{"input": "Hi", "user": %b}' % value)
    assert [line["request"]["input"] for line in logged(logs)] == ["Hi"]


def test_healthy_calls_and_requests_that_run_no_model_are_quiet(upstream, logs, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", upstream.url)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{upstream.url}/v1")
    script = f"""
import openai
sdk = openai.OpenAI()
list(sdk.chat.completions.create(**{CHAT}, stream=True, stream_options={{"include_usage": True}}))
sdk.embeddings.with_raw_response.create(model="small", input="Hi")
sdk.moderations.create(input="Hi")
sdk.responses.input_tokens.count(model="gpt-4o", input="Hi")
sdk.files.create(file=b"Hi", purpose="batch")
"""
    assert record(logs, script).stderr == f"cachetui: recorded 1 call in {logs}.\n"
    assert len(upstream.received) == 5


def test_a_stream_with_no_usage_says_what_to_set_and_is_not_changed(upstream, logs):
    with proxy_and_stderr(upstream.url, logs) as (url, stderr):
        list(openai.OpenAI(base_url=f"{url}/v1", api_key=KEY).chat.completions.create(**CHAT, stream=True))
        warning = stderr.readline()
    assert ("include_usage" in warning, "stream_usage=True" in warning) == (True, True)
    assert b"include_usage" not in upstream.received[0][2]


def test_a_signed_call_points_to_bedrocks_own_logs(upstream, logs):
    signed = {"authorization": "AWS4-HMAC-SHA256 Credential=dummy, SignedHeaders=host, Signature=dummy"}
    with proxy_and_stderr(upstream.url, logs) as (url, stderr):
        send(url, "/model/claude/converse", CHAT, signed)
        assert "invocation logs" in stderr.readline()


def test_a_run_with_no_calls_says_what_cannot_be_recorded(logs):
    said = record(logs, "pass").stderr
    assert ("GOOGLE_GEMINI_BASE_URL" in said, "invocation logs" in said) == (True, True)


def test_the_middleware_names_a_call_that_it_cannot_log_and_raises_nothing(upstream, logs, capsys):
    assert client(upstream.url, logs).post("/v1/responses", body=["api_key"], cast_to=object) == {}
    assert "/v1/responses was forwarded but not logged" in capsys.readouterr().err
    assert client(upstream.url, logs).messages.create(**CALL).content[0].text == "Done."
