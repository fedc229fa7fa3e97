"""Whatever a log holds, the profile adds up, can be unfolded, and stays text."""

import json
import random

import pytest
from hostile import HOSTILE, KEY, assert_inert, hostile_traffic
from mutations import calls, mutations
from sessions import ClaudeSession, CodexSession, usage, write_lines
from traffic import text

from cachetui.analysis.profile import profile_of
from cachetui.engine.reading import read_logs
from cachetui.explain.actions import action_of
from cachetui.explain.profile import remark_on


def claude_code(path, said="Look"):
    session = ClaudeSession()
    session.say([text(said), {"type": "image"}])
    call = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": said}}
    session.answer(usage(0, 9000), [{"type": "thinking", "thinking": said, "signature": "s"}, call])
    session.say([{"type": "tool_result", "tool_use_id": "1", "content": [text(said)]}])
    session.add("attachment", attachment={"type": "date"}, rendered=[{"content": said}])
    session.turn(9000, 200)
    return session.save(path)


def codex(path):
    session = CodexSession(base_instructions={"text": "Rules"})
    session.add("response_item", type="additional_tools", role="developer", tools=[{"tools": [{"name": "shell"}]}])
    session.add("response_item", type="message", role="user", content=[text("Look")])
    session.add("response_item", type="reasoning", summary=[text("Hm")])
    session.add("response_item", type="function_call", name="shell", call_id="1", arguments='{"cmd": "ls"}')
    session.turn(9000, 0)
    session.add("response_item", type="function_call_output", call_id="1", output=[text("a")])
    session.turn(9100, 8960)
    return session.save(path)


def unfold(row):
    """All that the screen can show of it."""
    if row.children:
        assert sum(child.weight for child in row.children) == pytest.approx(row.weight)
    return [row.name, remark_on(row), row.text(), *(each for child in row.children for each in unfold(child))]


def shown(path):
    with read_logs([path]) as findings:
        root = profile_of(findings)
        assert (root.cost or 0) == pytest.approx(findings.totals.cost_usd or 0)
        return unfold(root) + [action_of(turn, findings) for turn in findings.turns]


@pytest.mark.parametrize("write", [claude_code, codex, lambda path: write_lines(path, calls())])
def test_any_node_can_be_of_any_type(tmp_path, write):
    dice, log = random.Random(1), write(tmp_path / "a.jsonl")
    for _ in mutations(log, values_per_node=1):
        if dice.random() < 0.3:
            assert shown(log)


def test_half_a_character_in_a_transcript(tmp_path):
    path = claude_code(tmp_path / "a.jsonl", "Look HALF")
    path.write_text(path.read_text().replace("HALF", r"\ud83d"))
    assert "“Look \ufffd” → Bash Look \ufffd" in shown(path)


def test_names_cannot_act_on_the_terminal_or_show_a_key(cli, tmp_path):
    hostile_traffic().save(tmp_path / "a.jsonl")
    claude_code(tmp_path / "b.jsonl", f"{HOSTILE} {KEY}")
    assert_inert(cli("profile", tmp_path).out)
    names = [name for row in json.loads(cli("profile", "--json", tmp_path).out)["rows"] for name in row["path"]]
    assert any("owned" in name for name in names) and KEY[13:20] not in "".join(names)
