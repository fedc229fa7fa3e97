"""OpenCode's sessions, in its database, its exports and its older files."""

import os

import pytest
from agent_sessions import OpenCodeSession, milliseconds, opencode_database, write_database
from checks import causes, counts, excuses, only_break, verdicts
from following import Following
from traffic import START, text

from cachetui.engine import loader
from cachetui.ingest.formats.agents.opencode import OpenCodeDatabase

COPILOT = {"providerID": "github-copilot", "modelID": "claude-sonnet-4.5"}


@pytest.fixture
def session():
    session = OpenCodeSession()
    session.turn(0, 20_000)
    session.turn(20_000, 1000)
    return session


@pytest.fixture(params=["database", "export", "files"])
def save(request, tmp_path):
    def saved(*sessions):
        if request.param == "database":
            return write_database(tmp_path / "opencode.db", *sessions)
        for session in sessions:
            if request.param == "files":
                session.save_as_files(tmp_path)
            else:
                session.export(tmp_path / "message" / f"{session.name}.json")
        return tmp_path / "message"

    return saved


def test_each_call_is_counted_once_and_named(session, save, cli, report):
    session.turn(0, 0, 0, output=0)
    session.turn(0, 22_000, after=600)
    log = save(session)
    assert (counts(report(log)), only_break(report(log))["cause"]) == ([3, 20_000, 43_000, 9], "expired")
    assert all(part in cli("report", log).words for part in ("/compact or /new", "1 record left out"))


@pytest.mark.parametrize(("output", "total"), [(100, 22_103), (70, 22_103), (100, None)], ids=["1.3", "1.4", "older"])
def test_reasoning_is_counted_once(session, save, report, output, total):
    session.turn(21_000, 1000)["info"]["tokens"] |= {"output": output, "reasoning": 30, "total": total}
    assert report(save(session))["turns"][2]["output"] == 100


def test_a_fork_counts_only_its_own_calls(session, save, cli, report):
    fork = session.fork("ses_0")
    fork.turn(21_000, 1000)
    result = report(log := save(fork, session))
    assert ([turn["conversation"] for turn in result["turns"]], causes(result)) == (["ses_1", "ses_1", "ses_0"], {})
    assert "shop: Mend the cart (fork #1)" in cli("report", log).words


def test_a_fork_keeps_the_calls_of_a_deleted_parent(session, save, report):
    assert report(save(session.fork("ses_2")))["totals"]["turns"] == 2


def test_subagents_that_start_alike_are_both_counted(session, save, report):
    helpers = [OpenCodeSession(name, START + 30, parentID=session.name) for name in ("ses_2", "ses_3")]
    for helper in helpers:
        helper.turn(0, 5000)
    turns = report(save(session, *helpers))["turns"]
    assert sorted(turn["conversation"] for turn in turns) == ["ses_1", "ses_1", "ses_1/ses_2", "ses_1/ses_3"]


def test_a_compaction_is_no_break(session, save, report):
    session.add("user", [{"type": "compaction", "auto": True}])
    session.turn(0, 18_000, say="", agent="compaction", summary=True)["parts"] = [text("So far.")]
    session.turn(2000, 7000)
    result = report(save(session))
    assert ([turn["cause"] for turn in result["turns"]], result["totals"]["breaks"]) == ([None] * 3 + ["compacted"], 0)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"agent": "plan"}, "settings_changed"),
        ({"variant": "max"}, "settings_changed"),
        ({"modelID": "claude-opus-4-6"}, "model_changed"),
        ({"providerID": "amazon-bedrock"}, "rerouted"),
    ],
)
def test_a_change_between_two_calls_is_named(session, save, report, change, cause):
    session.turn(0, 22_000, **change)
    assert only_break(report(save(session)))["cause"] == cause


def test_a_pruning_is_blamed_for_the_next_miss_alone(session, tmp_path, cli, report):
    session.messages[1]["parts"][1]["state"]["time"]["compacted"] = milliseconds(session.now + 1)
    session.turn(5000, 9000)
    session.turn(0, 15_000)
    log = write_database(tmp_path / "opencode.db", session)
    assert list(causes(report(log)).values()) == ["messages_changed", "unexplained"]
    assert '"compaction": {"prune": false}' in cli("report", log).words


def test_copilot_reports_no_writes_and_may_count_new_tokens_twice(save, report):
    session = OpenCodeSession()
    for read, uncached in [(0, 20_000), (19_997, 16_003), (27_997, 500), (28_494, 500), (9000, 20_500)]:
        session.turn(read, 0, uncached, **COPILOT)
    result = report(save(session))
    assert [turn["cause"] for turn in result["turns"]] == [None] * 4 + ["unexplained"]
    assert ("doubled" in excuses(result), result["totals"]["uncached"]) == (True, 57_503)


def test_no_lifetime_is_advised_that_opencode_cannot_set(session, tmp_path, report):
    for size in range(50_000, 56_000, 1000):
        session.turn(0, size, after=900)
    assert report(session.export(tmp_path / "a.json"))["advice"] == []


def test_the_same_session_in_every_form_is_counted_once(session, tmp_path, report):
    session.turn(0, 22_000)
    alone = report(write_database(tmp_path / "opencode.db", session))
    session.export(tmp_path / "a.json")
    together = report(tmp_path / "opencode.db", tmp_path / "a.json", session.save_as_files(tmp_path))
    assert verdicts(together) == verdicts(alone)


def test_reading_leaves_the_folder_as_it_was(session, tmp_path, cli):
    log = write_database(tmp_path / "data" / "opencode.db", session)
    before = log.read_bytes()
    assert cli("report", log).status == 0
    assert (os.listdir(log.parent), log.read_bytes()) == (["opencode.db"], before)  # noqa: PTH208


def test_a_damaged_message_is_reported_and_the_rest_is_read(session, tmp_path, report):
    with opencode_database(tmp_path / "opencode.db") as database:
        session.store(database)
        with database:
            database.execute("UPDATE message SET data = '{\"role\":' WHERE rowid = 2")
    result = report(tmp_path / "opencode.db")
    assert (result["totals"]["turns"], [problem["line"] for problem in result["problems"]]) == (1, [2])


def test_the_database_is_followed_while_it_is_written(session, tmp_path, report):
    log = tmp_path / "data" / "opencode.db"
    with opencode_database(log) as database:
        session.store(database)
        following = Following(log)
        call = session.turn(0, 22_000)
        finished = call["info"]
        call["info"] = finished | {
            "tokens": {"input": 0, "output": 0},
            "time": {"created": finished["time"]["created"]},
        }
        session.store(database)
        assert following.poll()["totals"]["turns"] == 2
        call["info"], session.now = finished, session.now + 1
        session.store(database)
        assert following.poll()["totals"]["turns"] == 3
        fork = session.fork("ses_2")
        fork.turn(22_000, 500)
        fork.store(database)
        assert following.poll() == report(log)
        assert (following.poll()["totals"]["turns"], following.poll()["problems"]) == (4, [])


def test_a_write_rereads_only_its_own_session(session, tmp_path, report, monkeypatch):
    log, other = tmp_path / "data" / "opencode.db", OpenCodeSession("ses_2", START + 600)
    for each in (session, other):
        each.turn(0, 0, uncached=0, output=0)
    with opencode_database(log) as database:
        session.store(database)
        other.store(database)
        following, lines, feed = Following(log), [], OpenCodeDatabase.feed
        monkeypatch.setattr(OpenCodeDatabase, "feed", lambda *record: lines.append(record[2]) or feed(*record))
        other.turn(0, 5000)
        other.store(database)
        result = following.poll()
        assert len(lines) == len(other.messages)
        assert (result, result["totals"]["records_left_out"]) == (report(log), 2)


@pytest.mark.parametrize("part_size", [5000, 9000, 14_000])
def test_a_large_database_is_read_in_parts_with_the_same_result(session, tmp_path, report, monkeypatch, part_size):
    forks = [session.fork(f"ses_{number}") for number in range(2, 6)]
    for number, fork in enumerate(forks):
        fork.turn(21_000, 500 + number)
    log = write_database(tmp_path / "opencode.db", *forks[:2], session, *forks[2:])
    whole = report(log)
    monkeypatch.setattr(loader, "PART_SIZE", part_size)
    assert report(log) == whole
    assert [turn["conversation"] for turn in whole["turns"]][:2] == ["ses_1", "ses_1"]
    assert whole["totals"]["turns"] == 6


def test_a_call_that_is_undone_while_following_stays_billed(session, tmp_path):
    log = tmp_path / "data" / "opencode.db"
    with opencode_database(log) as database:
        session.store(database)
        following = Following(log)
        with database:
            database.execute("DELETE FROM message WHERE rowid > 2")
        del session.messages[2:]
        session.turn(20_000, 700)
        session.store(database)
        result = following.poll()
    assert (counts(result), causes(result)) == ([3, 40_000, 21_700, 9], {})
