"""No verdict rests on what a log leaves out, and none rules it out."""

import pytest
import spans
from spans import causes, traced
from traffic import Agent, mark, miss, text, unmarked


@pytest.fixture
def stripped(traffic, tmp_path):
    """Saves the traffic as spans with no markers."""

    def save(library=spans.semconv):
        (tmp_path / "spans.jsonl").write_bytes(traced(traffic.lines, library))
        return tmp_path / "spans.jsonl"

    return save


def without_tools(line):
    return spans.sdk(line, content=True)


def guesses(report):
    return {turn["confidence"] for turn in report["turns"] if turn["cause"]}


def test_stripped_markers_are_not_missing(agent, stripped, report, cli):
    agent.run(4)
    result, check = report(stripped()), cli("check", stripped())
    assert (causes(result), result["advice"], check.status) == ({}, [], 0)
    assert "4 turns with no record of the cache markers and some settings" in check.words


def test_they_are_not_ruled_out(agent, stripped, cli):
    miss(agent.run(2).step())
    ruled_out, unlogged = cli("report", stripped()).words.split("Ruled out: ")[1].split("Not in the log: ")
    assert ruled_out == "another model, expiry (idle 10 s), a change in the prompt. "
    assert unlogged.startswith("the cache markers and some settings;")


def test_a_change_in_an_unlogged_setting(agent, stripped, report, cli):
    agent.run(3).options["tool_choice"] = {"type": "any"}
    agent.run(2)
    assert causes(report(stripped())) == {4: "unexplained"}
    assert "To log more, run the program under `cachetui record`" in cli("report", stripped()).words


def test_a_change_in_unlogged_tools(agent, stripped, cli):
    agent.run(2).tools.reverse()
    agent.run(2)
    words, check = cli("report", stripped(without_tools)).words, cli("check", stripped(without_tools))
    assert "a change in the system prompt or messages. Not in the log: the tools," in words
    assert "To see it, add openinference" in words
    assert (check.status, "warning: 1 break not counted" in check.words) == (0, True)


def test_tools_that_the_log_stops_holding_were_not_removed(agent, stripped, report):
    miss(agent.run(2).step())["attributes"] = {"gen_ai.tool.definitions": None}
    assert "tools_changed" not in causes(report(stripped())).values()


def test_a_visible_clock_counts_though_tools_are_unlogged(traffic, stripped, report):
    rules = traffic.words(9000)
    for minute in range(4):
        traffic.ask([mark(text(f"Now: 09:0{minute}:00\n{rules}"))], text(traffic.words(200)))
    assert causes(report(stripped(without_tools))) == dict.fromkeys((2, 3, 4), "system_changed")


def test_bills_that_show_no_caching_still_tell(agent, traffic, stripped, report, cli):
    for _ in range(4):
        agent.step(unmarked(agent.request()))
    result = report(stripped())
    assert (causes(result), guesses(result)) == (causes(report(traffic)), {"likely"})
    assert set(causes(result).values()) == {"no_marker"}
    assert "Before: ◆ not in the log" in cli("report", stripped()).words


def test_absent_cache_counts_are_no_sign_of_that(agent, stripped, report):
    for _ in range(4):
        agent.step()["attributes"] = {"gen_ai.usage.cache_read.input_tokens": None}
        agent.traffic.lines[-1]["attributes"]["gen_ai.usage.cache_creation.input_tokens"] = None
    assert causes(report(stripped(spans.vercel_7))) == {}


def test_a_marker_that_stays_on_the_system_prompt(agent, traffic, stripped, report):
    for _ in range(5):
        agent.step(agent.request() | {"messages": agent.messages})
    result = report(stripped())
    assert (causes(result), guesses(result)) == (causes(report(traffic)), {"likely"})
    assert set(causes(result).values()) == {"marker_misplaced"}


@pytest.mark.parametrize("marked", ["system", "document", "question"])
@pytest.mark.parametrize("after", [0.1, 10, 400])
def test_separate_questions_are_judged_as_with_their_markers(marked, after, traffic, stripped, report):
    shared = {"system": traffic.words(6000), "document": traffic.words(30000)}
    for _ in range(5):
        texts = shared | {"question": traffic.words(1500)}
        system, *blocks = (mark(text(words)) if name == marked else text(words) for name, words in texts.items())
        traffic.ask([system], *blocks, after=after)
    found, plain = causes(report(stripped())), causes(report(traffic))
    assert set(found) <= set(plain)
    assert found == plain or after < 1


@pytest.mark.parametrize(("library", "confidence"), [(spans.semconv, "proven"), (spans.vercel_7, "likely")])
def test_an_expiry_is_proven_only_by_a_lifetime_in_the_bill(library, confidence, agent, stripped, report):
    agent.run(2).step(after=900)
    result = report(stripped(library))
    assert (causes(result), guesses(result)) == ({3: "expired"}, {confidence})


def test_an_unlogged_hour_is_no_break(traffic, stripped, report):
    Agent(traffic, ttl="1h").run(4, after=900)
    result = report(stripped(spans.vercel_7))
    assert (causes(result), result["advice"]) == ({}, [])


def test_a_model_with_no_markers_is_not_said_to_lack_them(traffic, stripped, cli):
    Agent(traffic, model="gpt-4o").run(2)
    assert "no record of some settings" in cli("report", stripped()).words


def test_a_shared_report_is_free_of_tags(agent, stripped, cli):
    agent.run(2).step()["attributes"] = {"user.id": "ann-42"}
    assert "ann-42" in cli("report", "--json", stripped()).out
    assert "ann-42" not in cli("report", "--share", stripped()).out
