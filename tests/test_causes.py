"""Misses that no diff explains."""

import copy

import pytest
from billing import MarkedCache
from checks import causes, only_break
from traffic import Agent, Traffic, mark, miss, text


@pytest.mark.parametrize(
    ("ttl", "pause", "verdict"),
    [(None, 290, None), (None, 330, "likely"), (None, 400, "proven"), ("1h", 3000, None), ("1h", 3700, "proven")],
)
def test_expiry(traffic, report, ttl, pause, verdict):
    Agent(traffic, ttl=ttl).run(2).step(after=pause)
    last = report(traffic)["turns"][-1]
    assert (last["cause"], last["confidence"]) == ("expired" if verdict else None, verdict)
    assert last["expected_read"] == last["read"]


def test_a_longer_lifetime_in_front_outlives_the_messages(traffic, agent, report):
    for pause in (10, 10, 900):
        agent.step(agent.request() | {"system": [mark(agent.system[0], "1h")]}, after=pause)
    turn = only_break(report(traffic))
    assert turn["cause"] == "expired"
    assert turn["expected_read"] == turn["read"] > 0


def test_an_expiry_outranks_a_change_which_is_still_shown(traffic, agent, report):
    agent.run(2).tools.pop()
    agent.step(after=900)
    turn = only_break(report(traffic))
    assert (turn["cause"], turn["other_causes"]) == ("expired", ["tools_changed"])


def test_no_marker(traffic, agent, report):
    for _ in range(3):
        agent.step(agent.request() | {"system": agent.system, "messages": agent.messages})
    assert causes(report(traffic)) == {2: "no_marker", 3: "no_marker"}


def test_below_the_minimum_of_the_model(report):
    traffic = Traffic(cache=MarkedCache(minimum=4096))
    Agent(traffic, model="claude-haiku-4-5-20251001").run(2, size=100)
    assert causes(report(traffic)) == {2: "below_minimum"}


@pytest.mark.parametrize("one_block", [False, True])
def test_a_marker_on_the_question(traffic, report, one_block):
    document = traffic.words(9000)
    for question in ("Who?", "When?", "Why?"):
        content = [mark(text(document + question))] if one_block else [text(document), mark(text(question))]
        traffic.send({"model": "claude-opus-5", "messages": [{"role": "user", "content": content}]})
    assert causes(report(traffic)) == {2: "marker_misplaced", 3: "marker_misplaced"}


def test_a_marker_that_never_advances(traffic, agent, report):
    for _ in range(4):
        agent.step(agent.request() | {"messages": agent.messages}, size=5000)
    assert causes(report(traffic)) == {3: "marker_misplaced", 4: "marker_misplaced"}


@pytest.mark.parametrize(("notes", "cause"), [(16, None), (17, "lookback_exceeded")])
def test_the_lookback_reaches_nineteen_positions(traffic, agent, report, notes, cause):
    agent.run(3)
    agent.messages[-1]["content"] += [text(f"Note {number}") for number in range(notes)]
    agent.step()
    assert report(traffic)["turns"][-1]["cause"] == cause


@pytest.mark.parametrize(
    ("setting", "path"),
    [
        ({"output_config": {"effort": "low"}}, "output_config.effort"),
        ({"thinking": {"type": "enabled", "budget_tokens": 2000}}, "thinking"),
        ({"tool_choice": {"type": "any"}}, "tool_choice"),
    ],
)
def test_a_setting_costs_the_messages(traffic, agent, report, setting, path):
    agent.run(3).options.update(setting)
    agent.run(2)
    turn = only_break(report(traffic))
    assert (turn["cause"], turn["divergence"], turn["read"] > 0) == (
        "settings_changed",
        {"path": path, "byte": None},
        True,
    )


def test_the_default_effort_is_the_same_as_none(traffic, agent, report):
    agent.run(3)
    traffic.lines[2]["request"]["output_config"] = {"effort": "high"}
    last = report(traffic)["turns"][-1]
    assert last["expected_read"] == last["read"]


def test_a_beta_is_blamed_only_for_a_miss(traffic, agent, report):
    agent.step()
    agent.step()["headers"] = {"Anthropic-Beta": "one"}
    miss(agent.step())["headers"] = {"Anthropic-Beta": "one,two"}
    turn = only_break(report(traffic))
    assert (turn["line"], turn["cause"], turn["confidence"]) == (3, "settings_changed", "likely")


def test_another_model_answers(traffic, agent, report):
    agent.run(2).step(model="claude-opus-5")
    assert causes(report(traffic)) == {3: "model_changed"}


def test_a_dated_model_id_is_the_same_model(traffic, agent, report):
    agent.run(2)
    traffic.lines[1]["response"]["model"] += "-20260217"
    assert report(traffic)["turns"][1]["expected_read"] > 0


def test_parallel_cold_starts(traffic, agent, report):
    for pause in (0, 0.05, 0.05, 20):
        Agent(traffic, system=agent.system, tools=agent.tools).step(after=pause)
    assert causes(report(traffic)) == {2: "concurrent", 3: "concurrent"}


def test_another_upstream(traffic, agent, report):
    agent.run(2, provider="Anthropic")
    miss(agent.step(provider="Google"))
    assert causes(report(traffic)) == {3: "rerouted"}


def test_an_older_model_strips_thinking_at_a_new_user_message(traffic, report):
    agent = Agent(traffic, model="claude-sonnet-4-5").run(1)
    agent.messages[1]["content"].insert(0, {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"})
    agent.run(2).messages[-1]["content"].append(text("Also do this."))
    miss(agent.step())
    turn = only_break(report(traffic))
    assert (turn["pattern"], turn["divergence"]["path"]) == ("thinking_dropped", "messages[1].content[0]")


@pytest.mark.parametrize("keeps_recent", [False, True])
def test_compaction_is_shown_and_is_no_waste(traffic, agent, report, keeps_recent):
    summary = traffic.words(2000)
    agent.run(5).step(say=summary)
    Agent(traffic, system=agent.system, tools=agent.tools).step()
    agent.messages = [{"role": "user", "content": [text(f"Summary:\n{summary}")]}, *agent.messages[-4:] * keeps_recent]
    agent.run(2)
    result = report(traffic)
    turn = only_break(result)
    assert (turn["line"], turn["cause"], turn["baseline"]["line"], turn["lost_tokens"]) == (8, "compacted", 6, 0)
    assert result["totals"]["lost_usd"] == 0


def test_a_request_to_summarise_something_is_no_compaction(traffic, agent, report):
    agent.run(4)
    Agent(traffic, "Summarise this file for me.", system=agent.system, tools=agent.tools).run(2)
    assert causes(report(traffic)) == {}


def test_an_unexplained_miss_lists_what_was_ruled_out(traffic, agent, cli, tmp_path):
    miss(agent.run(2).step())
    words = cli("report", traffic.save(tmp_path / "a.jsonl")).words
    assert "unexplained" in words
    assert "Ruled out: another model, expiry (idle 10 s), a change in the prompt" in words


def test_the_providers_diagnosis_outranks_a_guess_and_not_a_proof(traffic, agent, report):
    told = {"diagnostics": {"cache_miss_reason": {"type": "system_changed"}}}
    miss(agent.run(2).step(**told))["headers"] = {"anthropic-beta": "new"}
    agent.tools.pop()
    agent.step(**told)
    assert causes(report(traffic)) == {3: "system_changed", 4: "tools_changed"}


def test_lines_in_order_of_completion(traffic, agent, report):
    agent.run(3).tools.pop()
    agent.run(2)
    result = report(traffic.encode([traffic.lines[index] for index in (1, 0, 4, 2, 3)]))
    assert causes(result) == {5: "tools_changed"}


def test_a_log_with_no_times_and_no_responses(traffic, agent, report):
    agent.run(2).tools.pop()
    agent.run(2)
    result = report(traffic.encode([copy.copy(line["request"]) for line in traffic.lines]))
    assert causes(result) == {3: "tools_changed"}
    assert (result["totals"]["read"], result["totals"]["cost_usd"], result["turns"][2]["read"]) == (None, None, None)
    assert result["turns"][2]["lost_is_estimate"]


def test_a_miss_is_priced_in_waiting_too(traffic, agent, report):
    for line, first_byte in zip((agent.step(), agent.step(), agent.step(after=900)), (900, 400, 2900), strict=True):
        line["first_byte_ms"] = first_byte
    assert only_break(report(traffic))["extra_wait_s"] == 2.5


def test_markers_that_a_gateway_adds_are_inferred_from_the_bill(traffic, agent, report):
    agent.run(3).step(after=900)
    log = traffic.encode().replace(b',"cache_control":{"type":"ephemeral"}', b"")
    assert causes(report(log)) == {4: "expired"}
