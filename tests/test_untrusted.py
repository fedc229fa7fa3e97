"""Log text stays text, secrets stay out of what is shown, and no input brings a traceback."""

import copy
import json
import random

import formats
import pytest
from billing import AutomaticCache
from hostile import HOSTILE, KEY, assert_inert, hostile_traffic
from sessions import CodexSession
from traffic import Agent, Chat, Traffic, text


def test_no_report_passes_on_a_control_or_a_key(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    log = hostile_traffic().save(tmp_path / f"{HOSTILE.replace('/', '')}.jsonl")
    log.write_bytes(log.read_bytes() + HOSTILE.encode() + b"\n")
    commands = [["report"], ["report", "--share"], ["check"], ["compare", log]]
    runs = [cli(*command, log) for command in commands] + [
        cli("diff", f"{log}:1", f"{log}:3"),
        cli("report", f"{log}x"),
    ]
    for run in runs:
        assert_inert(run.out + run.err)
    assert "[/INST]" in runs[0].out
    as_json = cli("report", "--json", log).out
    assert not {"\x1b", "\x9b"} & set(as_json)
    assert KEY not in as_json


def test_share_holds_nothing_private_from_any_format(cli, tmp_path):
    traffic = Traffic(url="https://PLANTED.example.com/v1/messages")
    agent = Agent(traffic, "PLANTED task", model="claude-sonnet-4-6")
    agent.tools[0] |= {"name": "PLANTED_tool", "input_schema": {"properties": {"PLANTED_field": {"description": "a"}}}}
    agent.run(2, say="PLANTED reply", arguments={"PLANTED_argument": "x"})
    agent.tools[0]["input_schema"]["properties"]["PLANTED_field"]["description"] = "PLANTED"
    agent.step()
    agent.messages[1]["content"][1]["input"]["PLANTED_argument"] = "y"
    agent.step()
    agent.messages[0]["content"].append({"type": "custom", "PLANTED_key": "a"})
    agent.step()
    agent.messages[0]["content"][-1]["PLANTED_key"] = "b"
    agent.step(id="PLANTED id")
    agent.step(model="ft:PLANTED-model", provider="PLANTED upstream")
    codex = CodexSession("PLANTED-thread")
    codex.turn(9000, 0, say="PLANTED task")
    paths = [
        *formats.save_in_every_format(traffic.lines, tmp_path / "PLANTED"),
        codex.save(tmp_path / "PLANTED" / "codex"),
    ]
    for path in paths:
        run = cli("report", "--share", path)
        assert run.status == 0
        assert "planted" not in run.out.lower()
        assert "`tools[0].input_schema…`" in run.out or path.name == "codex"


def _seed_logs():
    traffic = Traffic()
    agent = Agent(traffic, system=[text(traffic.words(5000))]).run(2, size=60)
    agent.tools.pop()
    agent.run(2, size=60)
    chat = Chat(Traffic(cache=AutomaticCache(), url="http://localhost/v1/chat/completions")).run(3).traffic
    codex = CodexSession()
    for _ in range(3):
        codex.turn(30_000, 0)
    logs = {write.__name__: write(traffic.lines) for write in (*formats.REQUEST_LOGS, formats.transcript)}
    return logs | {"chat": chat.encode(), "codex": formats.jsonl(codex.lines)}


LOGS = _seed_logs()
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1e308,
    2**70,
    "",
    "x",
    "\ud83d",
    [],
    {},
    [None],
    [[]],
    {"type": None},
    {"text": 3},
    [{}],
]


def mutated(data, dice):
    """A few values swapped for others of any type, or a few bytes damaged."""
    if dice.random() < 0.2:
        at = dice.randrange(len(data))
        return data[:at] + dice.randbytes(dice.randrange(4)) + data[at + dice.randrange(200) :]
    is_lines = data.endswith(b"\n")
    records = [json.loads(line) for line in data.split(b"\n")[:-1]] if is_lines else [json.loads(data)]
    for _ in range(dice.randrange(1, 4)):
        holder = dice.choice(records)
        while holder:
            key = dice.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not isinstance(holder[key], dict | list) or dice.random() < 0.15:
                holder[key] = copy.deepcopy(dice.choice(ODD_VALUES))
                break
            holder = holder[key]
    return "\n".join(map(json.dumps, records)).encode()


@pytest.mark.parametrize("name", LOGS)
def test_fuzzed_logs_bring_no_traceback(cli, tmp_path, name):
    for seed in range(12):
        (tmp_path / "log").write_bytes(mutated(LOGS[name], random.Random(seed)))
        assert cli("report", *[["--json"], [], ["--share"]][seed % 3], tmp_path / "log").status in (0, 2)


def test_a_count_too_large_to_store(report, traffic, agent):
    agent.run(2).traffic.lines[0]["response"]["usage"] = {"prompt_tokens": 5, "num_cached_tokens": 2**70}
    assert [problem["line"] for problem in report(traffic)["problems"]] == [1]


def test_a_transcript_whose_message_cannot_be_hashed(report):
    log = LOGS["transcript"].replace(b'"role":"user","content":[', b'"role":"user","content":7,"was":[', 1)
    assert report(log)["totals"]["turns"] == 4
