"""Following files gives what opening them whole gives: no turn is dropped or doubled."""

import gzip
import itertools
import json
import logging.handlers
import lzma
import os
import random
import shutil
import time
from types import SimpleNamespace

import captures
import formats
import pytest
from checks import billed, counts, verdicts
from following import Following, append
from sessions import ClaudeSession, CodexSession, RecentCodexSession
from traffic import START, Agent, Traffic, stamp
from watchdog.events import FileMovedEvent

from cachetui.analysis import replay
from cachetui.engine import followed, follower, sequencer
from cachetui.engine.batches import read_part
from cachetui.ingest import tail


@pytest.fixture
def calls(traffic, agent):
    agent.run(3).tools.reverse()
    agent.run(3)
    return [traffic.encode([line]) for line in traffic.lines]


def codex(lines):
    session = CodexSession()
    for number, _ in enumerate(lines):
        session.turn(30_000 + number, 29_000 * (number % 3 > 0))
    return formats.jsonl(session.lines)


def recent_codex(lines):
    session = RecentCodexSession()
    for number, _ in enumerate(lines):
        session.turn(30_000 + number, 29_000 * (number % 3 > 0))
        if number % 2:
            session.compact(31_000, 29_000)
    return formats.jsonl(session.lines)


def out_of_order(lines):
    return formats.jsonl(random.Random(0).sample(lines, len(lines)))


@pytest.mark.parametrize("write", [*formats.REQUEST_LOGS, formats.transcript, codex, recent_codex, out_of_order])
@pytest.mark.parametrize("seed", range(3))
def test_following_in_arbitrary_chunks_equals_opening_whole(traffic, calls, folder, report, write, seed, monkeypatch):
    monkeypatch.setattr(follower, "_ACTIVE_FILES", 1)
    dice, data, path = random.Random(seed), write(traffic.lines), folder / "a.jsonl"
    ends = [index for index, byte in enumerate(data) if byte == 10] or [0]
    cuts = sorted(
        {*dice.sample(range(len(data)), 8), *(dice.choice(ends) + dice.randrange(2) for _ in range(12)), len(data)}
    )
    path.write_bytes(data[: cuts[seed]])
    following, other = Following(folder), Agent(Traffic(99), model="claude-opus-5")
    for start, end in zip(cuts[seed:], cuts[seed + 1 :], strict=False):
        append(path, data[start:end])
        if dice.random() < 0.3:  # another file takes its place among the active ones
            append(folder / "b.jsonl", other.traffic.encode([other.step()]))
        following.poll()
    assert following.poll() == report(folder)


def test_a_half_written_line_is_no_problem(calls, folder):
    following = Following(folder)
    with (folder / "a.jsonl").open("wb", buffering=0) as held_open:
        held_open.write(calls[0] + calls[1][:500])
        assert (counts(following.poll())[0], following.poll()["problems"]) == (1, [])
        held_open.write(calls[1][500:] + b"oops\n")
        assert (counts(following.poll())[0], following.poll()["problems"][0]["line"]) == (2, 3)


def test_a_folder_that_does_not_exist_yet_and_its_subfolders(traffic, calls, tmp_path):
    following = Following(tmp_path / "later")
    traffic.save(tmp_path / "later" / "deep" / "er" / "a.jsonl")
    assert counts(following.poll()) == billed(traffic)


def rename(path):
    path.rename(path.with_name(f"a.jsonl.{len(list(path.parent.iterdir()))}"))


def copy_and_truncate(path):
    shutil.copy(path, path.with_name(f"a.jsonl.{len(list(path.parent.iterdir()))}"))
    path.write_bytes(b"")


def compress(path):
    path.with_name(f"a.jsonl.{len(list(path.parent.iterdir()))}.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


@pytest.mark.parametrize("rotate", [rename, copy_and_truncate, compress])
@pytest.mark.parametrize("follows_folder", [True, False])
@pytest.mark.parametrize("bare", [False, True])
def test_rotation(traffic, calls, folder, report, rotate, follows_folder, bare):
    calls = [traffic.encode([line["request"]]) for line in traffic.lines] if bare else calls
    path = folder / "a.jsonl"
    path.write_bytes(calls[0])
    following = Following(folder if follows_folder else path)
    for batch, polls in ((calls[1:3], True), (calls[3:4], False), (calls[4:5], True)):
        append(path, b"".join(batch))
        rotate(path)
        if polls:
            following.poll()
    append(path, calls[5])
    assert verdicts(following.poll()) == verdicts(report(b"".join(calls)))


def test_pythons_rotating_handler_with_old_rotations_at_the_start(traffic, folder):
    handler = logging.handlers.RotatingFileHandler(folder / "a.log", maxBytes=1, backupCount=3, encoding="utf-8")
    agent = Agent(traffic, tools=[])

    def log_a_call():
        handler.emit(logging.makeLogRecord({"msg": json.dumps(agent.step(size=60))}))

    for _ in range(6):
        log_a_call()
    following = Following(folder / "a.log")
    for _ in range(40):
        log_a_call()
        following.poll()
    handler.close()
    assert [turn["id"] for turn in following.poll()["turns"]] == [line["response"]["id"] for line in traffic.lines[5:]]


def test_a_new_file_with_the_inode_of_an_old_rotation(traffic, calls, folder):
    (folder / "a.log.1").write_bytes(calls[0])
    following = Following(folder / "a.log")
    (folder / "a.log.1").rename(folder / "a.log").write_bytes(b"".join(calls[1:]))
    assert counts(following.poll())[0] == 5


def test_a_file_event_is_enough_to_find_a_rotation(calls, folder, monkeypatch):
    monkeypatch.setattr(tail, "_FULL_SCAN_SHARE", 1e-12)
    watcher = tail.Tail([str(folder / "a.log")], print)
    watcher.look()
    (folder / "a.log.1").write_bytes(calls[0])
    watcher.on_any_event(FileMovedEvent(str(folder / "a.log"), str(folder / "a.log.1")))
    assert [path for path, _ in watcher.look()] == [str(folder / "a.log.1")]


def test_since_changes_no_verdict_whenever_the_files_were_written(traffic, agent, folder, report):
    agent.run(2).step(after=900)
    for name, lines in (("old", traffic.lines[:2]), ("new", traffic.lines[2:])):
        (folder / name).write_bytes(traffic.encode(lines))
        os.utime(folder / name, (START - 86_400, START - 86_400))
    [last] = report(folder)["turns"][2:]
    assert last["cause"] == "expired"
    assert report(folder, "--since", stamp(START + 500))["turns"] == [last]


def test_since_may_leave_nothing_of_a_log_that_has_a_bad_line(calls, report):
    result = report(calls[0] + b"oops\n", "--since", stamp(START + 500))
    assert (result["turns"], len(result["problems"])) == ([], 1)


def test_lines_written_just_before_a_deletion_are_kept(traffic, calls, folder):
    path = folder / "a.jsonl"
    path.write_bytes(calls[0])
    following = Following(folder)
    append(path, b"".join(calls[1:4]))
    path.unlink()
    path.write_bytes(b"".join(calls[4:]))
    assert counts(following.poll()) == billed(traffic)


def test_truncation_under_a_writer_that_keeps_its_place(traffic, calls, folder):
    with (folder / "a.jsonl").open("wb", buffering=0) as writer:
        writer.write(b"".join(calls[:3]))
        following = Following(folder)
        (folder / "a.jsonl").write_bytes(b"")
        writer.write(b"".join(calls[3:]))
    assert (counts(following.poll()), following.poll()["problems"]) == (billed(traffic), [])


def test_a_file_replaced_by_a_longer_version_of_itself(traffic, calls, folder, report):
    (folder / "a.jsonl").write_bytes(b"".join(calls[:3]))
    following = Following(folder)
    traffic.save(folder / "new.tmp").rename(folder / "a.jsonl")
    assert verdicts(following.poll()) == verdicts(report(traffic))


@pytest.mark.parametrize("seed", range(3))
def test_many_rotations_under_many_writers(folder, seed):
    traffic = Traffic(seed)
    dice, agents = traffic.dice, [Agent(traffic, tools=[]) for _ in range(4)]
    following = Following(folder)
    for _ in range(90):
        writer = dice.randrange(4)
        path = folder / str(writer) / "a.jsonl"
        path.parent.mkdir(exist_ok=True)
        append(path, traffic.encode([agents[writer].step(size=60, after=2)]))
        if dice.random() < 0.3:
            dice.choice([rename, copy_and_truncate, compress])(path)
        if dice.random() < 0.3:
            following.poll()
    assert (counts(following.poll()), following.poll()["totals"]["breaks"]) == (billed(traffic), 0)


def test_calls_that_arrive_while_a_log_is_being_replayed_again(folder, report, monkeypatch):
    monkeypatch.setattr(sequencer, "_SLICE", 1)
    monkeypatch.setattr(replay, "_MOST_TAKEN_BACK", 2)
    live, late = ClaudeSession(), ClaudeSession("late", now=START - 900)
    for turn in range(8):
        live.turn(1000 * turn, 1000)
    last_line = live.lines.pop()
    following = Following(live.save(folder / "live.jsonl").parent)
    late.turn(0, 500)
    late.save(folder / "late.jsonl")
    for _ in range(4):  # two calls a step: the new replay is left unfinished
        following.live.step()
    assert following.live._settling
    live.lines.append(last_line)
    live.turn(8000, 1000)
    append(folder / "live.jsonl", formats.jsonl(live.lines[-4:]))
    assert following.poll() == report(folder)


def test_a_growing_file_that_is_no_log_rests_between_looks(folder, calls, monkeypatch):
    clock = itertools.count()  # each look seems to take a second
    monkeypatch.setattr(follower, "time", SimpleNamespace(monotonic=lambda: next(clock), time=time.time))
    looks = []
    monkeypatch.setattr(followed, "read_part", lambda part, growing: looks.append(part) or read_part(part, growing))
    live = Following(folder).live
    live._follower.tail.look = lambda everywhere: [(str(folder / "out"), (folder / "out").stat())]
    for _ in range(40):
        append(folder / "out", b"Working\n")
        live.step()
    assert len(looks) == 1
    append(folder / "out", calls[0])
    live.step()
    live._follower.tail.look = lambda everywhere: []
    assert len(next(filter(None, (live.step() for _ in range(200)))).findings.turns) == 1


@pytest.mark.parametrize("write", [captures.vcrpy, formats.har, lambda lines: lzma.compress(formats.jsonl(lines))])
def test_a_file_that_is_saved_whole_again_and_again(traffic, calls, folder, write):
    following = Following(folder)
    for count in range(1, len(calls) + 1):
        (folder / "log").write_bytes(write(traffic.lines[:count]))
        result = following.poll()
    assert (counts(result), result["turns"][3]["pattern"], result["problems"]) == (billed(traffic), "reordered", [])
