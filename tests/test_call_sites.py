"""The line of the user's code that made a call: noted by the recorder, and reread for a cause."""

import os
import runpy
import sys
from concurrent.futures import ThreadPoolExecutor

import anthropic
import pytest
from recorders import CALL, client, logged, proxy
from sessions import ClaudeSession
from traffic import Agent, Traffic

from cachetui.engine.reading import read_logs
from cachetui.explain.call_sites import call_sites
from cachetui.locations import cache_folder

pytest_plugins = ["recorder_fixtures"]

ASK = "def ask(sdk, call):\n    return sdk.messages.create(**call)\n"


def function_in(path, source=ASK):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(source)
    return runpy.run_path(str(path))["ask"]


def sites(logs):
    return [line.get("call_site") for line in logged(logs)]


def sites_of_all_turns(path):
    with read_logs([path]) as findings:
        return call_sites(findings, findings.turns)


def made_at(places, traffic=None):
    traffic = Agent(traffic or Traffic()).run(len(places), size=60).traffic
    for line, place in zip(traffic.lines, places, strict=True):
        line["call_site"] = place
    return traffic


def test_a_site_is_relative_only_inside_the_working_folder(upstream, logs, tmp_path, monkeypatch):
    ask = function_in(tmp_path / "app" / "agent.py")
    (tmp_path / "ap").mkdir()
    for folder in (tmp_path, tmp_path / "ap"):
        monkeypatch.chdir(folder)
        ask(client(upstream.url, logs), CALL)
    assert set(sites(logs)) == {"app/agent.py:2", f"{tmp_path}/app/agent.py:2"}


def test_installed_and_generated_code_is_passed_over(upstream, logs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    framework = function_in(tmp_path / ".venv" / "lib" / "site-packages" / "framework.py")
    generated = eval("lambda framework, *arguments: framework(*arguments)")
    ask = function_in(tmp_path / "main.py", "\n\ndef ask(through, *arguments):\n    through(*arguments)\n")
    ask(generated, framework, client(upstream.url, logs), CALL)
    assert sites(logs) == ["main.py:4"]


async def test_an_awaited_call_and_a_stream(upstream, logs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = """async def ask(sdk, call):
    await sdk.messages.create(**call)
    async with sdk.messages.stream(**call) as stream:
        await stream.until_done()
"""
    await function_in(tmp_path / "main.py", source)(client(upstream.url, logs, anthropic.AsyncAnthropic), CALL)
    assert sites(logs) == ["main.py:2", "main.py:3"]


def test_a_thread_with_none_of_the_users_code_and_the_proxy_note_no_site(upstream, logs):
    with ThreadPoolExecutor() as pool, proxy(upstream.url, logs) as url:
        pool.submit(client(upstream.url, logs).messages.create, **CALL).result()
        client(url).messages.create(**CALL)
    assert ["call_site" in line for line in logged(logs)] == [False, False]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_unicode_and_a_deleted_working_folder(upstream, logs, tmp_path, monkeypatch):
    ask = function_in(tmp_path / os.fsdecode(b"caf\xe9.py"))
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir(tmp_path / "gone")
    (tmp_path / "gone").rmdir()
    ask(client(upstream.url, logs), CALL)
    assert sites(logs) == [f"{tmp_path}/caf?.py:2"]


def test_a_cause_leads_back_to_the_line(cli, upstream, logs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ask, sdk = function_in(tmp_path / "app" / "agent.py"), client(upstream.url, logs)
    for minute in range(3):
        ask(sdk, CALL | {"system": f"It is 09:0{minute}. {CALL['system']}"})
    for command in ("report", "check"):
        assert "Called from: app/agent.py:2" in cli(command, logs).words
    assert "agent.py" not in cli("report", "--share", logs).words


def test_the_most_frequent_site_comes_first(tmp_path):
    log = made_at(["a.py:1", "b.py:2", None, "b.py:2", {"file": "c.py"}, 7]).save(tmp_path / "log.jsonl")
    assert sites_of_all_turns(log) == ["b.py:2", "a.py:1"]


def test_many_turns_are_sampled(tmp_path):
    distinct = made_at([f"a.py:{line}" for line in range(96)]).save(tmp_path / "distinct.jsonl")
    alternating = made_at(["a.py:1", "b.py:2"] * 48).save(tmp_path / "alternating.jsonl")
    assert 1 < len(sites_of_all_turns(distinct)) < 48
    assert sorted(sites_of_all_turns(alternating)) == ["a.py:1", "b.py:2"]


def test_logs_with_no_sites(agent, tmp_path):
    session = ClaudeSession()
    session.turn(0, 5000)
    session.save(tmp_path / "session.jsonl")
    agent.run(2).traffic.save(tmp_path / "log.jsonl")
    assert sites_of_all_turns(tmp_path) == []


@pytest.mark.parametrize("change", ["deleted", "emptied", "shifted", "replaced"])
def test_a_log_that_has_changed_gives_no_site(tmp_path, change):
    log, later = made_at(["a.py:1"] * 2).save(tmp_path / "log.jsonl"), Traffic()
    later.now += 3600
    with read_logs([log]) as findings:
        assert call_sites(findings, findings.turns) == ["a.py:1"]
        if change == "deleted":
            log.unlink()
        elif change == "replaced":
            made_at(["b.py:1"] * 2, later).save(log)
        else:
            log.write_bytes(log.read_bytes()[100:] if change == "shifted" else b"")
        assert call_sites(findings, findings.turns) == []


def test_a_site_is_neither_shared_nor_indexed(cli, tmp_path):
    traffic = made_at(["private_plan.py:1"] * 3)
    traffic.lines[2]["request"]["system"][0]["text"] += " "
    log = traffic.save(tmp_path / "log.jsonl")
    shared = cli("report", "--share", log)
    index = b"".join(path.read_bytes() for path in cache_folder().rglob("*") if path.is_file())
    assert (shared.status, "private_plan" in shared.out) == (0, False)
    assert index and b"private_plan" not in index
    assert sites_of_all_turns(log) == ["private_plan.py:1"]
