"""A stand-in provider on loopback, billed by the tests' cache models."""

import gzip
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from billing import AutomaticCache, compact
from traffic import Traffic, as_stream, text


class Upstream(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.anthropic, self.openai = Traffic(), Traffic(2, AutomaticCache())
        self.received, self.sent, self.failures = [], [], []
        self.rest_of_stream = threading.Event()  # cleared, a stream stops after its first event
        self.rest_of_stream.set()
        self.compresses = self.cuts_streams = False
        self._threads_by_id = {}
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, path, request):
        with self._lock:
            if "completions" in path:
                response = self.openai.send(request)["response"]
                chunk = response | {"choices": [{"index": 0, "delta": {"content": "Done."}}]}
                return f"data: {compact(chunk)}\n\ndata: [DONE]\n\n" if request.get("stream") else compact(response)
            response = self._message(request)
            return as_stream(response) if request.get("stream") else compact(response)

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

    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["content-length"]))
        server.received.append((self.path, dict(self.headers), body))
        request, status = json.loads(body), server.failures.pop(0) if server.failures else 200
        error = {"type": "error", "error": {"type": "api_error", "message": f"bad key {self.headers['x-api-key']}"}}
        payload = (server.answer(self.path, request) if status == 200 else compact(error)).encode()
        streams = request.get("stream") and status == 200
        headers = {
            "content-type": "text/event-stream" if streams else "application/json",
            "transfer-encoding": "chunked",
        }
        headers |= {"request-id": "req_0123456789", "retry-after-ms": "1", "set-cookie": "session=SECRETCOOKIE"}
        if server.compresses:
            payload, headers["content-encoding"] = gzip.compress(payload), "gzip"
        server.sent.append(payload)
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        first = payload.find(b"\n\n") + 2 if streams and not server.compresses else len(payload)
        with suppress(OSError):
            self._chunk(payload[:first])
            server.rest_of_stream.wait(30)
            if server.cuts_streams:
                self.close_connection = True
                return
            if payload[first:]:
                self._chunk(payload[first:])
            self._chunk(b"")

    def _chunk(self, data):
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def log_message(self, *_):
        pass
