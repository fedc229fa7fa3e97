"""Breaks that a diff explains: each is found at its place, and named for what it is."""

import unicodedata

import pytest
from checks import causes, conversations, only_break
from traffic import Agent, mark, text

IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBORw0K" * 3000}}


@pytest.mark.parametrize(
    ("old", "new", "pattern", "byte"),
    [
        ("Now: 2026-12-01T09:00:12Z", "Now: 2026-12-01T09:00:47Z", "clock", 22),
        ("오늘은 2026년 12월 1일", "오늘은 2026년 12월 2일", "clock", 24),
        ("Heute ist Montag, 30. November 2026", "Heute ist Dienstag, 1. Dezember 2026", "clock", 10),
        ("Today is December 9, 2026", "Today is December 10, 2026", "clock", 18),
        ("現在 14時05分", "現在 14時06分", "clock", 13),
        ("t=1796115600", "t=1796115612", "clock", 10),
        ("run 3f2a9c1e-77b0-4c1d-9e55-0a1b2c3d4e5f", "run 81d0be44-1c2a-4f6e-8a7b-5e4d3c2b1a09", "id", 4),
        ("trace req_8Hk2LmQ9x", "trace req_8Zp4TnB1c", "id", 11),
        ("Be brief.", "Be  brief.", "whitespace", 3),
        ("One\nTwo", "One\r\nTwo", "whitespace", 3),
        ("문서", unicodedata.normalize("NFD", "문서"), "unicode", 0),
        ("café", "cafe\u0301", "unicode", 3),
        ("price list", "price\u200b list", "unicode", 5),
        ("답한다", "답했다", "edited", 4),
        ("ship it 👍", "ship it 👎", "edited", 11),
        ("Open tickets: 7", "Open tickets: 8", "edited", 14),
        ("App version 1.2.30", "App version 1.2.31", "edited", 17),
        ("Release 10.11.12", "Release 10.11.13", "edited", 15),
        ("Stand: 10.11.26", "Stand: 11.11.26", "clock", 8),
        ("The shop is closed on Monday", "The shop is closed on Friday", "edited", 22),
        ("Today is Monday", "Today is Friday", "clock", 9),
        ("Balance: 18234", "Balance: 17950", "edited", 10),
        ("Balance: 1823455012", "Balance: 1823450000", "edited", 15),
        ("Order #4815162", "Order #4815999", "id", 11),
        ("Skills: git, sql, web", "Skills: sql, git, web", "reordered", 8),
        ("Be kind\nBe brief\nAsk 1", "Be brief\nBe kind\nAsk 2", "reordered", 3),
        ("Note\nOne\nTwo\nThree", "One\nTwo\nThree\nNote", "moved", 0),
        ("User: Alice", "User: Bob", "edited", 6),
    ],
)
def test_a_change_in_the_system_prompt(traffic, report, old, new, pattern, byte):
    rest = "\n" + traffic.words(6000)
    agent = Agent(traffic, system=[text(old + rest)]).run(2)
    agent.system = [text(new + rest)]
    agent.run(2)
    turn = only_break(report(traffic))
    assert (turn["line"], turn["cause"], turn["pattern"], turn["confidence"]) == (
        3,
        "system_changed",
        pattern,
        "proven",
    )
    assert turn["divergence"] == {"path": "system[0].text", "byte": byte}
    assert turn["baseline"]["line"] == 2


def first_result(agent):
    return agent.messages[2]["content"][0]


def reorder_schema(agent):
    schema = agent.tools[1]["input_schema"]
    schema["properties"] = dict(reversed(schema["properties"].items()))


def reorder_input(agent):
    use = agent.messages[1]["content"][1]
    use["input"] = dict(reversed(use["input"].items()))


def move_reminder(agent):
    agent.messages[-1]["content"].append(agent.messages[0]["content"].pop())


def slide(agent):
    del agent.messages[1:3]


EDITS = {
    "tool added": (lambda a: a.tools.append(a.tool("search")), "tools_changed", "added", "tools[3]"),
    "tool removed": (lambda a: a.tools.pop(1), "tools_changed", "removed", "tools[1]"),
    "tools swapped": (lambda a: a.tools.insert(1, a.tools.pop()), "tools_changed", "reordered", "tools[1]"),
    "schema keys": (reorder_schema, "tools_changed", "key_order", "tools[1].input_schema.properties"),
    "input keys": (reorder_input, "messages_changed", "key_order", "messages[1].content[1].input"),
    "system block added": (lambda a: a.system.insert(0, text("Be kind.")), "system_changed", "added", "system[0]"),
    "result cut": (
        lambda a: first_result(a).update(content=first_result(a)["content"][:200] + "[cut]"),
        "messages_changed",
        "truncated",
        "messages[2].content[0].content",
    ),
    "block inserted": (
        lambda a: a.messages[2]["content"].append(text("Note")),
        "messages_changed",
        "added",
        "messages[2].content[1]",
    ),
    "block moved": (move_reminder, "messages_changed", "moved", "messages[0].content[2]"),
    "image dropped": (
        lambda a: a.messages[0]["content"].__setitem__(1, text("[image removed]")),
        "messages_changed",
        "image_dropped",
        "messages[0].content[1]",
    ),
    "thinking dropped": (
        lambda a: a.messages[3]["content"].pop(0),
        "messages_changed",
        "thinking_dropped",
        "messages[3].content[0]",
    ),
    "window": (slide, "messages_changed", "window", "messages[1].content[0]"),
}


@pytest.mark.parametrize(("edit", "cause", "pattern", "path"), EDITS.values(), ids=EDITS)
def test_a_change_among_blocks(traffic, agent, report, edit, cause, pattern, path):
    agent.messages[0]["content"] += [IMAGE, text("Remember the style guide.")]
    agent.run(2)
    agent.messages[3]["content"].insert(0, {"type": "thinking", "thinking": "Hm.", "signature": "c2lnbmVk"})
    agent.run(3)
    edit(agent)
    agent.run(2)
    turn = only_break(report(traffic))
    assert (turn["line"], turn["cause"], turn["pattern"], turn["divergence"]["path"]) == (6, cause, pattern, path)
    assert turn["baseline"]["line"] == 5


def test_the_loss_is_what_was_cached_before_less_the_read(traffic, agent, report):
    agent.tools[-1] = mark(agent.tools[-1]) | {"description": traffic.words(5000)}
    agent.run(3)
    agent.system[0]["text"] += " Today is 2026-12-01."
    agent.step()
    *_, before, turn = report(traffic)["turns"]
    assert turn["read"] > 0
    assert turn["lost_tokens"] == before["read"] + before["write"] - turn["read"]
    assert turn["lost_usd"] == pytest.approx(turn["lost_tokens"] * (3.75 - 0.30) / 1e6)
    assert not turn["lost_is_estimate"]


def test_a_clock_among_one_shot_requests(traffic, report):
    rules = traffic.words(8000)
    for second in (10, 20, 30):
        system = [mark(text(f"It is 09:00:{second}.\n{rules}\nRequest {traffic.id('r')}"))]
        traffic.send(
            {"model": "claude-opus-5", "system": system, "messages": [{"role": "user", "content": traffic.words(99)}]}
        )
    result = report(traffic)
    assert causes(result) == {2: "system_changed", 3: "system_changed"}
    assert [(row["pattern"], row["turns"], row["also_in_turns"]) for row in result["causes"]] == [
        ("clock", 2, 0),
        ("id", 0, 2),
    ]


def test_a_question_in_front_of_a_document(traffic, report):
    document = mark(text(traffic.words(9000)))
    for question in ("Who signed?", "When does it end?"):
        traffic.send({"model": "claude-opus-5", "messages": [{"role": "user", "content": [text(question), document]}]})
    assert only_break(report(traffic))["divergence"]["path"] == "messages[0].content[0].text"


def test_a_clock_in_the_first_message_does_not_split_the_conversation(traffic, agent, report):
    task = traffic.words(6000)
    for minute in range(3):
        agent.messages[0]["content"] = [text(f"[10:0{minute}] {task}")]
        agent.step()
    result = report(traffic)
    assert causes(result) == {2: "messages_changed", 3: "messages_changed"}
    assert conversations(result) == 1


def test_a_recurring_cause_is_one_row_and_rows_rank_by_money(traffic, report):
    small, large = Agent(traffic).run(2), Agent(traffic, model="claude-opus-5").run(2)
    for step in range(2):
        large.messages[2 + 2 * step]["content"][0]["content"] += "\n"
        large.run(2)
    small.tools.reverse()
    small.step()
    rows = [(row["cause"], row["path"], row["turns"]) for row in report(traffic)["causes"]]
    assert rows == [("messages_changed", "messages[*].content[0].content", 2), ("tools_changed", "tools[0]", 1)]


def test_two_runs_of_one_script_under_different_preambles(traffic, agent, report):
    agent.run(6)
    rerun = Agent(traffic, system=[text("Be brief.\n" + agent.system[0]["text"])], tools=agent.tools)
    for history in (
        agent.messages[:1],
        agent.messages[:3],
        agent.messages[:5],
        agent.messages[:1] + agent.messages[3:7],
    ):
        rerun.messages = list(history)
        rerun.step()
    last = report(traffic)["turns"][-1]
    assert (last["baseline"]["line"], last["pattern"]) == (9, "window")
