"""The same calls as each tool would log them."""

import base64
import json
from datetime import datetime

from apis import json_lines
from billing import compact
from sessions import ClaudeSession, write_dump
from traffic import as_stream, stamp

SECRET_HEADER = "sk-ant-api03-PlantedPlantedPlanted0123456789"


def seconds(line):
    return datetime.fromisoformat(line["timestamp"]).timestamp()


def jsonl(records):
    return json_lines(records).encode()


def home_made(lines):
    return jsonl(
        {"ts": seconds(c) * 1000, "body": json.dumps(c["request"]), "resp": json.dumps(c["response"])} for c in lines
    )


def paired(lines):
    requests = [{"type": "request", "id": n, "time": seconds(c), "body": c["request"]} for n, c in enumerate(lines)]
    responses = [{"type": "response", "id": n, "status": 200, "body": c["response"]} for n, c in enumerate(lines)]
    return jsonl(
        [*requests[:2], *responses[1::-1], *(r for pair in zip(requests[2:], responses[2:], strict=True) for r in pair)]
    )


def claude_trace(lines):
    return jsonl(
        {
            "request": {
                "timestamp": seconds(c),
                "url": c["url"],
                "headers": {"x-api-key": SECRET_HEADER},
                "body": c["request"],
            },
            "response": {"timestamp": seconds(c) + 1, "status_code": 200, "body_raw": as_stream(c["response"])},
            "logged_at": c["timestamp"],
        }
        for c in lines
    )


def _tap_records(lines):
    return [
        {
            "timestamp": stamp(seconds(c) + 3),
            "duration_ms": 3000,
            "request": {"path": "/v1/messages", "headers": {}, "body": c["request"]},
            "response": {"status": 200, "body": c["response"]},
            "upstream_base_url": c["url"].removesuffix("/v1/messages"),
        }
        for c in json.loads(json.dumps(lines))
    ]


def claude_tap(lines):
    return jsonl(_tap_records(lines))


def claude_tap_export(lines):
    records, blobs = _tap_records(lines), {}
    for number, record in enumerate(records[1:], 1):
        messages = record["request"]["body"]["messages"]
        blobs[f"h{number}"], messages[-1] = (
            {"payload": messages[-1]},
            {"__claude_tap_blob_ref__": {"hash": f"h{number}"}},
        )
        records[number] = {"__claude_tap_compact_record__": {"version": 1}, "record": record}
    return compact({"__claude_tap_compact_trace__": {"version": 1}, "records": records, "blobs": blobs}).encode()


def har(lines, bodies=True):
    entries = [
        {
            "startedDateTime": c["timestamp"],
            "time": 3000,
            "request": {
                "method": "POST",
                "url": f"{c['url']}?key={SECRET_HEADER}",
                "headers": [{"name": "x-api-key", "value": SECRET_HEADER}],
                "postData": {"text": compact(c["request"]) if bodies else None},
            },
            "response": {
                "status": 200,
                "content": {"encoding": "base64", "text": base64.b64encode(as_stream(c["response"]).encode()).decode()},
            },
        }
        for c in lines
    ]
    entries.append(
        {"startedDateTime": lines[0]["timestamp"], "request": {"method": "GET", "url": "https://example.com/"}}
    )
    return json.dumps({"log": {"version": "1.2", "entries": entries}}, indent=2).encode()


def litellm(lines, logs_system=True):
    def payload(call):
        request, usage = call["request"], call["response"]["usage"]
        read, write = usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"]
        counts = {"prompt_tokens": read + write + usage["input_tokens"], "completion_tokens": usage["output_tokens"]}
        counts["prompt_tokens_details"] = {"cached_tokens": read, "cache_creation_tokens": write}
        return {
            "call_type": "anthropic_messages",
            "startTime": seconds(call),
            "endTime": seconds(call) + 3,
            "model": f"anthropic/{request['model']}",
            "messages": request["messages"],
            "model_parameters": {"tools": request["tools"]} | ({"system": request["system"]} if logs_system else {}),
            "response": {"id": call["response"]["id"], "usage": counts},
        }

    return jsonl([*map(payload, lines), payload(lines[0]) | {"cache_hit": True, "startTime": seconds(lines[-1]) + 9}])


def transcript(lines):
    session = ClaudeSession()
    for line in lines:
        session.exchange(line)
    return jsonl(session.lines)


REQUEST_LOGS = [jsonl, home_made, paired, claude_trace, claude_tap, claude_tap_export, har, litellm]


def save_in_every_format(lines, folder):
    """Yields the path of each."""
    folder.mkdir(exist_ok=True)
    for write in (*REQUEST_LOGS, transcript):
        (folder / write.__name__).write_bytes(write(lines))
        yield folder / write.__name__
    yield write_dump(folder / "dump", lines, [line["response"]["id"] for line in lines])
