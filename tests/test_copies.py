"""A call is counted once, however many logs hold it, and two calls are never taken for one."""

import gzip
import itertools
import shutil

import formats
import pytest
import spans
from billing import AutomaticCache
from checks import billed, causes, counts, only_break, verdicts
from following import Following, append
from sessions import ClaudeSession, CodexSession, write_dump
from traffic import Agent, Chat, Traffic, stamp


@pytest.fixture
def lines(traffic, agent):
    agent.run(3).messages[2]["content"][0]["content"] += "\n"
    return agent.run(2).traffic.lines


def without(*keys):
    def stripped(line):
        line = line | {"response": {key: value for key, value in line["response"].items() if key not in keys}}
        return {key: value for key, value in line.items() if key not in keys}

    return lambda lines: formats.jsonl(map(stripped, lines))


LOGS = {
    "no ids": without("id"),
    "no times": without("timestamp"),
    "neither": without("id", "timestamp"),
    "bare": lambda lines: formats.jsonl(line["request"] for line in lines),
    "paired": formats.paired,
}


@pytest.mark.parametrize("write", LOGS.values(), ids=LOGS)
@pytest.mark.parametrize("backed_up", [3, 5])
def test_a_log_beside_its_backup_and_its_archive(lines, folder, report, write, backed_up):
    (folder / "calls.jsonl").write_bytes(write(lines))
    alone = report(folder)
    (folder / "backup.jsonl").write_bytes(b"".join(write(lines).splitlines(keepends=True)[:backed_up]))
    (folder / "monday.gz").write_bytes(gzip.compress(write(lines)))
    assert verdicts(report(folder)) == verdicts(alone)


def test_logs_beside_their_concatenation(traffic, lines, folder, report):
    for name, part in (("a", lines[:2]), ("b", lines[2:]), ("all", lines)):
        (folder / name).write_bytes(without("id")(part))
    assert counts(report(folder)) == billed(traffic)


@pytest.mark.parametrize("sizes", [(1, 3), (3, 1), (3, 3)])
def test_a_call_that_one_log_has_three_times_was_made_three_times(lines, folder, report, sizes):
    for name, size in zip("ab", sizes, strict=True):
        (folder / name).write_bytes(without("id")(lines[:1] * size))
    assert counts(report(folder))[0] == 3


def test_two_runs_with_no_times_that_only_begin_alike(lines, folder, report):
    (folder / "a").write_bytes(LOGS["bare"](lines[:3]))
    (folder / "b").write_bytes(LOGS["bare"]([*lines[:2], lines[4]]))
    assert counts(report(folder))[0] == 6


def test_workers_that_send_one_request_at_one_time(lines, folder, report):
    for worker in "abc":
        line = lines[0] | {"response": lines[0]["response"] | {"id": f"msg_{worker}"}}
        (folder / worker).write_bytes(formats.jsonl([line]))
    assert counts(report(folder))[0] == 3


def test_a_stub_that_gives_every_request_one_answer(traffic, folder, report):
    answer = Agent(traffic).step()["response"]
    for worker in "abc":
        (folder / worker).write_bytes(formats.jsonl([Agent(traffic).step(after=0.1) | {"response": answer}]))
    assert counts(report(folder))[0] == 3


def test_a_cassette_that_is_played_again_later(lines, folder, report):
    (folder / "a").write_bytes(formats.jsonl(lines))
    (folder / "b").write_bytes(formats.jsonl(c | {"timestamp": stamp(formats.seconds(c) + 600)} for c in lines))
    assert counts(report(folder))[0] == 10


@pytest.mark.parametrize("write", [formats.har, formats.litellm, formats.claude_trace, formats.paired])
def test_two_tools_that_logged_the_same_calls(traffic, lines, folder, report, write):
    (folder / "ours").write_bytes(formats.jsonl(lines))
    (folder / "theirs").write_bytes(write([c | {"timestamp": stamp(formats.seconds(c) + 0.02)} for c in lines]))
    assert verdicts(report(folder)) == verdicts(report(traffic))


@pytest.mark.parametrize("name", ["a", "z"])
def test_spans_with_no_ids_beside_a_recording(traffic, lines, folder, report, name):
    (folder / "recording").write_bytes(formats.jsonl(lines))
    (folder / name).write_bytes(formats.jsonl(map(spans.observation, lines)))
    assert verdicts(report(folder)) == verdicts(report(traffic))


@pytest.mark.parametrize("other", ["time", "output", "model"])
def test_spans_of_other_calls_with_prompts_of_the_same_size(lines, folder, report, other):
    (folder / "recording").write_bytes(formats.jsonl(lines))
    for line in lines:
        if other == "time":
            line["timestamp"] = stamp(formats.seconds(line) + 60)
        elif other == "output":
            line["response"]["usage"]["output_tokens"] += 1
        else:
            line["request"]["model"] = "claude-opus-5"
    (folder / "spans").write_bytes(formats.jsonl(map(spans.observation, lines)))
    assert report(folder)["totals"]["turns"] == 2 * len(lines)


def transcript_of(lines, has_requests):
    """Also gives the logged responses the transcript's ids."""
    session = ClaudeSession()
    for line in lines:
        session.now = formats.seconds(line) - 5.1
        line["response"]["id"] = session.exchange(line)
    session.lines = [line for line in session.lines if has_requests or not line["type"].startswith("api-")]
    return session


@pytest.mark.parametrize("has_requests", [False, True])
@pytest.mark.parametrize("write", [formats.jsonl, formats.har, formats.paired, without("id")])
@pytest.mark.parametrize("name", ["a-proxy", "z-proxy"])
def test_a_transcript_beside_a_proxys_log(traffic, lines, folder, report, has_requests, write, name):
    session = transcript_of(lines, has_requests)
    session.save(folder / "s.jsonl")
    (folder / name).write_bytes(write(lines))
    result = report(folder)
    assert (counts(result), only_break(result)["pattern"]) == (billed(traffic), "whitespace")
    assert {turn["conversation"] for turn in result["turns"]} == {session.common["sessionId"]}


def test_each_log_may_hold_calls_that_the_other_lacks(traffic, lines, folder, report):
    transcript_of(lines[:4], has_requests=False).save(folder / "s.jsonl")
    (folder / "proxy").write_bytes(formats.jsonl(lines[1:]))
    assert counts(report(folder)) == billed(traffic)


def test_the_log_completes_a_transcripts_output_count(lines, folder, report):
    transcript_of(lines, has_requests=True).save(folder / "s.jsonl")
    (folder / "proxy").write_bytes(formats.jsonl(lines).replace(b'"output_tokens":100', b'"output_tokens":700'))
    assert report(folder)["totals"]["output"] == 3500


def test_three_witnesses_and_a_copy_of_each(traffic, lines, folder, report):
    transcript_of(lines, has_requests=False).save(folder / "one" / "s.jsonl")
    dump = write_dump(folder / "one" / "bodies", lines, [line["response"]["id"] for line in lines])
    next(dump.glob("*.response.json")).unlink()
    traffic.save(folder / "one" / "proxy")
    shutil.copytree(folder / "one", folder / "two")
    assert counts(report(folder)) == billed(traffic)


def test_an_older_codex_transcript_beside_a_proxys_log(folder, report):
    traffic, session = Traffic(cache=AutomaticCache()), CodexSession()
    for line in Chat(traffic, "gpt-5.5").run(3).traffic.lines:
        usage = line["response"]["usage"]
        session.turn(usage["prompt_tokens"], usage["prompt_tokens_details"]["cached_tokens"], after=8)
    session.save(folder / "rollout.jsonl")
    traffic.save(folder / "proxy")
    assert (counts(report(folder)), causes(report(folder))) == (counts(report(traffic)), {})


@pytest.mark.parametrize("write", [formats.jsonl, formats.paired])
@pytest.mark.parametrize("first", [0, 1])
def test_following_a_transcript_and_a_log_equals_opening_them(lines, folder, report, write, first):
    transcript = formats.jsonl(transcript_of(lines, has_requests=False).lines)
    files = [
        [(folder / name, line) for line in data.splitlines(keepends=True)]
        for name, data in (("s.jsonl", transcript), ("proxy", write(lines)))
    ]
    following = Following(folder)
    for path, line in filter(None, itertools.chain(*itertools.zip_longest(files[first], files[1 - first]))):
        append(path, line)
        following.poll()
    assert (counts(following.poll())[0], following.poll()) == (5, report(folder))
