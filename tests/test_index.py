"""The index makes reopening quick, and never changes an answer."""

import multiprocessing
import os
import sqlite3
import subprocess
import sys

import pytest
from agent_sessions import OpenCodeSession, opencode_database, write_database
from checks import billed, counts
from traffic import Agent, Traffic
from zones import local_zone as local_zone

from cachetui.engine import index, loader
from cachetui.ingest.formats.agents.opencode import OpenCodeDatabase
from cachetui.locations import cache_folder


@pytest.fixture
def reads(monkeypatch):
    """Indexes even small, fresh files, and lists the parts that are read from the logs themselves."""
    parts, read = [], loader.read_packed
    monkeypatch.setattr(loader, "_WORTH_INDEXING", 0)
    monkeypatch.setattr(index, "_SETTLED", 0)
    monkeypatch.setattr(loader, "read_packed", lambda task, **options: parts.extend(task) or read(task, **options))
    return parts


@pytest.fixture
def log(traffic, tmp_path):
    agent = Agent(traffic, "PLANTED task")
    agent.run(2, say="PLANTED reply", result="PLANTED result").tools.pop()
    agent.run(2)
    return traffic.save(tmp_path / "a.jsonl")


def test_an_unchanged_file_is_not_read_again_and_no_text_is_kept(log, reads, report):
    first = report(log)
    assert (report(log), len(reads)) == (first, 1)
    assert b"PLANTED" not in b"".join(path.read_bytes() for path in cache_folder().iterdir())
    assert cache_folder().stat().st_mode & 0o077 == 0


def test_a_rewrite_that_keeps_size_and_time_is_noticed(log, reads, report):
    before, status = counts(report(log)), log.stat()
    while log.stat().st_ctime_ns == status.st_ctime_ns:  # the file system's clock is coarse
        log.write_bytes(log.read_bytes().replace(b'"input_tokens":2', b'"input_tokens":7'))
    os.utime(log, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert counts(report(log))[3] == before[3] + 20


def test_appended_and_replaced_files_are_noticed(traffic, log, reads, report, tmp_path):
    report(log)
    Agent(traffic).step()
    assert counts(report(traffic.save(log))) == billed(traffic)
    other = Agent(Traffic(5)).run(1).traffic
    other.save(tmp_path / "b").replace(log)
    assert counts(report(log)) == billed(other)


def test_a_database_in_use_is_read_again_only_after_a_write(reads, report, tmp_path):
    session, log = OpenCodeSession(), tmp_path / "data" / "opencode.db"
    with opencode_database(log) as database:
        for turns in (1, 2):
            session.turn(0, 20_000 * turns)
            session.store(database)
            assert [report(log)["totals"]["turns"], report(log)["totals"]["turns"], len(reads)] == [turns] * 3


def test_a_database_that_was_locked_is_tried_again(reads, report, cli, tmp_path, monkeypatch):
    def locked(*_):
        raise sqlite3.OperationalError("database is locked")

    session = OpenCodeSession()
    session.turn(0, 20_000)
    log = write_database(tmp_path / "data" / "opencode.db", session)
    with monkeypatch.context() as meanwhile:
        meanwhile.setattr(OpenCodeDatabase, "rows", locked)
        assert "database is locked" in cli("report", log).err
    assert report(log)["totals"]["turns"] == 1


def test_a_later_part_that_cannot_be_read_is_reported(log, report, monkeypatch):
    def read_and_delete(task, **options):
        packed = read(task, **options)
        log.unlink(missing_ok=True)
        return packed

    read = loader.read_packed
    monkeypatch.setattr(loader, "read_packed", read_and_delete)
    monkeypatch.setattr(loader, "PART_SIZE", log.stat().st_size // 2)
    monkeypatch.setattr(loader, "_TASK_SIZE", 1)
    assert [problem["message"] for problem in report(log)["problems"]] == ["cannot be read: no such file or directory"]


def test_another_time_zone_is_noticed(log, reads, report, local_zone):
    log.write_bytes(log.read_bytes().replace(b"+00:00", b""))
    starts = []
    for zone in ("CST6", "CST-8", "CST-8"):
        local_zone(zone)
        starts.append(report(log)["turns"][0]["started_at"][11:16])
    assert (starts, len(reads)) == (["20:00", "06:00", "06:00"], 2)


def test_new_code_is_noticed(log, reads, report, monkeypatch):
    report(log)
    monkeypatch.setattr(index, "_code_stamp", lambda: "another release")
    report(log)
    assert len(reads) == 2


def test_a_damaged_index_is_replaced(log, reads, report):
    first = report(log)
    (cache_folder() / "index.sqlite").write_bytes(b"not a database" * 99)
    assert [report(log), report(log), report(log)] == [first] * 3
    assert len(reads) == 3


def test_a_cache_folder_that_cannot_be_written(log, reads, report, monkeypatch):
    first = report(log)
    monkeypatch.setenv("XDG_CACHE_HOME", str(log))
    assert report(log) == first


def test_it_stays_bounded(reads, report, monkeypatch, tmp_path):
    monkeypatch.setattr(index, "MAX_SIZE", 6000)
    paths = [Agent(Traffic(seed)).run(3).traffic.save(tmp_path / f"{seed}.jsonl") for seed in range(8)]
    for path in (*paths, paths[-1], paths[0]):
        report(path)
    assert [part.path for part in reads[len(paths) :]] == [str(paths[0])]


def test_several_processes_at_once(log):
    script = "from cachetui.engine import index, loader; index._SETTLED = loader._WORTH_INDEXING = 0\n"
    script += "import cachetui.cli.main as m; m.run()"
    runs = [
        subprocess.Popen([sys.executable, "-c", script, "report", "--json", log], stdout=subprocess.PIPE)
        for _ in range(3)
    ]
    outputs = {run.communicate()[0] for run in runs}
    assert (len(outputs), [run.returncode for run in runs]) == (1, [0, 0, 0])


def test_a_file_that_shares_its_history_with_another_opens_alone(traffic, log, reads, report, tmp_path):
    fork = tmp_path / "b.jsonl"
    fork.write_bytes(traffic.encode(traffic.lines[1:]))
    report(log, fork)
    alone = report(fork)
    assert (len(reads), [turn["cause"] for turn in alone["turns"]]) == (2, [None, "tools_changed", None])


def test_parts_that_two_runs_wrote_are_not_mixed():
    first, second = index.Index(), index.Index()
    for writer, parts in ((first, [0, 1]), (second, [1])):
        assert writer.get("log", "stamp") == ([b"0", b"1"] if writer is second else None)
        for part in parts:
            writer.put("log", "stamp", b"%d" % part, part, 2)
        writer.save()
    assert first.get("log", "stamp") is None


def test_stopping_the_workers_spares_the_hosts_other_children(traffic, agent, report, monkeypatch):
    for name, size in (("PART_SIZE", 20_000), ("PARALLEL_FROM", 0), ("_TASK_SIZE", 1)):
        monkeypatch.setattr(loader, name, size)
    monkeypatch.setattr("cachetui.cli.reports.cores", lambda: 2)
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    child = context.Process(target=theirs.recv)
    child.start()
    assert report(agent.run(4).traffic)["totals"]["turns"] == 4
    ours.send("done")
    child.join()
    assert child.exitcode == 0
