"""The recorder as middleware for the Anthropic SDK."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from anthropic import APIConnectionError, APIRequest, APIResponse, AsyncAPIResponse, AsyncCallNext, CallNext, Middleware

from cachetui.record.call_site import current_call_site
from cachetui.record.log import CallLog
from cachetui.record.recording import Recording
from cachetui.record.watching import follow, note_request


class Recorder(Middleware):
    """Logs each call of a client to a folder: `Anthropic(middleware=[Recorder("logs")])`."""

    def __init__(self, folder: str | os.PathLike[str] = "logs") -> None:
        self._log = CallLog(folder)

    def handle(self, request: APIRequest, call_next: CallNext) -> APIResponse[Any]:
        with self._recording() as recording:
            response = call_next(request)
        follow(response.http_response, recording)
        return response

    async def handle_async(self, request: APIRequest, call_next: AsyncCallNext) -> AsyncAPIResponse[Any]:
        with self._recording() as recording:
            response = await call_next(request)
        follow(response.http_response, recording)
        return response

    @contextmanager
    def _recording(self) -> Iterator[Recording]:
        recording = Recording(self._log, current_call_site())
        try:
            yield recording
        except APIConnectionError as error:
            note_request(error.request, recording)
            recording.finish(error)
            raise
