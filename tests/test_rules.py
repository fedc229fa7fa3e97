"""Each provider's own rules on what is cached, where it is looked for, and for how long."""

import pytest
from apis import (
    BEDROCK,
    BREAKPOINT,
    CACHE_POINT,
    CHAT,
    MARK,
    MESSAGES,
    RESPONSES,
    call,
    chat_usage,
    converse_usage,
    prose,
    responses_usage,
)
from checks import causes, conversations, only_break
from formats import jsonl

RULES = prose("rule", 6000)
EXPLICIT = {"prompt_cache_options": {"mode": "explicit"}}


def said(role, *texts, **on_the_last):
    parts = [{"type": "text", "text": text} for text in texts]
    parts[-1] |= on_the_last
    return {"role": role, "content": parts}


def dialogue(rounds, **on_the_last):
    """Up to the last round's question."""
    messages = []
    for number in range(rounds):
        messages += [said("user", prose(f"q{number}x", 2000)), said("assistant", prose(f"a{number}x", 100))]
    return [*messages[:-2], said("user", prose(f"q{rounds - 1}x", 2000), **on_the_last)]


def to_openai(*items, model="gpt-6.2-sol", **options):
    return {"model": model, "input": list(items), **options}


def in_turn(url, requests, pause=20):
    return jsonl(call(url, request, at=number * pause) for number, request in enumerate(requests))


def test_a_breakpoint_may_sit_inside_a_tools_output(report):
    items, requests = [said("user", RULES)], []
    for number in range(3):
        output = [{"type": "input_text", "text": prose(f"o{number}x", 3000), **BREAKPOINT}]
        items.append({"type": "function_call", "call_id": f"c{number}", "name": "read", "arguments": "{}"})
        items.append({"type": "function_call_output", "call_id": f"c{number}", "output": output})
        requests.append(to_openai(*items, **EXPLICIT))
    result = report(in_turn(RESPONSES, requests))
    assert (causes(result), result["turns"][2]["expected_read"] > 12_000) == ({}, True)


@pytest.mark.parametrize(("url", "key"), [(RESPONSES, "input"), (CHAT, "messages")])
def test_the_implicit_breakpoint_stands_before_a_closing_note(report, url, key):
    requests = [
        {"model": "gpt-6.2-sol", key: [said("developer", RULES), *dialogue(n), said("developer", f"It is 09:0{n}.")]}
        for n in (1, 2, 3)
    ]
    result = report(in_turn(url, requests))
    assert (causes(result), conversations(result), result["turns"][2]["expected_read"] > 10_000) == ({}, 1, True)


@pytest.mark.parametrize(("options", "expected"), [({}, {}), (EXPLICIT, {2: "lookback_exceeded"})])
def test_only_implicit_mode_looks_behind_a_breakpoint_that_moved_on(report, options, expected):
    requests = [to_openai(said("developer", RULES), *dialogue(n, **BREAKPOINT), **options) for n in (1, 2)]
    assert causes(report(in_turn(RESPONSES, requests))) == expected


def test_implicit_mode_looks_only_where_a_message_ends(report):
    def read_by(*second):
        requests = [to_openai(said("user", RULES)), to_openai(*second)]
        return report(in_turn(RESPONSES, requests))["turns"][1]["expected_read"]

    assert read_by(said("user", RULES), said("user", "And?")) > 6000
    assert read_by(said("user", RULES, "And?")) == 0


def test_additional_tools_are_tools(report):
    tools = [{"type": "function", "name": name, "description": prose(name, 800)} for name in ("ab", "cd", "ef")]
    requests = [
        to_openai({"type": "additional_tools", "role": "developer", "tools": order}, *dialogue(n))
        for n, order in enumerate([tools, tools, tools[::-1]], 1)
    ]
    turn = only_break(report(in_turn(RESPONSES, requests)))
    assert (turn["line"], turn["cause"], turn["pattern"]) == (3, "tools_changed", "reordered")
    assert turn["divergence"]["path"].startswith("input[0].tools[")


def test_openais_compaction_item_replaces_the_history_once(report):
    head, summary = said("developer", RULES, **BREAKPOINT), {"type": "compaction", "encrypted_content": "abc"}
    after = [head, *dialogue(3)[::2], summary, said("user", "Go on")]
    requests = [to_openai(head, *dialogue(n)) for n in (2, 3)]
    requests += [to_openai(*after), to_openai(*after, said("assistant", "Done"), said("user", "More"))]
    result = report(in_turn(RESPONSES, requests))
    assert (causes(result), conversations(result)) == ({3: "compacted"}, 1)


@pytest.mark.parametrize(
    ("kept", "summary", "expected"),
    [([], "So far", {2: "compacted"}), (dialogue(2), "So far", {2: "compacted"}), (dialogue(2), None, {})],
    ids=["history dropped", "history sent again", "failed"],
)
def test_claudes_compaction_block_replaces_the_history(report, kept, summary, expected):
    compaction = {"role": "assistant", "content": [{"type": "compaction", "content": summary}]}
    request = {"model": "claude-opus-5-5", "system": said("system", RULES, **MARK)["content"], **MARK}
    histories = [dialogue(2), [*kept, compaction, said("user", "Go on")]]
    assert causes(report(in_turn(MESSAGES, [request | {"messages": each} for each in histories]))) == expected


@pytest.mark.parametrize("named", [str, lambda name: {"id": name}])
def test_a_conversation_continues_on_the_server(report, named):
    lines = []
    for number, (name, prompt, read) in enumerate(
        [("a", 8000, 0), ("b", 8000, 0), ("a", 10_100, 8000), ("a", 12_200, 0)]
    ):
        request = to_openai(said("user", prose(f"q{number}x", 2000)), instructions=prose(name, 6000))
        response = {"output": [said("assistant", "Yes")], "usage": responses_usage(prompt, read, prompt - read)}
        lines.append(call(RESPONSES, request | {"conversation": named(f"conv_{name}")}, response, number * 20))
    result = report(jsonl(lines))
    assert (causes(result), conversations(result), result["totals"]["lost_tokens"]) == ({4: "unexplained"}, 2, 10_100)


@pytest.mark.parametrize(
    ("model", "setting", "breaks"),
    [
        ("gpt-6.2-sol", {"reasoning": {"effort": "high"}}, True),
        ("gpt-6.2-sol", {"reasoning": {"effort": "medium"}}, False),
        ("gpt-5.2", {"reasoning": {"effort": "none"}}, False),
        ("gpt-6.2-sol", {"text": {"verbosity": "low"}}, True),
        ("gpt-6.2-sol", {"text": {"verbosity": "medium", "format": {"type": "text"}}}, False),
        ("gpt-6.2-sol", {"parallel_tool_calls": False}, True),
        ("gpt-6.2-sol", {"parallel_tool_calls": True}, False),
        ("grok-4", {"reasoning": {"effort": "high"}}, False),
    ],
)
def test_openai_keys_its_cache_on_settings_that_differ_from_the_default(report, model, setting, breaks):
    requests = [to_openai(*dialogue(2), model=model), to_openai(*dialogue(3), model=model, **setting)]
    assert causes(report(in_turn("/v1/responses", requests))) == ({2: "settings_changed"} if breaks else {})


@pytest.mark.parametrize(
    ("model", "thinking", "breaks"),
    [
        ("claude-opus-5-5", "adaptive", False),
        ("claude-opus-5", "disabled", True),
        ("claude-opus-4-8", "adaptive", True),
        ("claude-opus-4-8", "disabled", False),
    ],
)
def test_thinking_that_is_left_out_is_the_models_default(report, model, thinking, breaks):
    requests = [{"model": model, "messages": dialogue(n, **MARK)} for n in (2, 3)]
    requests[1]["thinking"] = {"type": thinking, "display": "omitted"}
    assert causes(report(in_turn(MESSAGES, requests))) == ({2: "settings_changed"} if breaks else {})


def to_converse(messages, **options):
    messages = [{"role": each["role"], "content": [{"text": each["content"][0]["text"]}]} for each in messages]
    messages[-1]["content"].append(CACHE_POINT)
    return {"system": [{"text": RULES}], "messages": messages, **options}


@pytest.mark.parametrize(("effort", "expected"), [("low", {2: "settings_changed"}), ("medium", {})])
def test_converse_has_an_effort_of_its_own(report, effort, expected):
    requests = [to_converse(dialogue(1)), to_converse(dialogue(2), outputConfig={"effort": effort})]
    assert causes(report(in_turn(f"{BEDROCK}/us.anthropic.claude-opus-5-5/converse", requests))) == expected


@pytest.mark.parametrize("kind", ["application-inference-profile", "provisioned-model"])
def test_a_cache_point_shows_a_marker_cache_behind_an_arn(report, kind):
    url, usage = f"{BEDROCK}/arn:aws:bedrock:us-east-1:1:{kind}%2Fa1b2/converse", converse_usage(0, 6300, 3)
    lines = [call(url, to_converse([said("user", prose(f"q{n}x", 300))]), {"usage": usage}, n * 20) for n in (1, 2)]
    assert causes(report(jsonl(lines))) == {2: "marker_misplaced"}


@pytest.mark.parametrize(
    ("host", "marker", "usage", "expected"),
    [
        ("dashscope.aliyuncs.com", MARK, None, {2: "marker_misplaced"}),
        ("dashscope.aliyuncs.com", {}, None, {}),
        ("gateway.example.com", MARK, chat_usage(6305, cache_creation_input_tokens=6300), {2: "marker_misplaced"}),
        ("localhost:8000", MARK, None, {}),
    ],
)
def test_qwen_honours_markers_where_a_request_has_them(report, host, marker, usage, expected):
    lines = []
    for number in (1, 2):
        request = {
            "model": "qwen3.8-max",
            "messages": [said("system", RULES), said("user", prose(f"q{number}x", 300), **marker)],
        }
        lines.append(call(f"https://{host}/v1/chat/completions", request, usage and {"usage": usage}, number * 20))
    assert causes(report(jsonl(lines))) == expected


@pytest.mark.parametrize(
    ("host", "options", "pause", "cause"),
    [
        ("api.deepseek.com", {"model": "deepseek-v4-pro"}, 3600, "system_changed"),
        ("api.deepseek.com", {"model": "deepseek-v4-pro"}, 86400, "expired"),
        ("api.together.xyz", {"model": "deepseek-v4-pro"}, 3600, "expired"),
        ("api.openai.com", {"model": "gpt-5.5"}, 1200, "system_changed"),
        ("api.openai.com", {"model": "gpt-5.2"}, 1200, "expired"),
        ("api.openai.com", {"model": "gpt-5.2", "prompt_cache_retention": "24h"}, 1200, "system_changed"),
    ],
)
def test_a_pause_does_not_excuse_a_change_on_a_cache_that_outlasts_it(report, host, options, pause, cause):
    lines = []
    for number in (1, 2):
        request = {"messages": [said("system", f"Now 0{number}:00. {RULES}"), *dialogue(number)], **options}
        response = {"usage": chat_usage(6000 + 2100 * number, cached_tokens=0)}
        lines.append(call(f"https://{host}/v1/chat/completions", request, response, number * pause))
    assert causes(report(jsonl(lines))) == {2: cause}
