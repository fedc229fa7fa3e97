"""HTTP clients that log the calls made through them, for an SDK that takes no middleware."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2

from cachetui.record.call_site import current_call_site
from cachetui.record.log import CallLog
from cachetui.record.recording import Recording
from cachetui.record.watching import follow, note_request


class RecordedClient(httpx2.Client):
    def __init__(self, log: CallLog, **options: Any) -> None:
        super().__init__(**options)
        self._log = log

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        with _recording(request, self._log) as recording:
            response = super().send(request, **options)
        follow(response, recording)
        return response


class AsyncRecordedClient(httpx2.AsyncClient):
    def __init__(self, log: CallLog, **options: Any) -> None:
        super().__init__(**options)
        self._log = log

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        with _recording(request, self._log) as recording:
            response = await super().send(request, **options)
        follow(response, recording)
        return response


@contextmanager
def _recording(request: httpx2.Request, log: CallLog) -> Iterator[Recording]:
    recording = Recording(log, current_call_site())
    note_request(request, recording)
    try:
        yield recording
    except httpx2.RequestError as error:
        recording.finish(error)
        raise
