"""Every format, and every way of saving a file, gives the result of the clean log."""

import codecs
import gzip
import json
import os
import re
import sys

import formats
import pytest
from checks import billed, counts, only_break, verdicts
from traffic import Agent, Traffic, as_stream

from cachetui.ingest import compression, scanner

zstd = pytest.importorskip("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


@pytest.fixture
def lines(traffic, agent):
    agent.run(2).system[0]["text"] += " 오늘은 2026-12-01"
    agent.step()
    agent.step(after=900)
    return traffic.lines


@pytest.mark.parametrize("write", formats.REQUEST_LOGS)
def test_a_format(lines, report, write):
    clean, result = report(formats.jsonl(lines)), report(write(lines))
    assert (verdicts(result), result["problems"]) == (verdicts(clean), [])
    assert [turn["started_at"] for turn in result["turns"]] == [turn["started_at"] for turn in clean["turns"]]


def retimed(spell):
    return lambda lines: formats.jsonl(line | {"timestamp": spell(line)} for line in lines)


SAVED = {
    "bom": lambda lines: codecs.BOM_UTF8 + formats.jsonl(lines),
    "crlf": lambda lines: formats.jsonl(lines).replace(b"\n", b"\r\n"),
    "blank lines": lambda lines: b"\n \n" + formats.jsonl(lines).replace(b"\n", b"\n\n"),
    "no last line end": lambda lines: formats.jsonl(lines).rstrip(),
    "logger prefix": lambda lines: b"".join(b"[INFO] llm: " + formats.jsonl([line]) for line in lines),
    "escaped": lambda lines: "\n".join(map(json.dumps, lines)).encode(),
    "array": lambda lines: json.dumps(lines).encode(),
    "pretty array": lambda lines: codecs.BOM_UTF8 + json.dumps(lines, indent=2).replace("\n", "\r\n").encode(),
    "pretty objects": lambda lines: "\n".join(json.dumps(line, indent=2) for line in lines).encode(),
    "nan": lambda lines: "\n".join(json.dumps(line | {"score": float("nan")}) for line in lines).encode(),
    "half a surrogate pair": lambda lines: formats.jsonl(lines).replace(b'"content":"', b'"content":"\\ud83d'),
    "null usage fields": lambda lines: formats.jsonl(lines).replace(b'_input_tokens":0', b'_input_tokens":null'),
    "epoch seconds": retimed(formats.seconds),
    "epoch as text": retimed(lambda line: str(formats.seconds(line))),
    "nanoseconds": retimed(lambda line: int(formats.seconds(line)) * 10**9),
    "logging's time": retimed(lambda line: line["timestamp"][:19].replace("T", " ") + ",000"),
    "slashes": retimed(lambda line: line["timestamp"][:19].replace("-", "/").replace("T", " ") + " UTC"),
    "http date": retimed(lambda line: f"Tue, 01 Dec 2026 {line['timestamp'][11:19]} GMT"),
    "reversed": lambda lines: formats.jsonl(lines[::-1]),
    "gzip": lambda lines: gzip.compress(formats.jsonl(lines[:2])) + gzip.compress(formats.jsonl(lines[2:])),
    "zstd": lambda lines: zstd.compress(formats.jsonl(lines[:2])) + zstd.compress(formats.jsonl(lines[2:])),
    "gzipped har": lambda lines: gzip.compress(formats.har(lines)),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it(lines, report, save):
    clean, result = report(formats.jsonl(lines)), report(save(lines))
    assert (verdicts(result), result["problems"]) == (verdicts(clean), [])


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (b"Traceback (most recent call last):", "not valid JSON"),
        (b'{"request": {"model": "m", "messages": [{"role": "user", "content": "\xff"}]}}', "not valid UTF-8"),
        (b'{"event": "started"}', "holds no request"),
        (b'{"request": {"model": "m", "messages": [7]}}', "a field has a type"),
        (b'{"request": {"messages": []}, "response": {"usage": {"input_tokens": -5}}}', "a field has a type"),
        (
            b'{"request": {"messages": [{"role": "user", "content": [{"a": %b}]}]}}' % (b"[" * 9000 + b"]" * 9000),
            "nested deeper",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_reported_and_the_rest_is_read(traffic, lines, report, bad, message):
    result = report(formats.jsonl(lines[:2]) + bad + b"\n" + formats.jsonl(lines[2:]))
    [problem] = result["problems"]
    assert (problem["line"], problem["message"][: len(message)], counts(result)) == (3, message, billed(traffic))


def test_a_torn_last_line(lines, report):
    result = report(formats.jsonl(lines)[:-900])
    assert (counts(result)[0], result["problems"][0]["message"]) == (3, "not valid JSON: the last line is cut short")


def test_a_stream_cut_short_still_has_its_input_counts(traffic, lines, report):
    streams = [line | {"response": as_stream(line["response"])[:700]} for line in lines]
    assert counts(report(formats.jsonl(streams))) == billed(traffic)


def test_an_ambiguous_time_is_named_and_the_turn_is_kept(traffic, lines, report):
    lines[1]["timestamp"] = "01/12/2026 14:00"
    result = report(formats.jsonl(lines))
    assert (counts(result), result["problems"][0]["line"]) == (billed(traffic), 2)


@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (lambda lines: formats.jsonl(lines).decode().encode("utf-16"), "UTF-16"),
        (lambda lines: gzip.compress(formats.jsonl(lines))[:60], "damaged or cut short"),
        (lambda lines: zstd.compress(formats.jsonl(lines))[:60], "damaged or cut short"),
        (lambda lines: formats.har(lines)[:-50], "damaged or cut short"),
        (lambda lines: formats.har(lines, bodies=False), "without bodies"),
        (lambda lines: b"name,tokens\na,1\n", "Expected JSON lines"),
        (lambda lines: b'{"messages": [{"role": "user", "content": "a training set"}]}\n', "no known format"),
        (lambda lines: formats.jsonl(lines).replace(b"\n", b"\r"), "CR alone"),
        (lambda lines: b"", "empty"),
    ],
)
def test_what_cannot_be_read_gets_a_message_that_names_the_cause(lines, cli, tmp_path, save, cause):
    (tmp_path / "log").write_bytes(save(lines))
    run = cli("report", tmp_path / "log")
    assert (run.status, run.out) == (2, "")
    assert cause in run.err


def test_a_damaged_archive_is_read_as_far_as_it_goes(lines, report):
    result = report(gzip.compress(formats.jsonl(lines[:3])) + gzip.compress(formats.jsonl(lines[3:]))[:-300])
    assert (counts(result)[0], only_break(result)["divergence"]["path"]) == (3, "system[0].text")
    assert "damaged" in result["problems"][0]["message"]


def test_a_line_past_the_limit_is_skipped(traffic, lines, report, monkeypatch):
    monkeypatch.setattr(scanner, "MAX_LINE", 100_000)
    result = report(formats.jsonl(lines[:2]) + b"x" * 250_000 + b"\n" + formats.jsonl(lines[2:]))
    assert ([turn["line"] for turn in result["turns"]], result["problems"][0]["line"]) == ([1, 2, 4, 5], 3)
    assert result["turns"][2]["pattern"] == "clock"


def test_an_archive_past_the_limit_is_refused(lines, report, monkeypatch):
    monkeypatch.setattr(compression, "MAX_UNPACKED", 6 * 10**6)
    result = report(gzip.compress(formats.jsonl(lines) + (b" " * 9999 + b"\n") * 900))
    assert "unpacks to more than the limit" in result["problems"][0]["message"]


def test_litellm_says_that_it_has_no_system_prompt(lines, cli, tmp_path):
    (tmp_path / "log").write_bytes(formats.litellm(lines, logs_system=False))
    words = cli("report", tmp_path / "log").words
    assert "Not in the log: the system prompt" in words
    assert "a change in the prompt" not in words


def test_formats_mix_in_a_folder_and_other_files_are_counted(report, tmp_path):
    folder = tmp_path / "mixed"
    (folder / "deep").mkdir(parents=True)
    for seed, write in enumerate((formats.har, formats.litellm, formats.transcript)):
        (folder / "deep" / f"{seed}.txt").write_bytes(write(Agent(Traffic(seed)).run(2).traffic.lines))
    (folder / "picture.png").write_bytes(b"\x89PNG\0\0" * 99)
    (folder / "package.json").write_text('{\n  "name": "x"\n}')
    (folder / "loop").symlink_to(folder)
    (folder / "dangling").symlink_to(folder / "nothing")
    os.mkfifo(folder / "pipe")
    totals = report(folder)["totals"]
    assert (totals["turns"], totals["files_passed_over"]) == (6, 2)


def test_a_file_that_cannot_be_opened_is_named(traffic, lines, report, tmp_path):
    traffic.save(tmp_path / "logs" / "a.jsonl")
    (tmp_path / "logs" / "b.jsonl").symlink_to(tmp_path / "logs" / "b.jsonl")
    [problem] = report(tmp_path / "logs")["problems"]
    assert (problem["file"].endswith("b.jsonl"), problem["line"], "cannot be read" in problem["message"]) == (
        True,
        None,
        True,
    )


def test_a_copy_of_a_log_is_counted_once_but_a_reused_id_is_not_merged(traffic, lines, report, tmp_path):
    data = re.sub(rb'"msg_\w+"', b'"msg_same"', formats.jsonl(lines))
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "a.jsonl").write_bytes(data)
    (tmp_path / "logs" / "backup.gz").write_bytes(gzip.compress(data))
    assert counts(report(tmp_path / "logs")) == billed(traffic)


def test_a_baseline_may_be_in_another_file(lines, report, tmp_path):
    (tmp_path / "z.jsonl").write_bytes(formats.jsonl(lines[:2]))
    (tmp_path / "a.jsonl").write_bytes(formats.jsonl(lines[2:3]))
    turn = only_break(report(tmp_path / "a.jsonl", tmp_path / "z.jsonl"))
    assert (turn["baseline"], turn["pattern"]) == ({"file": str(tmp_path / "z.jsonl"), "line": 2}, "clock")


def test_a_program_s_own_output_is_counted_and_not_all_kept(lines, report):
    problems = report(formats.jsonl(lines) + b"Working\n" * 5000 + b"{}\n")["problems"]
    assert [problem["line"] for problem in problems] == [*range(5, 1005), 5005, None]
    assert problems[-1]["message"] == "has 4,000 more lines like that: not valid JSON"


def test_endless_noise_is_refused(lines, report, monkeypatch):
    monkeypatch.setattr(scanner, "MAX_NOISE", 100)
    result = report(formats.jsonl(lines) + b"\n" * 5000)
    assert (counts(result)[0], [problem["line"] for problem in result["problems"]]) == (4, [106])


def test_an_unanswered_call_in_claude_trace_is_a_failure(lines, report):
    unanswered = json.loads(formats.claude_trace(lines[:1])) | {"response": None}
    result = report(formats.claude_trace(lines[1:]) + formats.jsonl([unanswered]))
    assert (counts(result)[0], result["failures"][0]["error"]) == (3, "no response")
