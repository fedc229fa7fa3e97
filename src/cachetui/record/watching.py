"""Copies an SDK's request and response into a recording, without disturbing either."""

import weakref
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import cast

import httpx2

from cachetui.record.recording import Recording


def note_request(request: httpx2.Request, recording: Recording) -> None:
    with suppress(httpx2.RequestNotRead):  # a file upload
        recording.sent(request.method, str(request.url), request.headers, request.content)


def follow(response: httpx2.Response, recording: Recording) -> None:
    if not recording.wanted:
        return
    recording.answered(response.status_code, response.headers, still_encoded=not response.is_closed)
    # A stream's first byte counts from its headers: when its body is read is up to the caller.
    recording.received(response.content if response.is_closed else b"")
    if response.is_closed:
        recording.finish()
    else:
        response.stream = _Tee(response.stream, recording)


class _Tee(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    """Passes each chunk on as it comes, and logs the call when the stream ends, is closed or is abandoned."""

    def __init__(self, stream: httpx2.SyncByteStream | httpx2.AsyncByteStream, recording: Recording) -> None:
        self._stream, self._recording = stream, recording
        self._finish = weakref.finalize(self, recording.finish)

    def __iter__(self) -> Iterator[bytes]:
        for chunk in cast(httpx2.SyncByteStream, self._stream):
            self._recording.received(chunk)
            yield chunk
        self._finish()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in cast(httpx2.AsyncByteStream, self._stream):
            self._recording.received(chunk)
            yield chunk
        self._finish()

    def close(self) -> None:
        self._finish()
        cast(httpx2.SyncByteStream, self._stream).close()

    async def aclose(self) -> None:
        self._finish()
        await cast(httpx2.AsyncByteStream, self._stream).aclose()
