"""The recorder inside a program: middleware for the Anthropic SDK, and an HTTP client for OpenAI's."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import httpx2

from cachetui.record.call_site import current_call_site
from cachetui.record.http_clients import AsyncRecordedClient, RecordedClient
from cachetui.record.log import CallLog
from cachetui.record.recording import Recording
from cachetui.record.watching import follow, note_request

if TYPE_CHECKING:
    from anthropic import APIRequest, APIResponse, AsyncAPIResponse, AsyncCallNext, CallNext, Middleware
else:
    from cachetui.record.lazy_middleware import LazyMiddleware as Middleware

# As in the OpenAI SDK's own client. It sets its timeout itself.
_OPENAI_DEFAULTS: dict[str, Any] = {
    "follow_redirects": True,
    "limits": httpx2.Limits(max_connections=1000, max_keepalive_connections=100),
}


class Recorder(Middleware):
    """Logs each call of a client to a folder.

    Anthropic(middleware=[Recorder("logs")])
    OpenAI(http_client=Recorder("logs").http_client())
    """

    def __init__(self, folder: str | os.PathLike[str] = "logs") -> None:
        self._log = CallLog(folder)

    def http_client(self, **options: Any) -> httpx2.Client:
        """For `OpenAI(http_client=…)`. The options are those of `httpx2.Client`."""
        return RecordedClient(self._log, **_OPENAI_DEFAULTS | options)

    def async_http_client(self, **options: Any) -> httpx2.AsyncClient:
        """For `AsyncOpenAI(http_client=…)`. The options are those of `httpx2.AsyncClient`."""
        return AsyncRecordedClient(self._log, **_OPENAI_DEFAULTS | options)

    def handle(self, request: "APIRequest", call_next: "CallNext") -> "APIResponse[Any]":
        with self._recording() as recording:
            response = call_next(request)
        note_request(response.http_response.request, recording)
        follow(response.http_response, recording)
        return response

    async def handle_async(self, request: "APIRequest", call_next: "AsyncCallNext") -> "AsyncAPIResponse[Any]":
        with self._recording() as recording:
            response = await call_next(request)
        note_request(response.http_response.request, recording)
        follow(response.http_response, recording)
        return response

    @contextmanager
    def _recording(self) -> Iterator[Recording]:
        from anthropic import APIConnectionError  # only that SDK calls this, so it is already loaded

        recording = Recording(self._log, current_call_site())
        try:
            yield recording
        except APIConnectionError as error:
            note_request(error.request, recording)
            recording.finish(error)
            raise
