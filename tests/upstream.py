"""A stand-in provider on loopback, billed by the tests' cache models."""

import json
import re
import threading
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from apis import responses_usage, sse
from billing import AutomaticCache, compact
from traffic import Traffic, as_stream, text

_MODEL_PATH = re.compile(r"(/v1/messages|/chat/completions|/responses|enerateContent)(\?|$)")
_GEMINI_REPLY = {
    "candidates": [{"content": {"role": "model", "parts": [{"text": "Done."}]}, "finishReason": "STOP"}],
    "usageMetadata": {"promptTokenCount": 2500, "cachedContentTokenCount": 2048, "candidatesTokenCount": 2},
}


class Upstream(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.anthropic, self.openai = Traffic(), Traffic(2, AutomaticCache())
        self.received, self.sent, self.failures = [], [], []
        self.rest_of_stream = threading.Event()  # cleared, a stream stops after its first event
        self.rest_of_stream.set()
        self.encoding, self.headers = None, {}
        self.cuts_streams = self.hangs_up = False
        self.drops_idle_connections = False  # at the worst moment: just as the next request arrives
        self._threads_by_id = {}
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, path, request):
        with self._lock:
            if "enerateContent" in path:
                return f"data: {compact(_GEMINI_REPLY)}\n\n" if "alt=sse" in path else compact(_GEMINI_REPLY)
            if "completions" in path:
                response = self.openai.send(request)["response"]
                chunk = response | {"choices": [{"index": 0, "delta": {"content": "Done."}}]}
                if not request.get("stream_options", {}).get("include_usage"):
                    chunk["usage"] = None
                return f"data: {compact(chunk)}\n\ndata: [DONE]\n\n" if request.get("stream") else compact(response)
            if "responses" in path:
                response = self._response(request)
                events = [
                    {"type": "response.created", "response": response | {"output": [], "usage": None}},
                    {"type": "response.completed", "response": response},
                ]
                return sse(events) if request.get("stream") else compact(response)
            response = self._message(request)
            return as_stream(response) if request.get("stream") else compact(response)

    def _response(self, request):
        billed = self.openai.send(request)["response"]
        prompt, details = billed["usage"]["prompt_tokens"], billed["usage"]["prompt_tokens_details"]
        usage = responses_usage(prompt, details["cached_tokens"], details.get("cache_write_tokens", 0), output=100)
        reply = {"type": "message", "id": billed["id"], "role": "assistant", "status": "completed"}
        reply["content"] = [{"type": "output_text", "text": "Done.", "annotations": []}]
        response = {"id": self.openai.id("resp"), "object": "response", "created_at": int(self.openai.now)}
        return response | {"model": billed["model"], "status": "completed", "output": [reply], "usage": usage}

    def _message(self, request):
        if earlier := self._threads_by_id.get(request.get("thread", {}).get("previous_message_id")):
            request = earlier | request | {"messages": earlier["messages"] + request["messages"]}
        calls_a_tool = request.get("tools") and len(request["messages"]) < 5
        use = {"type": "tool_use", "id": self.anthropic.id("toolu"), "name": "look", "input": {"path": "a"}}
        reply = [text("Looking."), use] if calls_a_tool else [text("Done.")]
        response = self.anthropic.send(request, reply=reply, stop_reason="tool_use" if calls_a_tool else "end_turn")[
            "response"
        ]
        self._threads_by_id[response["id"]] = request | {
            "messages": [*request["messages"], {"role": "assistant", "content": reply}]
        }
        return response


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    is_reused = False

    def do_POST(self):
        server = self.server
        if self.is_reused and server.drops_idle_connections:
            self.close_connection = True
            return
        self.is_reused = True
        body = b"".join(self._body())
        server.received.append((self.path, {name.lower(): value for name, value in self.headers.items()}, body))
        if server.hangs_up:
            self.close_connection = True
        elif not _MODEL_PATH.search(self.path) or not body.startswith(b"{"):
            self._reply(404 if "/messages" in self.path else 200, "{}", streams=False)
        elif server.failures:
            key = self.headers["x-api-key"] or self.headers["authorization"]
            message = f"bad key {key} for {self.path} in {body.decode()}"
            error = {"type": "error", "error": {"type": "api_error", "message": message}}
            self._reply(server.failures.pop(0), compact(error), streams=False)
        else:
            request = json.loads(body)
            self._reply(200, server.answer(self.path, request), streams=request.get("stream") or "alt=sse" in self.path)

    do_DELETE = do_POST

    def _body(self):
        if "transfer-encoding" not in self.headers:
            yield self.rfile.read(int(self.headers.get("content-length", 0)))
            return
        while size := int(self.rfile.readline(), 16):
            yield self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()

    def _reply(self, status, text, streams):
        server, payload = self.server, text.encode()
        headers = {
            "content-type": "text/event-stream" if streams else "application/json",
            "transfer-encoding": "chunked",
        }
        headers |= {"request-id": "req_0123456789", "retry-after-ms": "1", "set-cookie": "session=SECRETCOOKIE"}
        cut = payload.find(b"\n\n") + 2 if streams else len(payload)
        first, rest = payload[:cut], payload[cut:]
        if server.encoding:
            headers["content-encoding"] = server.encoding
            packer = zlib.compressobj(wbits={"gzip": 31, "deflate": 15}[server.encoding])
            first = packer.compress(first) + packer.flush(zlib.Z_SYNC_FLUSH)
            rest = packer.compress(rest) + packer.flush()
        server.sent.append(first + rest)
        self.send_response(status)
        for header in (headers | server.headers).items():
            self.send_header(*header)
        self.end_headers()
        with suppress(OSError):
            self._chunk(first)
            server.rest_of_stream.wait(30)
            if server.cuts_streams:
                self.close_connection = True
                return
            if rest:
                self._chunk(rest)
            self._chunk(b"")

    def _chunk(self, data):
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def log_message(self, *_):
        pass
