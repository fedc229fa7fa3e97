"""diff, check, compare, report, and the command line around them."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from billing import AutomaticCache
from rich.cells import cell_len
from traffic import Agent, Chat, Traffic, text

import cachetui

COMMAND = [sys.executable, "-m", "cachetui"]


@pytest.fixture
def broken(traffic, agent, tmp_path):
    """A clock breaks line 3, and line 5 comes after a pause."""
    rules = agent.system[0]["text"]
    for clock, pause in [("09:00", 10), ("09:00", 10), ("09:01", 10), ("09:01", 10), ("09:01", 900)]:
        agent.system = [text(f"현재 시각 👩‍💻 e\u0301: {clock}\n{rules}")]
        agent.step(after=pause)
    return traffic.save(tmp_path / "broken.jsonl")


def test_diff_puts_the_caret_under_the_changed_character(broken, cli):
    run = cli("diff", f"{broken}:2", f"{broken}:3")
    heading, old, new, caret, *_ = run.out.split("\n")
    assert (run.status, heading) == (1, "system: clock  system[0].text, byte 35")
    assert cell_len(new[: new.index("09:01") + 4]) == cell_len(old[: old.index("09:00") + 4]) == caret.index("▲")


def test_diff_of_two_files_shows_later_differences_too(agent, cli, tmp_path):
    rules = agent.system[0]["text"]
    for name, clock, run in (("a", "09:00", "4f9a2b7c"), ("b", "09:01", "77e0c1d2")):
        agent.system = [text(f"Time: {clock}\n{rules}\nRun: {run}\nThe end.")]
        (tmp_path / name).write_text(json.dumps(agent.request(), indent=2))
        agent.messages[0]["content"][0]["text"] += " "
    out = cli("diff", tmp_path / "a", tmp_path / "b").out
    task = len(agent.messages[0]["content"][0]["text"].rstrip(" ").encode())
    later = len(f"Time: 09:01\n{rules}\nRun: ".encode())
    assert [line for line in out.split("\n") if "byte " in line and "Fix" not in line] == [
        "system: clock  system[0].text, byte 10",
        f"Later, system: id  system[0].text, byte {later:,}",
        f"Later, messages: whitespace  messages[0].content[0].text, byte {task}",
    ]


@pytest.mark.parametrize("lines", [(1, 2), (2, 1), (2, 2)])
def test_diff_exits_0_where_one_request_is_a_prefix_of_the_other(broken, cli, lines):
    run = cli("diff", *(f"{broken}:{line}" for line in lines))
    assert (run.status, "do not diverge" in run.out) == (0, True)


def test_diff_counts_a_setting(agent, cli, tmp_path):
    (tmp_path / "a").write_text(json.dumps(agent.request()))
    (tmp_path / "b").write_text(json.dumps(agent.request() | {"tool_choice": {"type": "any"}}))
    run = cli("diff", tmp_path / "a", tmp_path / "b")
    assert (run.status, "setting: tool_choice" in run.out) == (1, True)


@pytest.mark.parametrize(
    ("suffix", "complaint"), [("", "holds 5 requests"), (":9", "no request there"), ("x:1", "no such file")]
)
def test_diff_of_what_is_not_one_request(broken, cli, suffix, complaint):
    run = cli("diff", f"{broken}{suffix}", f"{broken}:1")
    assert (run.status, complaint in run.err) == (2, True)


def test_check_names_the_place_and_the_text_and_not_the_expiry(broken, cli):
    run = cli("check", broken)
    assert run.status == 1
    assert run.out.startswith(f"{broken}:3: system_changed (clock) at system[0].text, byte 35\n")
    assert "09:00" in run.out
    assert "FAILED: 1 avoidable break" in run.out


@pytest.mark.parametrize(
    ("options", "status"),
    [
        (["--allow", "clock"], 0),
        (["--allow", "system_changed"], 0),
        (["--allow", "system[0]"], 0),
        (["--allow", "system[1]"], 1),
        (["--max-breaks", "1"], 0),
        (["--max-lost-usd", "1"], 0),
        (["--max-lost-usd", "1", "--max-lost-tokens", "100"], 1),
    ],
)
def test_check_takes_exemptions_and_budgets(broken, cli, options, status):
    assert cli("check", broken, *options).status == status


def test_check_fails_when_it_finds_no_turns(agent, traffic, cli, tmp_path):
    traffic.lines.append({"request": agent.request(), "status": 401})
    run = cli("check", traffic.save(tmp_path / "a.jsonl"))
    assert run.status == 1
    assert run.out.startswith(f"warning: failed call at {tmp_path / 'a.jsonl'}:1: 401 error\nEvery call failed.")
    assert run.out.endswith("FAILED: no turns found.\n")


def test_check_from_python_on_bare_requests(traffic, broken, tmp_path):
    bare = tmp_path / "bare.jsonl"
    bare.write_bytes(traffic.encode([line["request"] for line in traffic.lines]))
    result = cachetui.check(bare)
    assert not result
    assert [(each.line, each.pattern, each.byte) for each in result.breaks] == [(3, "clock", 35)]
    assert "Fix:" in repr(result)
    assert cachetui.check(bare, allow=["clock"])


@pytest.mark.parametrize(("clock_first", "passes"), [(True, False), (False, True)])
def test_check_knows_that_an_automatic_cache_reads_up_to_the_byte(tmp_path, clock_first, passes):
    traffic = Traffic(cache=AutomaticCache())
    rules = traffic.words(12_000)
    for clock in ("09:00", "09:01"):
        Chat(traffic, system=clock + rules if clock_first else rules + clock).step()
    (tmp_path / "a").write_bytes(traffic.encode([line["request"] for line in traffic.lines]))
    assert cachetui.check(tmp_path / "a").ok is passes


def test_compare_sorts_causes_and_sets_pauses_apart(broken, cli, tmp_path):
    agent = Agent(Traffic(2)).run(8)
    agent.tools.reverse()
    after = agent.run(2).traffic.save(tmp_path / "after.jsonl")
    words = cli("compare", broken, after).words
    assert "Gone system: clock at system[0].text" in words
    assert "New tools: reordered at tools[0]" in words
    assert "Expiries: 1 ($" in words
    assert "Remaining system: clock" in cli("compare", broken, broken).words


def test_the_report_says_when_caching_is_a_net_loss(traffic, agent, cli, tmp_path):
    agent.run(3, after=900)
    assert "Caching is a net loss" in cli("report", traffic.save(tmp_path / "a.jsonl")).out


def test_peak_tokens_a_minute(traffic, agent, report):
    turns = report(agent.run(2).run(3, after=25).traffic)["turns"]
    assert report(traffic)["totals"]["peak_tokens_per_minute"] == {
        "with_reads": sum(turn["read"] + turn["write"] + turn["uncached"] for turn in turns[2:]),
        "without_reads": sum(turn["write"] + turn["uncached"] for turn in turns[:3]),
    }


@pytest.mark.parametrize(
    "arguments",
    [
        ["report", "--json", "--share", "x"],
        ["report", "missing"],
        ["report", "--since", "soon"],
        ["record"],
        ["check", "--min-hit-rate", "most", "x"],
        ["--nope"],
    ],
)
def test_a_wrong_call_exits_2(cli, arguments):
    run = cli(*arguments)
    assert (run.status, run.out, bool(run.err)) == (2, "", True)


def test_help_and_version(cli):
    assert "cachetui tail logs/" in cli("--help").out
    assert cli("--version").out == f"cachetui {cachetui.__version__}\n"


def test_the_ui_with_no_terminal_points_to_report(broken, cli):
    run = cli(broken)
    assert (run.status, "cachetui report" in run.err) == (2, True)


def test_standard_input_can_be_diffed_too(broken):
    done = subprocess.run(
        [*COMMAND, "report", "--json", "-"], input=broken.read_bytes(), capture_output=True, check=True
    )
    turn = json.loads(done.stdout)["turns"][2]
    assert (turn["file"], turn["divergence"]["byte"]) == ("-", 35)


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_closed_pipe_is_no_error(broken, form):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "report", *form, broken], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""


def test_a_report_loads_neither_textual_nor_the_sdk(broken):
    script = "import sys; from cachetui.cli.main import main; main(sys.argv[1:])\n"
    script += "sys.exit(bool({'textual', 'anthropic'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script, "report", broken], capture_output=True).returncode == 0


def test_the_report_splits_spending_by_day(traffic, agent, cli, tmp_path):
    agent.run(2).run(1, after=3 * 86400)
    days = cli("report", traffic.save(tmp_path / "a.jsonl")).out.partition("Latest days")[2].split("\n")[2:4]
    assert [(day.count("$"), day.split()[-5]) for day in days] == [(2, "1"), (1, "2")]


def test_a_long_path_stays_on_one_line(cli, agent, tmp_path):
    agent.run(2).tools.pop()
    log = agent.run(1).traffic.save(tmp_path / ("long " * 40) / "a.jsonl")
    assert f"{log}:3\n" in cli("report", log).out


@pytest.mark.parametrize(
    "data",
    [{"text": "page"}, {"type": "text", "text": "page"}, {"signature": "abc"}, {"type": "thinking", "signature": "a"}],
)
@pytest.mark.parametrize("key", ["fetched", "cache_control"])
def test_diff_sees_every_key_of_a_users_own_json(cli, tmp_path, data, key):
    for name, time in (("a", "09:00"), ("b", "09:01")):
        result = {"functionResponse": {"name": "fetch", "response": {"pages": [data | {key: time}]}}}
        (tmp_path / name).write_text(json.dumps({"contents": [{"role": "user", "parts": [result]}]}))
    run = cli("diff", tmp_path / "a", tmp_path / "b")
    assert (run.status, f"response.pages[0].{key} (fetch), byte 4" in run.out) == (1, True)


@pytest.mark.parametrize("command", [["report"], ["check"], ["compare", "FOLDER"]], ids=lambda command: command[0])
def test_each_command_says_what_it_left_out(traffic, agent, cli, tmp_path, command):
    first = agent.run(2).traffic.lines[0]
    traffic.lines.append({"url": first["url"] + "/count_tokens", "request": first["request"], "response": {}})
    folder = traffic.save(tmp_path / "logs" / "a.jsonl").parent
    (folder / "a.backup").write_bytes(traffic.encode(traffic.lines[:2]))
    (folder / "notes.txt").write_text("No log.")
    (folder / "gone.jsonl").symlink_to(tmp_path / "nowhere")
    run = cli(*(folder if word == "FOLDER" else word for word in command), folder)
    said = " ".join((run.out + run.err).split())
    for words in (
        "1 record left out",
        "2 records of a call that another file has",
        "1 file passed over",
        "link to nothing",
    ):
        assert words in said
    assert "files in no known format: 1; records of no model call: 1; copies: 2" in cli("report", "--share", folder).out


def test_the_debug_log_holds_nothing_of_the_users(cli, agent, tmp_path):
    log, debug = agent.run(2).traffic.save(tmp_path / "secret-project" / "a.jsonl"), tmp_path / "debug.log"
    assert cli("report", log, "--where", "model=claude-sonnet-4-6", "--debug-log", debug).status == 0
    written = debug.read_text()
    assert "RequestLog, bytes 0 to" in written and "2 calls" in written and "textual 8" in written
    assert not any(word in written for word in ("secret", "sonnet", "stock"))
    before = log.read_bytes()
    assert ("exists" in cli("report", log, "--debug-log", log).err, log.read_bytes()) == (True, before)


def test_a_bug_is_one_line_and_its_place_is_in_the_debug_log(agent, tmp_path):
    log, debug = agent.run(1).traffic.save(tmp_path / "a.jsonl"), tmp_path / "debug.log"
    program = (
        "import cachetui.report.styled as s, cachetui.cli.main as m; s.summary = lambda _: int('private'); m.run()"
    )
    result = subprocess.run([sys.executable, "-c", program, "report", log, "--debug-log", debug], capture_output=True)
    assert (result.returncode, result.stderr.count(b"\n"), b"--debug-log" in result.stderr) == (2, 1, True)
    assert "report/text_report.py" in debug.read_text() and "private" not in debug.read_text()


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_completion(cli):
    script = cli("--completion", "bash").out
    ask = "COMP_WORDS=(cachetui report --un); COMP_CWORD=2; _shtab_cachetui; echo ${COMPREPLY[@]}"
    assert subprocess.run(["bash", "-c", script + ask], capture_output=True, text=True).stdout == "--until\n"
    assert all("until" in cli("--completion", shell).out for shell in ("zsh", "fish"))


def test_the_json_of_a_long_log_is_what_python_gets(cli, tmp_path):
    usage = {"input_tokens": 5, "output_tokens": 1}
    lines = ({"id": f"msg_{number}", "model": "claude-opus-5", "usage": usage} for number in range(4001))
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert (
        cli("report", "--json", tmp_path / "a.jsonl").out.encode()
        == cachetui.analyze(tmp_path / "a.jsonl").to_json() + b"\n"
    )


def test_a_total_that_leaves_out_unpriced_turns_says_so(cli, traffic, agent, tmp_path):
    assert "at least" not in cli("report", agent.run(2).traffic.save(tmp_path / "a.jsonl")).out
    Agent(traffic, model="our-own-model").run(1)
    assert "· at least $0.0" in cli("report", traffic.save(tmp_path / "a.jsonl")).out
