"""A loopback proxy for one upstream, which logs the calls that pass through it."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
from aiohttp import web
from yarl import URL

from cachetui.record.forwarder import LOOPBACK, Forwarder
from cachetui.record.log import CallLog

# Far beyond any server's, so that it is the upstream that decides.
_MAX_HEADER_BYTES = 2**24
_MAX_HEADERS = 2**14


@asynccontextmanager
async def proxy(upstream: URL, log: CallLog, port: int = 0) -> AsyncIterator[URL]:
    """Yields the origin that stands for the upstream's."""
    async with _client() as client:
        application = web.Application()
        application.router.add_route("*", "/{path:.*}", Forwarder(upstream, client, log).handle)
        logger = logging.Logger(__name__)
        logger.addHandler(_ErrorNames(log))
        runner = web.AppRunner(
            application,
            access_log=None,
            logger=logger,
            handler_cancellation=True,
            shutdown_timeout=1,
            auto_decompress=False,
            max_line_size=_MAX_HEADER_BYTES,
            max_field_size=_MAX_HEADER_BYTES,
            max_headers=_MAX_HEADERS,
        )
        await runner.setup()
        try:
            await web.TCPSite(runner, LOOPBACK, port).start()
            yield URL.build(scheme="http", host=LOOPBACK, port=runner.addresses[0][1])
        finally:
            await runner.cleanup()


def _client() -> aiohttp.ClientSession:
    client = aiohttp.ClientSession(
        # When a reused connection fails, nobody can tell whether the call was run. So none is reused.
        connector=aiohttp.TCPConnector(limit=0, force_close=True),
        timeout=aiohttp.ClientTimeout(),  # the caller has its own
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        max_line_size=_MAX_HEADER_BYTES,
        max_field_size=_MAX_HEADER_BYTES,
        max_headers=_MAX_HEADERS,
    )
    client._retry_connection = False  # aiohttp would repeat a GET, PUT or DELETE, and has no public switch
    return client


class _ErrorNames(logging.Handler):
    """aiohttp's own reports are tracebacks that quote the request, credentials included."""

    def __init__(self, log: CallLog) -> None:
        super().__init__()
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        if isinstance(error, Exception) and not isinstance(error, ConnectionError):
            self._log.warn(f"could not forward a request: {type(error).__name__}")
