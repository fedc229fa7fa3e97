"""Which self-hosted server answered, and what it did to the cache."""

import re
from itertools import count

import pytest
from checks import causes, only_break
from serving import LLAMA_CPP, OLLAMA, PUBLIC, VLLM, Pool, Replicas, Served, Slots, rendered
from traffic import Chat, miss, text


def fix(result):
    [cause] = result["causes"]
    return cause["fix"]


@pytest.mark.parametrize(
    ("fingerprint", "fields", "flag"),
    [
        (VLLM, {}, "--kv-cache-memory-bytes"),
        (None, {"kv_transfer_params": None}, "--kv-cache-memory-bytes"),
        (None, {"choices": [{"matched_stop": 2}]}, "--mem-fraction-static"),
        (LLAMA_CPP, {}, "--cache-ram"),
        (OLLAMA, {}, "OLLAMA_NUM_PARALLEL"),
    ],
)
def test_a_server_on_a_public_address_is_known_by_its_responses(report, fingerprint, fields, flag):
    traffic = Served(Pool(5000), fingerprint, PUBLIC).chats(3)
    for line in traffic.lines:
        line["response"] |= fields
    result = report(traffic)
    assert causes(result) == dict.fromkeys((4, 5, 6), "evicted")
    assert flag in fix(result)


def test_a_provider_that_runs_vllm_is_still_a_provider(report):
    traffic = Served(Pool(), url="https://api.deepinfra.com/v1/openai/chat/completions")
    miss(Chat(traffic, "qwen3").run(2).step(), 512)
    assert causes(report(traffic)) == {}


def test_the_config_names_a_server_which_then_has_no_lifetime(cli, report, configure, tmp_path):
    traffic = Served(Pool(), None, PUBLIC)
    miss(Chat(traffic, "gpt-4o").run(2).step(after=4000))
    assert causes(report(traffic)) == {3: "expired"}
    configure('[[rules]]\nhost = "llm.example.com"\nserver = "sglang"')
    result = report(traffic)
    assert (causes(result), result["totals"]["cost_usd"]) == ({3: "unexplained"}, None)
    configure('[[rules]]\nserver = "tgi"')
    assert "not one of the servers vllm, sglang" in cli("report", traffic.save(tmp_path / "a.jsonl")).err


def test_the_config_can_call_a_server_hosted(report, configure):
    traffic = Served(Pool(), url=PUBLIC)
    miss(Chat(traffic, "qwen3").run(2).step(), 512)
    configure('[[rules]]\nhost = "example"\nself_hosted = false')
    assert causes(report(traffic)) == {}


def test_vllm_behind_anthropics_api_has_no_markers_and_no_lifetime(cli, report, tmp_path):
    traffic = Served(Pool(5000, 128)).chats(3, rounds=1)
    traffic.now += 3000
    traffic.chats(3)
    for line in traffic.lines:
        counts, (system, *messages) = line["response"]["usage"], line["request"]["messages"]
        read, rest = counts["prompt_tokens_details"]["cached_tokens"], counts["prompt_tokens"] % 128
        usage = {"cache_read_input_tokens": read, "cache_creation_input_tokens": counts["prompt_tokens"] - read - rest}
        line["url"] = "https://llm.example.com/v1/messages"
        line["request"] = {"model": "claude-sonnet-4-6", "system": system["content"], "messages": messages}
        line["response"] = {"id": f"chatcmpl-{traffic.dice.randbytes(8).hex()}", "role": "assistant"}
        line["response"] |= {"content": [text("Done.")], "usage": usage | {"input_tokens": rest, "output_tokens": 0}}
    assert causes(report(traffic)) == dict.fromkeys((7, 8, 9), "evicted")
    assert cli("check", traffic.save(tmp_path / "a.jsonl")).status == 0


@pytest.mark.parametrize("block", [1, 16, 128, 528])
@pytest.mark.parametrize("seed", range(3))
def test_a_healthy_server_has_no_breaks_whatever_its_block_size(report, block, seed):
    result = report(Served(Pool(block=block), seed=seed).chats(3, rounds=5))
    assert causes(result) == {}
    assert all(turn["expected_read"] == turn["read"] for turn in result["turns"][-3:])


def test_an_eviction_names_what_ran_in_between(cli, tmp_path):
    traffic = Served(Slots(1), LLAMA_CPP)
    first = Chat(traffic, "qwen3").run(1)
    Chat(traffic, "qwen3").step("Translate the manual")
    first.step()
    words = cli("report", traffic.save(tmp_path / "a.jsonl")).words
    assert re.search(r"1 call with 3\.\dk tokens of other prompts ran in between", words)
    assert "In between: “Translate the manual” (3." in words


@pytest.mark.parametrize(
    ("url", "fingerprint"), [("http://localhost:8001/v1/chat/completions", LLAMA_CPP), (PUBLIC, None)]
)
def test_calls_to_another_server_evict_nothing(report, url, fingerprint):
    traffic = Served(Slots(2), LLAMA_CPP)
    chat = Chat(traffic, "qwen3").run(2)
    Chat(traffic, "qwen3").step(system_fingerprint=fingerprint)["url"] = url
    miss(chat.step())
    assert causes(report(traffic)) == {4: "unexplained"}


def test_a_pool_that_has_held_far_more_evicted_nothing(report):
    traffic = Served(Pool()).chats(8)
    chat = Chat(traffic, "qwen3").run(1)
    Chat(traffic, "qwen3").step()
    miss(chat.step())
    assert causes(report(traffic)) == {19: "unexplained"}


@pytest.mark.parametrize("block", [16, 128])
@pytest.mark.parametrize("seed", range(3))
def test_a_full_pool_is_not_taken_for_replicas(report, block, seed):
    result = report(Served(Pool(24_000, block), seed=seed).chats(4, rounds=12))
    assert set(causes(result).values()) == {"evicted"}


@pytest.mark.parametrize("chats", [1, 3])
def test_replicas_without_affinity(report, chats):
    result = report(Served(Replicas(Pool(), Pool())).chats(chats, rounds=6))
    assert set(causes(result).values()) == {"rerouted"}
    assert "each conversation to one replica" in fix(result)


def test_a_clock_in_the_template(report):
    seconds = count()
    traffic = Served(Pool(template=lambda request: b"Rules. " * 20 + b"%08d" % next(seconds) + rendered(request)))
    result = report(traffic.chats(1, rounds=4))
    assert causes(result) == dict.fromkeys((2, 3, 4), "rerendered")
    assert "--chat-template" in fix(result)


@pytest.mark.parametrize("chats", [1, 4])
def test_a_server_whose_cache_is_off(cli, report, tmp_path, chats):
    traffic = Served(Pool(0))
    traffic.chats(chats, rounds=4, system=traffic.words(20_000))
    result = report(traffic)
    assert set(causes(result).values()) == {"no_marker"}
    assert "--enable-prefix-caching" in fix(result)
    assert cli("check", traffic.save(tmp_path / "a.jsonl")).status == 0


def test_restarts_are_not_a_cache_that_is_off(report):
    traffic = Served(Pool())
    chat = Chat(traffic, "qwen3")
    for _ in range(3):
        miss(chat.run(2).step())
    assert set(causes(report(traffic)).values()) == {"unexplained"}


def tools_first(request):
    return repr(request["tools"]).encode() + rendered(request | {"tools": ""})


def tool(traffic, name):
    return {"type": "function", "function": {"name": name, "description": traffic.words(3000)}}


@pytest.mark.parametrize(("template", "cause"), [(rendered, "system_changed"), (tools_first, "tools_changed")])
def test_the_change_that_agrees_with_the_read_is_blamed(report, template, cause):
    traffic = Served(Pool(template=template))
    chat = Chat(traffic, "qwen3")
    chat.options["tools"] = [tool(traffic, "read"), tool(traffic, "edit")]
    chat.run(2).options["tools"].append(tool(traffic, "run"))
    chat.messages[0]["content"] = "Be brief. " + chat.messages[0]["content"]
    chat.step()
    turn = only_break(report(traffic))
    assert (turn["cause"], len(turn["other_causes"])) == (cause, 1)


def test_tools_behind_a_system_prompt_that_ends_in_a_clock_are_lost_to_it(report):
    traffic = Served(Pool())
    system, tools = traffic.words(4000), [tool(traffic, "read"), tool(traffic, "edit")]
    for minute in range(4):
        chat = Chat(traffic, "qwen3", f"{system}\nNow: 2026-12-01 14:0{minute}:00")
        chat.options["tools"] = tools
        chat.step(traffic.words(100))
    turns = report(traffic)["turns"][1:]
    assert [(turn["cause"], turn["pattern"], turn["other_causes"]) for turn in turns] == [
        ("system_changed", "clock", [])
    ] * 3


def test_an_eviction_in_front_of_a_change_is_the_cause(report):
    traffic = Served(Slots(1), LLAMA_CPP)
    chat = Chat(traffic, "qwen3").run(3)
    Chat(traffic, "qwen3").step()
    chat.messages[3]["content"] += " Thanks."
    chat.step()
    turn = only_break(report(traffic))
    assert (turn["cause"], turn["other_causes"]) == ("evicted", ["messages_changed"])


def test_the_wait_is_a_share_of_the_prefill_and_leaves_out_the_queue(report):
    traffic = Served(Pool())
    line = miss(Chat(traffic, "qwen3").run(1).step(metrics={"time_to_first_token_ms": 2000, "queue_time_ms": 9000}))
    line["first_byte_ms"] = 11_000
    turn = only_break(report(traffic))
    assert turn["extra_wait_s"] == pytest.approx(2 * turn["lost_tokens"] / turn["uncached"], abs=0.001)


@pytest.mark.parametrize(
    ("fingerprint", "named", "unnamed"),
    [(VLLM, "--enable-prompt-tokens-details", "Ollama"), (OLLAMA, "Ollama 0.33.3", "vLLM")],
)
def test_a_missing_count_names_that_servers_remedy(cli, tmp_path, fingerprint, named, unnamed):
    words = cli("report", Served(Pool(), fingerprint).chats(1).without_counts().save(tmp_path / "a.jsonl")).words
    assert (named in words, unnamed in words) == (True, False)


@pytest.mark.parametrize("is_cut", [False, True])
def test_ollama_past_its_context_length(cli, tmp_path, is_cut):
    traffic = Served(Pool(), OLLAMA).chats(1, rounds=4).without_counts()
    for line in traffic.lines if is_cut else ():
        line["response"]["usage"]["prompt_tokens"] = min(line["response"]["usage"]["prompt_tokens"], 3200)
    assert ("OLLAMA_CONTEXT_LENGTH" in cli("report", traffic.save(tmp_path / "a.jsonl")).words) == is_cut
