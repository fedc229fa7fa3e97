"""Reads a server's metrics from the one file or URL that the user names, without ever holding anything up."""

import re
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple

from cachetui.providers.metrics import Metrics, parse_metrics

TIMEOUT = 3.0  # seconds for a whole reading
MOST_BYTES = 2**24
_EVERY = 2.0  # seconds
_TOO_LARGE = f"it is over {MOST_BYTES >> 20} MiB"
_SWITCHES = "SGLang needs --enable-metrics and llama-server --metrics, and Ollama has none"
_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff")  # of UTF-16, which PowerShell's > writes


class Reading(NamedTuple):
    metrics: Metrics | None = None  # the last that could be read
    note: str | None = None  # why there is no newer one. It never holds the URL


class MetricsWatcher:
    """`latest` is replaced as a whole, so any thread may look at it at any time."""

    def __init__(self, source: str, every: float = _EVERY) -> None:
        self.latest = Reading(note="No metrics yet: waiting for an answer.")
        self._source, self._every = source, every
        self._has_read, self._stopped = Event(), Event()
        Thread(target=self._watch, name="metrics", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def first(self) -> Reading:
        """Waits for one reading, and stops. A pipe or a name server can take longer than any timeout."""
        self.stop()
        return self.latest if self._has_read.wait(TIMEOUT + 1) else Reading(note=_note(_too_slow()))

    def _watch(self) -> None:
        is_a_url = "://" in self._source
        while True:
            try:
                data = _fetched(self._source) if is_a_url else _read(self._source)
                text = data.decode("utf-16" if data.startswith(_BYTE_ORDER_MARKS) else "utf-8-sig", errors="replace")
                self.latest = Reading(parse_metrics(text))
            except ValueError as error:
                self.latest = self.latest._replace(note=_note(str(error)))
            self._has_read.set()
            if self._stopped.wait(self._every):
                return


def read_metrics(source: str) -> Reading:
    return MetricsWatcher(source).first()


def _note(why: str) -> str:
    return f"The metrics could not be read: {why}."


def _too_slow() -> str:
    return f"no answer within {TIMEOUT:g} s"


def _read(path: str) -> bytes:
    try:
        with Path(path).open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        hint = ". A URL starts with http://" if re.search(r":\d+(/|$)", path) else ""
        raise ValueError(f"{(error.strerror or 'no such file').lower()}{hint}") from error
    if len(data) > MOST_BYTES:
        raise ValueError(_TOO_LARGE)
    return data


def _fetched(url: str) -> bytes:
    """The client's own messages quote the URL, which may hold a login or a token, so none is passed on."""
    import asyncio

    import aiohttp

    async def fetch() -> bytes:
        timeout, data = aiohttp.ClientTimeout(total=TIMEOUT), bytearray()
        async with (
            aiohttp.ClientSession(timeout=timeout) as client,
            client.get(url, allow_redirects=False, headers={"accept": "text/plain"}) as response,
        ):
            if response.status != 200:
                raise _RefusedError(response.status)
            while len(data) <= MOST_BYTES and (chunk := await response.content.readany()):
                data += chunk
        return bytes(data)

    try:
        data = asyncio.run(fetch())
    except _RefusedError as refusal:
        raise ValueError(_refusal(refusal.args[0])) from None
    except TimeoutError:
        raise ValueError(_too_slow()) from None
    except (aiohttp.InvalidURL, aiohttp.NonHttpUrlClientError, ValueError):
        raise ValueError("that is no http:// or https:// URL") from None
    except aiohttp.ClientSSLError:
        raise ValueError("the TLS handshake failed, or the certificate is not trusted") from None
    except (aiohttp.ClientError, OSError):
        raise ValueError("the server cannot be reached, or broke off") from None
    if len(data) > MOST_BYTES:
        raise ValueError(_TOO_LARGE)
    return data


class _RefusedError(Exception):
    """With the status."""


def _refusal(status: int) -> str:
    if 300 <= status < 400:
        return f"the server redirects ({status}), and only the URL that you name is read"
    return f"the server answered {status}" + (f". {_SWITCHES}" if status in (404, 501) else "")
