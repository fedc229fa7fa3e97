"""Prompts in one piece, and Ollama's own API."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from os.path import commonprefix

import pytest
from checks import causes, only_break
from recorders import proxy, send
from traffic import Traffic

TEMPLATES = {
    "chatml": ("<|im_end|>\n<|im_start|>user\n", "<|im_end|>\n<|im_start|>assistant\n"),
    "llama": (
        "<|eot_id|><|start_header_id|>user<|end_header_id|>\n\n",
        "<|start_header_id|>assistant<|end_header_id|>\n\n",
    ),
    "mistral": ("[INST] ", " [/INST]"),
    "plain": ("\nUser: ", "\nAssistant:"),
}


def answer(path, prompt, before):
    """From a server with one slot, at four characters a token."""
    tokens, read = len(prompt) // 4, len(commonprefix([prompt, before])) // 4
    if path == "/api/chat":
        counts = {"prompt_eval_count": tokens, "prompt_eval_cached_count": read, "eval_count": 1}
        return {"model": "qwen3", "message": {"role": "assistant", "content": "Yes"}, "done": True} | counts
    if path == "/completion":
        return {"content": "Yes", "timings": {"cache_n": read, "prompt_n": tokens - read, "predicted_n": 1}}
    usage = {"prompt_tokens": tokens, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": read}}
    return {"id": "cmpl-1", "model": "qwen3", "choices": [{"text": "Yes"}], "usage": usage}


def log_of(prompts, path="/completion"):
    return Traffic().encode(
        {"url": f"http://localhost{path}", "request": {"prompt": prompt}, "response": answer(path, prompt, before)}
        for before, prompt in zip(["", *prompts], prompts, strict=False)
    )


def chat(traffic, turns, cues=TEMPLATES["chatml"]):
    prompts = [traffic.words(4000)]
    for turn in range(turns):
        prompts.append(f"{prompts[-1]}{' Yes' * bool(turn)}{cues[0]}{traffic.words(600)}{cues[1]}")
    return prompts[1:]


@pytest.mark.parametrize("cues", TEMPLATES.values(), ids=TEMPLATES)
def test_a_rendered_chat_is_one_conversation(traffic, report, cues):
    prompts = chat(traffic, 4, cues)
    prompts[-1] = f"Now: 2026-12-01 14:03:00\n{prompts[-1]}"
    result = report(log_of(prompts))
    turn = only_break(result)
    assert {turn["conversation"] for turn in result["turns"]} == {"c1"}
    assert (turn["line"], turn["pattern"], turn["divergence"]) == (4, "clock", {"path": "prompt", "byte": 0})


def test_a_text_that_only_grows_is_evicted_and_not_changed(traffic, report):
    story, other = traffic.words(6000), traffic.words(6000)
    turn = only_break(report(log_of([story[:4000], story[:5000], other, story])))
    assert (turn["line"], turn["cause"], turn["other_causes"]) == (4, "evicted", [])


@pytest.mark.parametrize(("prompt", "is_read"), [([5, 6, 7], True), (["Hi"], True), (["Hi", "Ho"], False)])
def test_token_ids_and_batches(traffic, report, prompt, is_read):
    line = {"url": "http://localhost/v1/completions", "request": {"prompt": prompt}}
    [turn] = report(traffic.encode([line | {"response": answer("", "Hi there", "")}]))["turns"]
    assert (turn["uncached"], turn["expected_read"] is not None) == (2, is_read)


def test_an_older_llama_cpp_counts_only_what_it_computed(traffic, report):
    response = {"tokens_evaluated": 900, "timings": {"prompt_n": 100, "predicted_n": 1}}
    line = {"url": "http://localhost/completion", "request": {"prompt": "Hi"}, "response": response}
    assert report(traffic.encode([line]))["totals"]["read"] == 800


def test_a_hosted_model_with_no_cache_has_no_breaks(traffic, report):
    lines = [json.loads(line) for line in log_of(chat(traffic, 3), "/v1/completions").splitlines()]
    for number, line in enumerate(lines):
        line["url"], line["response"]["model"] = "https://api.openai.com/v1/completions", "gpt-3.5-turbo-instruct"
        line["request"]["prompt"] = f"Now: 14:0{number}:00\n" + line["request"]["prompt"]
        del line["response"]["usage"]["prompt_tokens_details"]
    assert causes(report(traffic.encode(lines))) == {}


class OneSlot(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        prompt = request.get("prompt") or json.dumps(request["messages"])
        response, self.server.held = json.dumps(answer(self.path, prompt, self.server.held)), prompt
        self.send_response(200)
        self.end_headers()
        self.wfile.write(
            (f'{{"done":false}}\n{response}\n' if self.path == "/api/chat" else f"data: {response}\n\n").encode()
        )

    def log_message(self, *_):
        pass


def test_each_is_recorded_and_read(traffic, report, tmp_path):
    paths = ("/v1/completions", "/completion", "/api/chat")
    with ThreadingHTTPServer(("127.0.0.1", 0), OneSlot) as server:
        server.held = ""
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        with proxy(f"http://127.0.0.1:{server.server_port}", tmp_path / "logs") as url:
            for path in paths:
                rules = traffic.words(4000)
                for minute in range(2):
                    system = f"Now: 2026-12-01 14:0{minute}:00\n{rules}"
                    messages = [{"role": "system", "content": system}, {"role": "user", "content": "Hi"}]
                    body = {"messages": messages} if path == "/api/chat" else {"prompt": f"{system}\nQ: Hi\nA:"}
                    assert send(url, path, body | {"model": "qwen3", "stream": True}) == 200
        server.shutdown()
    assert causes(report(tmp_path / "logs")) == dict.fromkeys((2, 4, 6), "system_changed")
