"""A loopback proxy for one upstream, which logs the calls that pass through it."""

import base64
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import web
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from cachetui.record.log import CallLog
from cachetui.record.recording import Recording

LOOPBACK = "127.0.0.1"
MAX_REQUEST = 2**28
_LOOPBACK_NAMES = (LOOPBACK, "localhost")
_HOP_BY_HOP = {"connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection", "te"}
_HOP_BY_HOP |= {"trailer", "transfer-encoding", "upgrade", "host", "expect"}
_READABLE_ENCODINGS = ("gzip", "deflate", "identity")


@asynccontextmanager
async def proxy(upstream: URL, log: CallLog, port: int = 0) -> AsyncIterator[URL]:
    """Yields the origin that stands for the upstream's. Paths pass through unchanged."""
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(),  # the caller has its own
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
    ) as client:
        application = web.Application(client_max_size=MAX_REQUEST)
        application.router.add_route("*", "/{path:.*}", _Forwarder(upstream, client, log).handle)
        runner = web.AppRunner(
            application, access_log=None, handler_cancellation=True, shutdown_timeout=1, auto_decompress=False
        )
        await runner.setup()
        try:
            await web.TCPSite(runner, LOOPBACK, port).start()
            yield URL.build(scheme="http", host=LOOPBACK, port=runner.addresses[0][1])
        finally:
            await runner.cleanup()


class _Forwarder:
    def __init__(self, upstream: URL, client: aiohttp.ClientSession, log: CallLog) -> None:
        self._upstream, self._client, self._log = upstream, client, log
        direct = upstream.host in _LOOPBACK_NAMES or proxy_bypass(upstream.host or "")
        self._via = None if direct else getproxies().get(upstream.scheme)

    async def handle(self, request: web.Request) -> web.StreamResponse:
        if request.host.partition(":")[0] not in _LOOPBACK_NAMES or not request.raw_path.startswith("/"):
            raise web.HTTPMisdirectedRequest(text="cachetui forwards only to its own upstream")
        if "upgrade" in request.headers and request.headers["upgrade"].lower() == "websocket":
            raise web.HTTPUpgradeRequired(text="cachetui records HTTP, not WebSockets")
        recording, body = Recording(self._log), await request.read()
        url = URL(f"{self._upstream.origin()}{request.raw_path}", encoded=True)
        recording.sent(request.method, str(url), request.headers, body)
        response = web.StreamResponse()
        try:
            async with self._client.request(
                request.method,
                url,
                headers=self._headers(request),
                data=body or None,
                allow_redirects=False,
                proxy=self._via,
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
            if not response.prepared:
                message = f"cachetui could not reach {self._upstream.origin()}: {type(error).__name__}"
                return web.json_response({"error": {"type": "api_error", "message": message}}, status=502)
            if request.transport:
                request.transport.close()  # a stream cut short upstream must not look whole to the caller
        finally:
            recording.finish()
        return response

    def _headers(self, request: web.Request) -> CIMultiDict[str]:
        headers = _end_to_end(request.headers)
        if offered := headers.get("accept-encoding"):  # the log has to be able to read the answer too
            readable = [name.strip() for name in offered.split(",") if name.strip().startswith(_READABLE_ENCODINGS)]
            headers["accept-encoding"] = ", ".join(readable) or "identity"
        if self._upstream.user:
            login = f"{self._upstream.user}:{self._upstream.password or ''}"
            headers["authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
        return headers


def _end_to_end(headers: CIMultiDictProxy[str]) -> CIMultiDict[str]:
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in _HOP_BY_HOP)
