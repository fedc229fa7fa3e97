"""Passes one request to the upstream, and its response back."""

import base64
import re
from collections.abc import AsyncIterator
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import web
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from cachetui.ingest.files import MAX_LINE
from cachetui.record import endpoints
from cachetui.record.log import CallLog
from cachetui.record.recording import Recording

LOOPBACK = "127.0.0.1"
SIGNED_CALLS = "A signed Bedrock call cannot pass through a proxy: turn on Bedrock's model invocation logs instead."
_LOOPBACK_NAMES = (LOOPBACK, "localhost")
_HOP_BY_HOP = {"connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection", "te"}
_HOP_BY_HOP |= {"trailer", "transfer-encoding", "upgrade", "host", "expect"}
_READABLE_ENCODINGS = ("gzip", "deflate", "identity")
_ANTHROPIC_RESOURCE = re.compile(r"/(messages|files|models|skills)([/?]|$)")


class Forwarder:
    def __init__(self, upstream: URL, client: aiohttp.ClientSession, log: CallLog) -> None:
        self._upstream, self._client, self._log = upstream, client, log
        direct = upstream.host in _LOOPBACK_NAMES or proxy_bypass(upstream.host or "")
        self._via = None if direct else getproxies().get(upstream.scheme)

    async def handle(self, request: web.Request) -> web.StreamResponse:
        self._screen(request)
        url = URL(f"{self._upstream.origin()}{self._path(request)}", encoded=True)
        recording, headers = Recording(self._log), self._headers(request)
        start = await _start_of_body(request)
        recording.sent(request.method, str(url.with_password(self._upstream.password)), headers, start)
        body = (start or None) if request.content.at_eof() else _whole_body(start, request)
        response = web.StreamResponse()
        try:
            async with self._client.request(
                request.method, url, headers=headers, data=body, allow_redirects=False, proxy=self._via
            ) as answer:
                recording.answered(answer.status, answer.headers, still_encoded=True)
                response.set_status(answer.status, answer.reason)
                response.headers.extend(_end_to_end(answer.headers))
                await response.prepare(request)
                async for chunk in answer.content.iter_any():
                    recording.received(chunk)
                    await response.write(chunk)
                await response.write_eof()
        except (aiohttp.ClientError, OSError) as error:
            recording.finish(error)
            if not response.prepared and not _hung_up(error):
                message = f"cachetui could not reach {self._upstream.origin()}: {type(error).__name__}"
                return web.json_response({"error": {"type": "api_error", "message": message}}, status=502)
            if request.transport:
                request.transport.close()  # what was cut short upstream must not look whole to the caller
        finally:
            recording.finish()
        return response

    def _screen(self, request: web.Request) -> None:
        if request.host.partition(":")[0] not in _LOOPBACK_NAMES or not request.raw_path.startswith("/"):
            raise web.HTTPMisdirectedRequest(text="cachetui forwards only to its own upstream")
        if request.headers.get("upgrade", "").lower() == "websocket":
            self._log.warn("refused a WebSocket: only HTTP is recorded")
            raise web.HTTPUpgradeRequired(text="cachetui records HTTP, not WebSockets")
        # The signature covers the host. It is forwarded all the same, as a gateway may sign it anew.
        if request.headers.get("authorization", "").startswith("AWS4-"):
            self._log.warn(SIGNED_CALLS)

    def _path(self, request: web.Request) -> str:
        """Anthropic's own SDKs add /v1 to the base URL. Vercel's expects to find it there."""
        base = self._upstream.raw_path.rstrip("/")
        root = base.removesuffix("/v1")
        serves_v1 = not base or base != root
        if serves_v1 and request.raw_path.startswith(root):
            rest = request.raw_path.removeprefix(root)
            resource = _ANTHROPIC_RESOURCE.match(rest)
            if resource and (resource[1] == "messages" or "anthropic-version" in request.headers):
                return f"{root}/v1{rest}"
        return request.raw_path

    def _headers(self, request: web.Request) -> CIMultiDict[str]:
        headers = _end_to_end(request.headers)
        if offered := headers.get("accept-encoding"):  # the log has to be able to read the answer too
            readable = [name.strip() for name in offered.split(",") if name.strip().startswith(_READABLE_ENCODINGS)]
            headers["accept-encoding"] = ", ".join(readable) or "identity"
        if self._upstream.user:
            login = f"{self._upstream.user}:{self._upstream.password or ''}"
            headers["authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
        return headers


async def _start_of_body(request: web.Request) -> bytes:
    """All of what may be a model call, up to what a log can hold. Of an upload, only the first piece."""
    start = bytearray(await request.content.readany())
    if endpoints.is_logged(request.path) or start.lstrip().startswith(b"{"):
        while len(start) <= MAX_LINE and (chunk := await request.content.readany()):
            start += chunk
    return bytes(start)


async def _whole_body(start: bytes, request: web.Request) -> AsyncIterator[bytes]:
    yield start
    async for chunk in request.content.iter_any():
        yield chunk


def _hung_up(error: Exception) -> bool:
    dropped = isinstance(error, aiohttp.ServerDisconnectedError | aiohttp.ClientOSError)
    return dropped and not isinstance(error, aiohttp.ClientConnectorError)


def _end_to_end(headers: CIMultiDictProxy[str]) -> CIMultiDict[str]:
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in _HOP_BY_HOP)
