"""A server's Prometheus metrics, from a file or from a server on loopback."""

import json
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue

import pytest
from serving import Pool, Served

from cachetui.engine import metrics
from cachetui.engine.metrics import MetricsWatcher

VLLM = """\
# TYPE vllm:prefix_cache_queries_total counter
vllm:prefix_cache_queries_total{engine="0"} 600.0
vllm:prefix_cache_queries_total{engine="1"} 400.0
vllm:prefix_cache_queries_created{engine="0"} 1.7e+09
vllm:prefix_cache_hits_total{engine="0"} 250.0
vllm:external_prefix_cache_hits_total{engine="0"} 99.0
vllm:cache_config_info{block_size="16",enable_prefix_caching="True",num_gpu_blocks="300"} 1.0
vllm:time_to_first_token_seconds_bucket{le="+Inf"} 4.0
vllm:time_to_first_token_seconds_count 4.0
vllm:time_to_first_token_seconds_sum 6.0
vllm:request_queue_time_seconds_count 4.0
vllm:request_queue_time_seconds_sum 2.0
"""
SGLANG = """\
sglang:prompt_tokens_total{model_name="m"} 1000.0
sglang:cached_tokens_total{model_name="m"} 250.0
sglang:max_total_num_tokens{tp_rank="0"} 4800.0
sglang:max_total_num_tokens{tp_rank="1"} 4800.0
sglang:time_to_first_token_seconds_sum 6.0
sglang:time_to_first_token_seconds_count 4.0
sglang:queue_time_seconds_sum 2.0
sglang:queue_time_seconds_count 4.0
"""
FIGURES = {"hit_rate": 0.25, "cache_tokens": 4800, "first_token_s": 1.5, "queue_s": 0.5, "note": None}
SECRET = "hunter2hunter2"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.put((self.path, self.headers.get("authorization")))
        status, body = self.server.answers.get()
        with suppress(OSError):
            self.send_response(status)
            self.send_header("location", "/elsewhere")
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    """It answers when an answer is queued."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.asked, server.answers = Queue(), Queue()
        server.url = f"http://user:{SECRET}@127.0.0.1:{server.server_port}/{SECRET}/metrics?key={SECRET}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.answers.put((500, ""))
        server.shutdown()


@pytest.fixture
def log(tmp_path):
    return Served(Pool(4800)).chats(3).save(tmp_path / "log.jsonl")


@pytest.mark.parametrize(("name", "text"), [("vllm", VLLM), ("sglang", SGLANG)])
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")])
def test_a_file(report, log, tmp_path, name, text, encoding, newline):
    (tmp_path / "metrics").write_text(text, encoding=encoding, newline=newline)
    result = report(log, "--metrics", tmp_path / "metrics")
    assert result["metrics"] == FIGURES | {"server": name}
    assert (result["capacity"]["present_tokens"], result["capacity"]["present_is_estimate"]) == (4800, False)


def test_a_url_is_read_once_with_its_login(cli, log, server):
    server.answers.put((200, VLLM))
    run = cli("report", log, "--metrics", server.url)
    assert "25.0% by the server's count" in run.words
    assert "The cache holds 4.8k tokens;" in run.words
    assert "time to first token is 1.5 s, 0.5 s of it in the queue" in run.words
    assert (server.asked.qsize(), server.asked.get()[1][:6]) == (1, "Basic ")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("llamacpp:prompt_tokens_total 46254\nllamacpp:prompt_seconds_total 9", "computed 46k prompt tokens in 9 s"),
        (VLLM.replace('caching="True"', 'caching="False"'), "switched off. Start vLLM with --enable-prefix-caching"),
        (VLLM.replace('"300"', '"3000"'), "Clients that are not in it must have taken the room"),
        (VLLM.replace("600.0", "NaN").replace("400.0", "0"), "The cache holds 4.8k"),
    ],
)
def test_what_they_say(cli, log, tmp_path, text, words):
    (tmp_path / "metrics").write_text(text)
    assert words in cli("report", log, "--metrics", tmp_path / "metrics").words


@pytest.mark.parametrize(
    ("answer", "note"),
    [
        ((302, ""), "redirects (302)"),
        ((404, ""), "SGLang needs --enable-metrics"),
        ((200, "<html>\x1b[2J</html>"), "no metrics of vLLM"),
        ((200, 'vllm:prefix_cache_hits_total{a="} x'), "not valid Prometheus text"),
        ((200, VLLM * 100), "it is over"),
        (None, "no answer within"),
    ],
)
def test_a_wrong_or_slow_server_gives_a_note(cli, log, server, monkeypatch, answer, note):
    monkeypatch.setattr(metrics, "MOST_BYTES", 10_000)
    if answer:
        server.answers.put(answer)
    else:
        monkeypatch.setattr(metrics, "TIMEOUT", 0.2)
    run = cli("report", "--json", log, "--metrics", server.url)
    assert note in json.loads(run.out)["metrics"]["note"]
    assert (run.status, server.asked.qsize() <= 1, SECRET in run.out + run.err) == (0, True, False)


def test_a_server_that_is_down_or_no_server(cli, log):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"user:{SECRET}@127.0.0.1:{unused.getsockname()[1]}/metrics"
        for source, note in (
            (f"http://{address}", "cannot be reached"),
            (f"ftp://{address}", "no http:// or https:// URL"),
            (f"http://[{address}", "no http:// or https:// URL"),
            (address, "A URL starts with http://"),
        ):
            run = cli("report", log, "--metrics", source)
            assert (run.status, note in run.words, SECRET in run.out + run.err) == (0, True, False)


def test_a_watcher_never_waits_and_keeps_its_last_figures(server):
    watcher = MetricsWatcher(server.url, every=0)
    server.asked.get()
    assert (watcher.latest.metrics, "waiting" in watcher.latest.note) == (None, True)
    for answer, has_a_note in (((200, VLLM), False), ((503, ""), True), ((200, VLLM), False)):
        server.answers.put(answer)
        server.asked.get()  # it has gone on to the next reading
        assert (watcher.latest.metrics.hit_rate, bool(watcher.latest.note)) == (0.25, has_a_note)
    watcher.stop()
