"""Langfuse's exports, and the replies of its API."""

import csv
import io
import json
import re

import pytest
import spans
from formats import jsonl
from spans import billed, causes, totals
from zones import local_zone as local_zone


def as_csv(rows):
    written = io.StringIO()
    writer = csv.DictWriter(written, rows[0])
    writer.writeheader()
    writer.writerows(row | {"usage_details": json.dumps(row["usage_details"])} for row in rows)
    return written.getvalue().encode()


def as_the_api_has(row):
    row = row | {key: row[key].replace(" ", "T") + "Z" for key in ("start_time", "end_time")}
    row |= {"model": row.pop("provided_model_name"), "input": json.loads(row["input"])}
    return {re.sub("_(.)", lambda found: found[1].upper(), key): value for key, value in row.items()}


FORMS = {
    "lines": jsonl,
    "csv": as_csv,
    "array": lambda rows: json.dumps(rows, indent=1).encode(),
    "page": lambda rows: json.dumps({"data": [*map(as_the_api_has, reversed(rows))], "meta": {}}).encode(),
    "pages": lambda rows: jsonl({"data": [*map(as_the_api_has, page)]} for page in (rows[:3], rows[2:])),
    "trace": lambda rows: json.dumps({"observations": [*map(as_the_api_has, rows)]}, indent=1).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same(form, agent, report):
    agent.run(3).tools.reverse()
    lines = agent.run(2).traffic.lines
    rows = [spans.observation(line) for line in lines]
    result = report(FORMS[form]([rows[0] | {"type": "AGENT", "id": "agent"}, *rows]))
    assert (totals(result), causes(result)) == (billed(lines), {4: "tools_changed"})
    assert result["turns"][0]["tags"] == {"span": "answer", "user": "ann", "session": "talk"}


@pytest.mark.parametrize(
    ("details", "expected"),
    [
        ({"input": 7, "input_cache_read": 2000, "input_cache_creation": 300}, (2000, 300, 7, 50)),
        ({"input": 7, "cache_read_input_tokens": 2000, "input_cache_creation_1h": 300}, (2000, 300, 7, 50)),
        ({"input": 7, "cache_write_input_tokens": 300, "input_cache_creation": 300, "total": 357}, (0, 300, 7, 50)),
        ({"input": 7, "cache_write_input_tokens": 300, "input_cache_creation": 300, "total": 657}, (0, 300, 7, 50)),
        ({"input": 307, "cache_creation_input_tokens": 300, "total": 357}, (0, 300, 7, 50)),
        ({"input": "7", "input_cached_tokens": "2000", "total": "2057", "unit": "TOKENS"}, (2000, 0, 7, 50)),
        ({"input": 0, "input_cached_tokens": 2000, "total": 2057}, (2000, 0, 7, 50)),
        ({"input": 7, "input_cached_tokens": 2000, "total": 57}, (2000, 0, 7, 50)),
        ({"input": 7, "input_cached_tokens": 0, "output_reasoning_tokens": 20, "total": 77}, (0, 0, 7, 70)),
        (
            {"prompt_tokens": 2007, "completion_tokens": 50, "prompt_tokens_details": {"cached_tokens": 2000}},
            (2000, 0, 7, 50),
        ),
    ],
)
def test_usage_under_each_of_its_names(details, expected, agent, report):
    row = spans.observation(agent.step()) | {"input": None, "usage_details": {"output": 50} | details}
    found = report(jsonl([row]))["totals"]
    assert (found["read"], found["write"], found["uncached"], found["output"]) == expected


@pytest.mark.parametrize("given", ["a question", '{"args": [1]}', '["a", "b"]', '{"messages": [1]}', '[{"role": "us'])
def test_an_input_of_any_shape_keeps_its_usage(given, agent, report, cli, tmp_path):
    lines = agent.run(3).traffic.lines
    result = report(jsonl(spans.observation(line) | {"input": given} for line in lines))
    assert (totals(result), causes(result)) == (billed(lines), {})
    assert "3 turns with no record of the request" in cli("report", tmp_path / "log.jsonl").words


@pytest.mark.parametrize("nested", [False, True])
def test_a_call_that_two_integrations_logged(nested, agent, report):
    lines = agent.run(3).traffic.lines
    rows = [spans.observation(line) for line in lines]
    twins = [row | {"id": f"{row['id']}-2", "input": None} for row in rows]
    for row, twin in zip(rows, twins, strict=True):
        twin |= {"parent_observation_id": row["id"]} if nested else {"name": "anthropic.messages.create"}
    assert totals(report(jsonl(twins + rows))) == billed(lines)


def test_times_are_in_utc(agent, traffic, report, local_zone):
    row = spans.observation(agent.step())
    local_zone("Asia/Seoul")
    assert report(jsonl([row]))["turns"][0]["started_at"] == report(traffic)["turns"][0]["started_at"]
