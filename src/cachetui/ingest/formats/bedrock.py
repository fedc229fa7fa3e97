"""Bedrock's model invocation logs, from S3 or CloudWatch."""

from datetime import UTC
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

import msgspec
from msgspec import Raw, Struct

from cachetui.errors import NOT_THERE_YET
from cachetui.ingest.decoding import decode, seconds
from cachetui.ingest.exchange import ABSENT, Exchange, Json
from cachetui.ingest.files import read_whole
from cachetui.ingest.formats.reader import Reader
from cachetui.ingest.gaps import Gap, Part
from cachetui.ingest.tags import Request, tags_among

T = TypeVar("T")

_NOT_LOGGED = Gap(Part.REQUEST, "Bedrock logged no body", "turn on text delivery in its invocation logging")
_ELSEWHERE = Gap(Part.REQUEST, "Bedrock keeps bodies over 100 KB apart", "copy the log's data/ folders from S3 too")


class _Input(Struct, gc=False):
    inputBodyJson: Raw = ABSENT
    inputBodyS3Path: str | None = None
    inputTokenCount: int | None = None
    cacheReadInputTokenCount: int | None = None
    cacheWriteInputTokenCount: int | None = None


class _Output(Struct, gc=False):
    outputBodyJson: Json = None
    outputBodyS3Path: str | None = None
    outputTokenCount: int | None = None


class _Identity(Struct, gc=False):
    arn: str | None = None


class _Invocation(Struct, gc=False):
    modelId: str
    operation: str
    timestamp: Json = None
    region: str | None = None
    inferenceRegion: str | None = None
    requestId: str | None = None
    errorCode: str | None = None
    identity: _Identity | None = None
    requestMetadata: dict[str, Json] | None = None
    input: _Input | None = None
    output: _Output | None = None


_INVOCATION = msgspec.json.Decoder(_Invocation, strict=False)
_REQUEST = msgspec.json.Decoder(Request)
_ANY = msgspec.json.Decoder()


class Bedrock(Reader):
    independent_lines = False  # a body can arrive after its record, which is then read again
    spans_suffice = True
    self_contained = False
    mentions = ("modelId",)
    zone = UTC

    @staticmethod
    def recognises(record: Json) -> bool:
        return bool(record.get("schemaType") == "ModelInvocationLog")

    def feed(self, data: bytes, line: int, offset: int) -> Exchange | None:
        call = _INVOCATION.decode(data)
        sent, got = call.input or _Input(), call.output or _Output()
        answer = got.outputBodyJson or self._load(got.outputBodyS3Path, _ANY, line)
        has_usage = b'"usage":{' in msgspec.json.encode(answer)
        has_output = has_usage or got.outputTokenCount is not None
        if "embed" in call.modelId or call.operation == "CountTokens" or not (has_output or call.errorCode):
            return self.leave_out(line)
        exchange = Exchange(line, offset, len(data), url=_url(call), request_id=call.requestId)
        if memoryview(sent.inputBodyJson)[0] == ord("{"):
            exchange.request = _REQUEST.decode(sent.inputBodyJson)
        else:
            exchange.request = self._load(sent.inputBodyS3Path, _REQUEST, line)
        if exchange.request is None:
            exchange.gap = _ELSEWHERE if sent.inputBodyS3Path else _NOT_LOGGED
        if call.errorCode and not has_output:
            exchange.response = {"error": {"type": call.errorCode}}
        else:
            exchange.response = answer if has_usage else _usage(sent, got)
        exchange.started = self.time(call.timestamp, line)
        exchange.duration, exchange.first_byte = _latencies(answer)
        exchange.response_headers = {"inference-region": call.inferenceRegion} if call.inferenceRegion else None
        where = {"region": call.region, "inference_region": call.inferenceRegion}
        who = {"identity": call.identity and call.identity.arn, "user": exchange.request and exchange.request.end_user}
        exchange.tags = tags_among(where | who | (call.requestMetadata or {}))
        return exchange

    def _load(self, address: str | None, decoder: msgspec.json.Decoder[T], line: int) -> T | None:
        """From under the log's own folder, whichever part of the bucket was copied there."""
        if not address:
            return None
        key = [part for part in address.replace("\\", "/").split("/")[3:] if part not in ("", "..") and ":" not in part]
        for start in reversed(range(len(key))):
            if data := read_whole(Path(self.path).parent.joinpath(*key[start:])):
                return decode(decoder, data)
        self.warn(line, NOT_THERE_YET)
        return None


def _url(call: _Invocation) -> str:
    action = "converse" if call.operation.startswith("Converse") else "invoke"
    host = f"https://bedrock-runtime.{call.region}.amazonaws.com" if call.region else ""
    return f"{host}/model/{quote(call.modelId, safe='')}/{action}"


def _usage(sent: _Input, got: _Output) -> Json:
    """From the record's own counts, where the response is not logged or has none."""
    counts = {"inputTokens": sent.inputTokenCount, "outputTokens": got.outputTokenCount}
    cached = {"cacheReadInputTokens": sent.cacheReadInputTokenCount}
    return {"usage": counts | cached | {"cacheWriteInputTokens": sent.cacheWriteInputTokenCount}}


def _latencies(answer: Json) -> tuple[float | None, float | None]:
    last = answer[-1] if isinstance(answer, list) and answer else answer
    metrics = last.get("metrics") or last.get("amazon-bedrock-invocationMetrics") if isinstance(last, dict) else None
    if not isinstance(metrics, dict):
        return None, None
    duration = metrics.get("latencyMs") or metrics.get("invocationLatency")
    return seconds(duration), seconds(metrics.get("firstByteLatency"))
