"""The same calls as cassettes, Bedrock and the collectors of logs would keep them."""

import base64
import gzip
import json
from email.utils import formatdate

import yaml
from billing import compact
from formats import SECRET_HEADER, jsonl, seconds
from traffic import as_stream

REQUEST_HEADERS = {"x-api-key": [SECRET_HEADER], "Cookie": ["planted"]}


def _date(call):
    return formatdate(seconds(call), usegmt=True)


def _yaml(*documents, sort_keys=False):
    return yaml.dump_all(documents, Dumper=yaml.CSafeDumper, sort_keys=sort_keys).encode()


def _vcrpy(call, body):
    request = {"body": compact(call["request"]), "headers": REQUEST_HEADERS, "method": "POST", "uri": call["url"]}
    response = {"body": {"string": body}, "headers": {"Date": [_date(call)], "Set-Cookie": [b"planted"]}}
    return {"request": request, "response": response | {"status": {"code": 200, "message": "OK"}}}


def vcrpy(lines):
    other = {"request": {"body": None, "method": "GET", "uri": "https://example.com/"}, "response": {}}
    calls = [_vcrpy(call, gzip.compress(compact(call["response"]).encode())) for call in lines]
    return _yaml({"interactions": [other, *calls], "version": 1})


def vcrpy_json(lines):
    calls = [_vcrpy(call, as_stream(call["response"])) for call in lines]
    return json.dumps({"version": 1, "interactions": calls}, indent=4, default=bytes.decode).encode()


def pydantic_ai(lines):
    calls = [_vcrpy(call, "") for call in lines]
    for call, line in zip(calls, lines, strict=True):
        for side in ("request", "response"):
            del call[side]["body"]
            call[side]["parsed_body"] = line[side]
    return _yaml({"interactions": calls, "version": 1}, sort_keys=True)


def go_vcr(lines):
    calls = [
        {
            "request": {"body": compact(c["request"]), "headers": REQUEST_HEADERS, "url": c["url"], "method": "POST"},
            "response": {"body": as_stream(c["response"]), "headers": {"Date": [_date(c)]}, "code": 200},
        }
        for c in lines
    ]
    return b"---\n" + _yaml({"version": 2, "interactions": calls})


def ruby_vcr(lines):
    calls = [
        {
            "request": {"method": "post", "uri": c["url"], "body": {"string": compact(c["request"]).encode()}},
            "response": {"body": {"base64_string": base64.encodebytes(compact(c["response"]).encode()).decode()}},
            "recorded_at": _date(c),
        }
        for c in lines
    ]
    return b"---\n" + _yaml({"http_interactions": calls, "recorded_with": "VCR 6"}).replace(b"!!binary", b"!binary")


def rig(lines):
    return _yaml(
        *(
            {
                "when": {"path": "/v1/messages", "method": "POST", "body": json.dumps(c["request"], sort_keys=True)},
                "then": {"status": 200, "body": compact(c["response"])},
            }
            for c in lines
        )
    )


def invocations(lines):
    return [
        {
            "schemaType": "ModelInvocationLog",
            "timestamp": call["timestamp"][:19] + "Z",
            "region": "us-east-1",
            "requestId": call["response"]["id"][4:],
            "operation": "InvokeModel",
            "modelId": f"global.anthropic.{call['request']['model']}",
            "input": {"inputBodyJson": call["request"], "inputTokenCount": call["response"]["usage"]["input_tokens"]},
            "output": {"outputBodyJson": call["response"], "outputTokenCount": 100},
        }
        for call in lines
    ]


def bedrock(lines):
    return jsonl(invocations(lines))


def _pieces(log, size):
    """Each piece of each line, with whether it is the last. The log must be ASCII."""
    for number, line in enumerate(log.decode("ascii").splitlines()):
        starts = range(0, len(line), size)
        yield from ((line[at : at + size], at == starts[-1], number, at // size, len(starts)) for at in starts)


def docker(log):
    records = []
    for piece, is_last, *_ in _pieces(log, 16384):
        records.append({"log": piece + "\n" * is_last, "stream": "stdout", "time": "2026-12-01T14:00:00.123456789Z"})
        records.append({"log": "\n", "stream": "stderr", "time": "2026-12-01T14:00:00.123456789Z"})
    return jsonl(records)


def kubernetes(log):
    lines = (f"2026-12-01T14:00:00.1Z stdout {'PF'[is_last]} {piece}\n" for piece, is_last, *_ in _pieces(log, 5000))
    return "".join(lines).encode()


def journald(log):
    return jsonl(
        {"__REALTIME_TIMESTAMP": "1796133600000000", "MESSAGE": piece if place else list(piece.encode())}
        | ({} if is_last else {"_LINE_BREAK": "line-max"})
        for piece, is_last, _, place, _ in _pieces(log, 5000)
    )


def _events(log):
    return [{"timestamp": 1796133600000, "message": piece} for piece, *_ in _pieces(log, 16384)]


def cloudwatch_lines(log):
    return jsonl(_events(log))


def cloudwatch_cli(log):
    return json.dumps({"events": _events(log), "searchedLogStreams": []}, indent=4).encode()


def cloudwatch_subscription(log):
    pages = ({"messageType": "DATA_MESSAGE", "logEvents": [event]} for event in _events(log))
    return b"".join(gzip.compress(compact(page).encode()) for page in pages)


def cloudwatch_insights(log):
    rows = [{"@timestamp": "2026-12-01 14:00:00.000", "@message": json.loads(line)} for line in log.splitlines()]
    return json.dumps(rows, indent=4).encode()


def cloud_logging(log):
    entries = [
        {"textPayload": piece, "split": {"uid": str(number), "totalSplits": total} | ({"index": at} if at else {})}
        for piece, _, number, at, total in _pieces(log, 5000)
    ]
    return json.dumps(entries[::-1], indent=2).encode()


CASSETTES = [vcrpy, vcrpy_json, pydantic_ai, go_vcr, ruby_vcr, rig]
GROWING_ENVELOPES = [docker, kubernetes, journald, cloudwatch_lines]
ENVELOPES = [*GROWING_ENVELOPES, cloudwatch_cli, cloudwatch_subscription, cloudwatch_insights, cloud_logging]
