"""When a call started, however its log says so."""

import json
from datetime import datetime

import formats
import pytest
from checks import causes
from sessions import ClaudeSession, CodexSession
from traffic import START, stamp
from zones import local_zone as local_zone

LOS_ANGELES, SEOUL = "PST8PDT,M3.2.0,M11.1.0", "KST-9"
CALL = {"request": {"model": "claude-sonnet-4-6", "messages": []}, "usage": {"input_tokens": 3}}

# Each is 14:00 UTC on 1 December 2026, as a machine in Los Angeles may write it.
SPELLINGS = [
    "2026-12-01T06:00:00.000000",
    "2026-12-01 06:00:00,000",
    "2026/12/01 06:00:00",
    "2026-12-01_06-00-00",
    "20261201060000",
    "20261201060000000",
    "202612010600",
    "20261201_060000",
    "20261201T140000Z",
    "Tue Dec  1 06:00:00 2026",
    "2026-12-01T14:00:00Z",
    "2026-12-01T23:00:00+09:00",
    "2026-12-01 23:00:00 +0900",
    "2026-12-01 14:00:00 UTC",
    "2026/12/01 14:00:00 GMT",
    "Tue, 01 Dec 2026 14:00:00 GMT",
    "Tue, 01 Dec 2026 14:00:00 -0000",
    f"{START:.0f}",
    f"{START * 1000:.0f}",
]


def starts(result):
    assert result["problems"] == []
    return [datetime.fromisoformat(turn["started_at"]).timestamp() for turn in result["turns"]]


@pytest.mark.parametrize("spelling", [*SPELLINGS, 20261201060000, START, int(START) * 10**6])
def test_a_time_in_a_record(report, local_zone, spelling):
    local_zone(LOS_ANGELES)
    assert starts(report(formats.jsonl([CALL | {"timestamp": spelling}]))) == [START]


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("prefix", ["{} - agent - INFO - ", "INFO [{}] pid=4242 "])
def test_a_time_in_a_loggers_prefix(report, local_zone, spelling, prefix):
    local_zone(LOS_ANGELES)
    assert starts(report(prefix.format(spelling).encode() + formats.jsonl([CALL]))) == [START]


def test_a_prefix_is_written_when_the_call_ends_and_yields_to_the_records_own_time(report):
    records = [CALL | {"duration_ms": 4000}, CALL | {"timestamp": START + 1}]
    log = b"".join(f"{stamp(START + 4)} INFO ".encode() + formats.jsonl([record]) for record in records)
    assert starts(report(log)) == [START, START + 1]


def test_prefixes_time_a_log_of_two_lines_a_call(traffic, agent, report):
    agent.run(2).step(after=900)
    records = map(json.loads, formats.paired(traffic.lines).splitlines())
    log = b"".join(f"{stamp(r.pop('time', START + 999))} INFO ".encode() + formats.jsonl([r]) for r in records)
    assert (starts(report(log)), causes(report(log))) == (starts(report(traffic)), {5: "expired"})


def test_a_prefix_with_no_date_is_reported(report):
    result = report(b"Dec  1 06:00:00 host agent: " + formats.jsonl([CALL]))
    assert (result["turns"][0]["started_at"], result["problems"][0]["line"]) == (None, 1)


@pytest.mark.parametrize("zone", [LOS_ANGELES, SEOUL])
def test_what_was_logged_just_now_is_within_the_last_hour(report, local_zone, zone):
    local_zone(zone)
    now = datetime.now()
    log = formats.jsonl([CALL | {"timestamp": now.isoformat()}])
    assert starts(report(log, "--since", "1h")) == [pytest.approx(now.timestamp(), abs=1)]


def test_transcripts_are_in_utc(report, local_zone):
    local_zone(SEOUL)
    claude, codex = ClaudeSession(), CodexSession()
    claude.turn(0, 9000, after=0)
    codex.turn(9000, 0, after=0)
    for session in (claude, codex):
        assert starts(report(formats.jsonl(session.lines).replace(b"+00:00", b""))) == [START]
