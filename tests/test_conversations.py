"""Which turns belong together, and what is a compaction."""

import pytest
from billing import AutomaticCache
from checks import causes, conversations, only_break
from traffic import Traffic, mark, text


@pytest.mark.parametrize("own_message", [False, True])
def test_a_note_behind_the_last_marker(traffic, agent, report, own_message):
    for second in range(5):
        request, note = agent.request(), text(f"It is 09:00:0{second}.")
        if own_message:
            request["messages"].append({"role": "user", "content": [note]})
        else:
            request["messages"][-1]["content"].append(note)
        agent.step(request)
    result = report(traffic)
    assert (conversations(result), causes(result)) == (1, {})


def test_a_note_at_the_end_of_the_newest_message_on_an_automatic_cache(report):
    traffic = Traffic(cache=AutomaticCache())
    history = [{"role": "system", "content": traffic.words(5000)}]
    for second in range(6):
        question = f"What about order {second}?"
        asked = {"role": "user", "content": f"{question}\n\nThe current time is 2026-12-01 09:00:0{second}."}
        traffic.send({"model": "gpt-4o", "messages": [*history, asked]})
        history += [{"role": "user", "content": question}, {"role": "assistant", "content": traffic.words(300)}]
    result = report(traffic)
    assert (conversations(result), causes(result)) == (1, {})


def test_a_window_that_is_first_seen_midway(traffic, agent, report):
    agent.run(8)
    traffic.lines.clear()
    for _ in range(4):
        del agent.messages[1:3]
        agent.step()
    result = report(traffic)
    assert (conversations(result), [turn["pattern"] for turn in result["turns"]]) == (1, [None, *["window"] * 3])


def test_requests_with_the_same_worked_examples_are_not_one_conversation(traffic, report):
    examples = [{"role": role, "content": [text(traffic.words(2000))]} for role in ("user", "assistant") * 3]
    examples[-1]["content"] = [mark(examples[-1]["content"][0])]
    for _ in range(4):
        traffic.send(
            {"model": "claude-opus-5", "messages": [*examples, {"role": "user", "content": traffic.words(300)}]}
        )
    result = report(traffic)
    assert (conversations(result), causes(result)) == (4, {})


@pytest.mark.parametrize(
    "opening", ["Turns dropped so far: {}", "Summarise my résumé, step {}.\n" + "Be thorough. " * 40]
)
def test_words_do_not_make_a_window_a_compaction(traffic, agent, report, opening):
    agent.messages[0]["content"] = [text(opening.format(0))]
    agent.run(7)
    agent.messages[:7] = [{"role": "user", "content": [text(opening.format(3))]}]
    agent.step()
    assert only_break(report(traffic))["cause"] == "messages_changed"


def test_a_summary_by_a_model_that_is_not_in_the_log(traffic, agent, report):
    agent.run(8).messages[:-4] = [{"role": "user", "content": [text(traffic.words(1000))]}]
    turn = only_break(report(agent.run(2).traffic))
    assert (turn["cause"], turn["confidence"], list(turn["excused"])) == ("compacted", "likely", ["compaction"])


def test_a_pause_does_not_hide_a_clock(traffic, agent, cli, report, tmp_path):
    rules = agent.system[0]["text"]
    for minute in (10, 20, 30):
        agent.system = [text(f"It is 09:{minute}.\n{rules}")]
        agent.step(after=600)
    rows = [(row["cause"], row["turns"], row["also_in_turns"]) for row in report(traffic)["causes"]]
    assert rows == [("expired", 2, 0), ("system_changed", 0, 2)]
    run = cli("check", traffic.save(tmp_path / "a.jsonl"))
    assert (run.status, "system_changed (clock)" in run.out) == (1, True)


def test_a_change_in_each_layer_is_named(traffic, agent, report):
    agent.run(3).tools.pop()
    agent.system = [text(traffic.words(3000))]
    turn = only_break(report(agent.run(1).traffic))
    assert (turn["cause"], turn["other_causes"]) == ("tools_changed", ["system_changed"])


def test_pruning_that_is_undone_after_a_pause(traffic, agent, report):
    result = agent.run(5).messages[2]["content"][0]
    whole, result["content"] = result["content"], "[pruned]"
    agent.step(after=500)
    result["content"] = whole
    assert causes(report(agent.run(2).traffic)) == {6: "expired", 7: "messages_changed"}


def test_a_block_added_at_a_later_index_each_turn_is_one_row(traffic, agent, report):
    for number in range(5):
        agent.step()
        agent.system = [*agent.system, text(f"Reminder {number}")]
    [row] = report(traffic)["causes"]
    assert (row["pattern"], row["path"], row["turns"]) == ("added", "system[*]", 4)
