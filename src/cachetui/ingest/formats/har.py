"""HTTP archives from mitmproxy and browsers."""

import base64

import msgspec

from cachetui.errors import UnreadableError
from cachetui.ingest.decoding import decode, seconds
from cachetui.ingest.exchange import MODEL_CALL, UNANSWERED, Body, Exchange, Json
from cachetui.ingest.formats.reader import Reader

_BODY = msgspec.json.Decoder(Body)


class Har(Reader):
    @staticmethod
    def recognises(record: Json) -> bool:
        return "startedDateTime" in record and "request" in record

    def feed(self, data: bytes, line: int, offset: int) -> Exchange | None:
        entry = msgspec.json.decode(data)
        request, response = entry["request"], entry.get("response") or {}
        if request.get("method") != "POST" or not MODEL_CALL.search(request["url"]):
            return None
        sent = _text(request.get("postData"))
        if not sent:
            raise UnreadableError("the HAR was saved without bodies; capture again with bodies kept, not streamed")
        if not sent.lstrip().startswith("{") or not (body := decode(_BODY, sent)).has_prompt:
            return None
        return Exchange(
            line,
            offset,
            len(data),
            body,
            _text(response.get("content")) if response.get("status") else UNANSWERED,
            url=request["url"],
            headers={header["name"]: header["value"] for header in request.get("headers", ())},
            status=response.get("status") or None,
            started=self.time(entry["startedDateTime"], line),
            duration=seconds(entry.get("time")),
            first_byte=seconds((entry.get("timings") or {}).get("wait")),
            response_headers={header["name"]: header["value"] for header in response.get("headers", ())},
        )


def _text(content: Json) -> str:
    text: str = (content or {}).get("text") or ""
    return base64.b64decode(text).decode(errors="replace") if text and content.get("encoding") == "base64" else text
