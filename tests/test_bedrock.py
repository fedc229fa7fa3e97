import gzip
import json
import re

import captures
import formats
import pytest
from archives import as_zip
from checks import billed, causes, counts, only_break
from traffic import miss

from cachetui.engine.live import Live
from cachetui.engine.reading import read_logs
from cachetui.engine.session import Session

HOUR = "AWSLogs/111122223333/BedrockModelInvocationLogs/us-east-1/2026/12/01/14"
BODY = f"{HOUR}/data/00000000-0000-0000-0000-000000000002_input.json.gz"
LOG = f"{HOUR}/log.json.gz"


@pytest.fixture
def records(agent):
    agent.run(2).system[0]["text"] += " Today is 2026-12-01."
    return captures.invocations(agent.run(1).traffic.lines)


@pytest.fixture
def bucket(records):
    body = records[2]["input"].pop("inputBodyJson")
    records[2]["input"]["inputBodyS3Path"] = f"s3://bucket/{BODY}"
    return {LOG: gzip.compress(formats.jsonl(records)), BODY: gzip.compress(json.dumps(body).encode())}


def copy(bucket, folder, *keys):
    for key in keys:
        (folder / key).parent.mkdir(parents=True, exist_ok=True)
        (folder / key).write_bytes(bucket[key])
    return folder


def test_a_large_body_is_read_from_its_own_object(traffic, bucket, report, tmp_path):
    for result in (report(copy(bucket, tmp_path / "s3", LOG, BODY)), report(as_zip(bucket))):
        assert (counts(result), only_break(result)["pattern"], result["problems"]) == (billed(traffic), "clock", [])


def test_a_body_that_arrives_late_completes_its_call(bucket, tmp_path):
    live = Live([str(copy(bucket, tmp_path, LOG))], Session(None), follow=True)
    assert [problem.line for problem in list(live.load())[-1].findings.problems] == [3]
    copy(bucket, tmp_path, BODY)
    findings = live.step(thorough=True).findings
    assert ([bool(turn.prompt) for turn in findings.turns], findings.problems) == ([True] * 3, [])
    live.stop()


def test_a_record_cannot_name_a_file_outside_its_folder(bucket, records, report, tmp_path):
    records[2]["input"]["inputBodyS3Path"] = f"s3://bucket/../{BODY}"
    (copy(bucket, tmp_path, BODY) / "logs").mkdir()
    (tmp_path / "logs" / "log").write_bytes(formats.jsonl(records))
    assert [problem["line"] for problem in report(tmp_path / "logs")["problems"]] == [3]


def test_s3_and_cloudwatch_hold_the_same_calls(traffic, bucket, records, report, tmp_path):
    (tmp_path / "events.json").write_bytes(captures.cloudwatch_cli("\n".join(map(json.dumps, records)).encode()))
    assert counts(report(copy(bucket, tmp_path / "s3", LOG, BODY), tmp_path / "events.json")) == billed(traffic)


def test_with_no_bodies_the_record_has_the_counts(records, report):
    sent = {"inputTokenCount": 3, "cacheReadInputTokenCount": 2000, "cacheWriteInputTokenCount": 500}
    called = records[0] | {"input": sent, "output": {"outputTokenCount": 9}}
    throttled = records[1] | {"errorCode": "ThrottlingException", "output": {}}
    embedded = records[2] | {"modelId": "amazon.titan-embed-text-v2:0"}
    result = report(formats.jsonl([called, throttled, embedded]))
    assert (counts(result), result["failures"][0]["line"], result["problems"]) == ([1, 2000, 500, 3], 2, [])


def test_counts_may_be_text(traffic, records, report):
    assert counts(report(re.sub(rb'(okens|Count)":(\d+)', rb'\1":"\2"', formats.jsonl(records)))) == billed(traffic)


def test_another_region_explains_a_miss(agent, report):
    miss(agent.run(3).traffic.lines[2])
    records = captures.invocations(agent.traffic.lines)
    regions = ("us-east-1", "us-east-1", "us-west-2")
    log = formats.jsonl(record | {"inferenceRegion": region} for record, region in zip(records, regions, strict=True))
    assert causes(report(log)) == {3: "rerouted"}


def test_who_called_and_what_they_attached_are_tags(records, tmp_path):
    more = {"identity": {"arn": "arn:aws:iam::1:user/ada"}, "requestMetadata": {"feature": "search"}}
    (tmp_path / "log").write_bytes(formats.jsonl([records[0] | more]))
    with read_logs([tmp_path]) as findings:
        tags = findings.library.tags(findings.turns[0].call.tags)
    assert tags == {"identity": "arn:aws:iam::1:user/ada", "feature": "search", "region": "us-east-1"}
