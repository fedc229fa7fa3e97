"""A program cannot tell the proxy from its upstream."""

import anthropic
import pytest
from checks import counts
from recorders import CALL, client, logged, proxy, proxy_and_stderr, record, send

pytest_plugins = ["recorder_fixtures"]

MEGABYTE = b"x" * 10**6


def test_an_upstream_that_closes_idle_connections_fails_no_call(upstream, logs):
    upstream.drops_idle_connections = True
    with proxy(upstream.url, logs) as url:
        sdk = client(url).with_options(max_retries=0)
        replies = [sdk.messages.create(**CALL).content[0].text for _ in range(4)]
    assert (replies, len(upstream.received), len(logged(logs))) == (["Done."] * 4, 4, 4)


def test_a_request_that_gets_no_answer_is_sent_once_and_fails_as_it_would_unrecorded(upstream, logs, report):
    upstream.hangs_up = True
    with proxy(upstream.url, logs) as url:
        with pytest.raises(anthropic.APIConnectionError):
            client(url).with_options(max_retries=0).messages.create(**CALL)
        with pytest.raises(ConnectionError):
            send(url, "/v1/files/a", None, method="DELETE")
    assert [path for path, *_ in upstream.received] == ["/v1/messages", "/v1/files/a"]
    assert len(report(logs)["failures"]) == 1


@pytest.mark.parametrize(
    ("base", "asked", "forwarded"),
    [
        ("", "/messages", "/v1/messages"),
        ("/v1", "/messages?beta=true", "/v1/messages?beta=true"),
        ("/gateway/v1", "/gateway/messages", "/gateway/v1/messages"),
        ("/v1", "/v1/messages", "/v1/messages"),
        ("/gateway", "/gateway/messages", "/gateway/messages"),
        ("", "/chat/completions", "/chat/completions"),
    ],
)
def test_a_client_that_expects_v1_in_its_base_url(upstream, logs, base, asked, forwarded):
    with proxy(upstream.url + base, logs) as url:
        send(url, asked, CALL)
    assert (upstream.received[0][0], logged(logs)[0]["url"]) == (forwarded, upstream.url + forwarded)


def test_only_anthropics_files_get_v1(upstream, logs):
    with proxy(upstream.url, logs) as url:
        send(url, "/files", b"a", {"anthropic-version": "2023-06-01"})
        send(url, "/files", b"a")
    assert [path for path, *_ in upstream.received] == ["/v1/files", "/files"]


def test_long_headers_and_urls_pass_both_ways(upstream, logs):
    long = "t0ken" * 6000
    upstream.headers = {"x-long": long} | {f"x-{number}": "a" for number in range(200)}
    with proxy(upstream.url, logs) as url:
        response = client(url).messages.with_raw_response.create(
            **CALL, extra_headers={"authorization": f"Bearer {long}"}, extra_query={"state": long}
        )
    [(path, headers, _)] = upstream.received
    assert (path, headers["authorization"]) == (f"/v1/messages?state={long}", f"Bearer {long}")
    assert (response.headers["x-long"], response.headers["x-199"]) == (long, "a")


def test_a_malformed_request_is_named_and_not_quoted(upstream, logs):
    with proxy_and_stderr(upstream.url, logs) as (url, stderr):
        assert send(url, "/v1/messages", CALL, {"authorization": "SECRET\x01"}) == 400
        assert stderr.readline() == "cachetui: could not forward a request: BadHttpMessage\n"


@pytest.mark.parametrize("headers", [{"content-length": str(300 * 10**6)}, {"content-type": "application/json"}])
def test_a_large_upload_passes_whole(upstream, logs, headers):
    with proxy(upstream.url, logs) as url:
        assert send(url, "/v1/files", [MEGABYTE] * 300, headers) == 200
    [(_, received, body)] = upstream.received
    assert (len(body), headers.items() <= received.items()) == (300 * 10**6, True)
    upstream.received.clear()


def test_gemini_is_recorded_with_no_set_up(upstream, logs, report, monkeypatch):
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", upstream.url)
    script = """
import json, os, urllib.request
body = json.dumps({"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}).encode()
model = os.environ["GOOGLE_GEMINI_BASE_URL"] + "/v1beta/models/gemini-2.5-flash"
for method in ("generateContent", "streamGenerateContent?alt=sse", "countTokens", "embedContent", "batchEmbedContents"):
    urllib.request.urlopen(f"{model}:{method}", body).read()
"""
    assert record(logs, script).stderr == f"cachetui: recorded 2 calls in {logs}.\n"
    assert counts(report(logs)) == [2, 4096, 0, 904]


def test_a_program_with_no_base_urls_is_given_all_three(logs, monkeypatch):
    names = ["ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"]
    for name in names:
        monkeypatch.delenv(name)
    urls = record(logs, f"import os; print(*map(os.environ.get, {names}))").stdout.split()
    assert ([url.startswith("http://127.0.0.1:") for url in urls], len(set(urls))) == ([True] * 3, 3)
