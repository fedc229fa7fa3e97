"""OpenTelemetry spans, as each library writes them."""

import json
import re

import pytest
import spans
from billing import AutomaticCache, compact
from following import Following, append
from spans import billed, causes, otlp, totals, traced
from traffic import Agent, Chat, Traffic, miss, text

each_library = pytest.mark.parametrize("library", spans.WITH_CONTENT)


@pytest.fixture
def lines(agent):
    """Its third call changes the system prompt, and its fifth the order of the tools."""
    agent.system[0]["text"] = "Time: 09:00:00\n" + agent.system[0]["text"]
    agent.run(2).system[0]["text"] = agent.system[0]["text"].replace("09:00", "09:01")
    agent.run(2).tools.reverse()
    return agent.run(3).traffic.lines


CAUSES = {3: "system_changed", 5: "tools_changed"}


@each_library
def test_spans_give_what_the_requests_give(library, lines, traffic, report):
    result, plain = report(traced(lines, library)), report(traffic)
    assert (totals(result), causes(result)) == (billed(lines), CAUSES)
    for key in ("pattern", "lost_tokens", "cost_usd"):
        assert [turn[key] for turn in result["turns"]] == [turn[key] for turn in plain["turns"]]


@pytest.mark.parametrize("library", [spans.semconv, spans.openllmetry, spans.openinference, spans.langfuse])
def test_an_automatic_cache(library, report):
    chat = Chat(Traffic(cache=AutomaticCache())).run(3)
    chat.messages[1]["content"] += " again"
    lines = chat.run(2).traffic.lines
    result = report(traced(lines, library))
    assert (totals(result), causes(result)) == (billed(lines), {4: "messages_changed"})


@pytest.mark.parametrize("library", [spans.events, spans.openllmetry, spans.logfire_stream, spans.langfuse])
@pytest.mark.parametrize("newest_first", [False, True])
def test_each_span_in_a_file_of_its_own(library, newest_first, lines, report, tmp_path):
    written = [span for line in lines for span in library(line)]
    for number, span in enumerate(sorted(written, key=lambda span: span["end"], reverse=newest_first)):
        (tmp_path / f"{number:02}.jsonl").write_bytes(otlp([span]))
    result = report(tmp_path)
    assert (totals(result), causes(result)) == (billed(lines), CAUSES)


@pytest.mark.parametrize("library", [spans.events, spans.usage_only, spans.langfuse])
def test_following_equals_opening_whole(library, lines, report, tmp_path):
    data, path = traced(lines, library, per_line=1), tmp_path / "spans.jsonl"
    path.touch()
    following, step = Following(tmp_path), len(data) // 23
    for at in range(0, len(data), step):
        append(path, data[at : at + step])
        result = following.poll()
    assert (totals(result), result) == (billed(lines), report(path))


def test_a_pretty_document_with_numbers_for_integers(lines, report):
    document = json.dumps(spans.batch([span for line in lines for span in spans.semconv(line)]), indent=2)
    result = report(re.sub(r'("intValue": )"(\d+)"', r"\1\2", document).encode())
    assert (totals(result), causes(result)) == (billed(lines), CAUSES)


def test_null_stands_for_any_default(lines, report):
    written = [span | {"status": None, "parentSpanId": None} for line in lines for span in spans.openllmetry(line)]
    assert totals(report(otlp(written).replace(b'"name":"chat"', b'"name":null'))) == billed(lines)


def test_a_prompt_too_long_to_decode_in_one_piece(agent, traffic, report):
    agent.run(2, result='a "é" \\ 😀\n' * 9000).messages[2]["content"][0]["content"] += "!"
    lines = agent.run(1).traffic.lines
    escaped = json.dumps(spans.batch([span for line in lines for span in spans.semconv(line)]))
    found, plain = (report(log)["turns"][2]["divergence"] for log in (escaped.encode(), traffic))
    assert found["byte"] == plain["byte"] > 100_000


def test_a_batch_that_was_sent_twice_counts_once(lines, report):
    assert totals(report(traced(lines, spans.langfuse) + traced(lines, spans.langfuse, per_line=5))) == billed(lines)


@pytest.mark.parametrize("library", [spans.events, spans.openinference, spans.langfuse])
@pytest.mark.parametrize("name", ["a.jsonl", "z.jsonl"])
def test_spans_beside_a_recording_of_the_same_calls(library, name, lines, traffic, report, tmp_path):
    (tmp_path / "spans.jsonl").write_bytes(traced(lines, library))
    traffic.save(tmp_path / name)
    result = report(tmp_path)
    assert (totals(result), causes(result)) == (billed(lines), CAUSES)


@pytest.mark.parametrize("library", [spans.langfuse, spans.openllmetry, spans.old_openllmetry])
def test_parallel_calls_with_one_bill_stay_apart(library, agent, report):
    agent.step(after=0)
    lines = [agent.traffic.send(agent.request(), after=0) for _ in range(6)]
    assert totals(report(traced(lines, library, per_line=99))) == billed(lines)


def test_the_twin_tells_the_lifetime(traffic, report):
    Agent(traffic, ttl="1h").run(2).step(after=1200)
    result, plain = report(traced(traffic.lines, spans.semconv)), report(traffic)
    assert (result["totals"]["cost_usd"], causes(result)) == (plain["totals"]["cost_usd"], {})


def test_a_failed_call_is_listed_once_and_is_no_turn(lines, cli, report, tmp_path):
    written = [span for line in lines for span in spans.semconv(line)]
    for span in written[-2:]:
        asked = {key: value for key, value in span["attributes"].items() if not re.search("usage|response", key)}
        span |= {"status": {"code": 2}, "attributes": asked | {"error.type": "overloaded_error"}}
    assert totals(report(otlp(written))) == billed(lines[:-1])
    words = cli("check", tmp_path / "log.jsonl").words
    assert (words.count("overloaded_error"), "more like it" in words) == (1, False)


@pytest.mark.parametrize(
    ("spoil", "setting"),
    [
        (lambda span: {"attributes": cut(span["attributes"], 2000)}, "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"),
        (lambda span: {"attributes": dict(list(span["attributes"].items())[1:]), "droppedAttributesCount": 1}, "COUNT"),
    ],
)
def test_a_prompt_that_is_not_whole_is_not_taken_for_an_edit(spoil, setting, agent, cli, report, tmp_path):
    miss(agent.run(3).step())
    written = [spans.openinference(line)[0] for line in agent.run(1).traffic.lines]
    for span in written:
        span["attributes"]["session.id"] = "talk"
    result = report(otlp(written[:2] + [span | spoil(span) for span in written[2:]]))
    assert (totals(result), causes(result)) == (billed(agent.traffic.lines), {4: "unexplained"})
    assert setting in cli("report", tmp_path / "log.jsonl").words


def cut(attributes, limit):
    return {key: value[:limit] if isinstance(value, str) else value for key, value in attributes.items()}


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ({"anthropic.content.truncated": True}, "the Anthropic SDK cut it short"),
        ({"gen_ai.input.messages": "[Scrubbed due to 'auth']"}, "its text is cut short or masked"),
        ({"gen_ai.input.messages": None, "gen_ai.input.messages_ref": "file.json"}, "a hook has moved it"),
    ],
)
def test_content_that_was_taken_out(attributes, words, lines, cli, tmp_path):
    lines[0]["attributes"] = attributes
    (tmp_path / "log").write_bytes(traced(lines, lambda line: spans.sdk(line, content=True)))
    assert f"1 turn with no record of the request: {words}" in cli("report", tmp_path / "log").words


def test_numbered_messages_are_in_the_order_of_their_numbers(agent, report):
    assert causes(report(traced(agent.run(8).traffic.lines, spans.old_openllmetry))) == {}


def test_headers_among_the_arguments(agent, report):
    miss(agent.run(2).step())["headers"] = {"anthropic-beta": "new"}
    assert causes(report(traced(agent.traffic.lines, spans.openinference))) == {3: "settings_changed"}


def test_a_summary_is_known_by_the_reply_that_wrote_it(agent, traffic, report):
    summary = "Summary of the work so far. " + traffic.words(900)
    agent.run(4).step(say=summary)
    agent.messages = [{"role": "user", "content": [text(summary)]}]
    agent.run(2)
    assert causes(report(traced(traffic.lines, spans.semconv))) == causes(report(traffic)) == {6: "compacted"}


@pytest.mark.parametrize(
    ("library", "tags"),
    [
        (spans.semconv, {"span": "chat"}),
        (spans.logfire_stream, {"span": "streaming response from 'claude'"}),
        (spans.pydantic_ai, {"span": "chat", "session": "talk"}),
        (spans.vercel_6, {"span": "ai.generateText.doGenerate", "function": "support"}),
    ],
)
def test_tags(library, tags, lines, report):
    lines[0]["attributes"] = {"user.id": "ann"}
    assert report(traced(lines, library))["turns"][0]["tags"] == {"service": "shop", "user": "ann"} | tags


def test_a_bad_span_costs_only_itself(lines, report):
    lines[1]["attributes"] = {"gen_ai.usage.input_tokens": "many"}
    result = report(traced(lines, spans.sdk, per_line=99))
    assert totals(result) == billed([lines[0], *lines[2:]])
    assert [(each["line"], each["message"][:6]) for each in result["problems"]] == [(1, "span 2")]


@pytest.mark.parametrize("messages", [["hi"], [{"role": 1, "parts": 2, "tool_calls": 3}], {"role": "user"}, [[]]])
def test_usage_counts_whatever_the_content_is(messages, lines, report):
    lines[1]["attributes"] = {"gen_ai.input.messages": compact(messages), "gen_ai.tool.definitions": '["read", 1]'}
    assert totals(report(traced(lines, spans.vercel_7))) == billed(lines)
