"""How much cache is enough, held against caches of those very sizes."""

import random

import pytest
from checks import causes
from serving import LLAMA_CPP, OLLAMA, PUBLIC, Pool, Served, Slots
from traffic import Chat


def busy(cache, seed):
    """Chats under two system prompts, which start, go on, fork and retry at random."""
    traffic, dice = Served(cache, seed=seed), random.Random(seed)
    systems, chats = [traffic.words(6000), traffic.words(3000)], []
    for _ in range(60):
        if len(chats) < 3 or dice.random() < 0.15:
            chats.append(Chat(traffic, "qwen3", dice.choice(systems)))
            chat = chats[-1]
        else:
            chat = dice.choice(chats)
            if len(chat.messages) > 5 and dice.random() < 0.15:
                del chat.messages[-2:]
        chat.step(traffic.words(dice.randrange(500, 4000)))
    return traffic


def hit_rate(traffic):
    counts = [line["response"]["usage"] for line in traffic.lines]
    read = sum(each["prompt_tokens_details"]["cached_tokens"] for each in counts)
    return read / sum(each["prompt_tokens"] for each in counts)


@pytest.mark.parametrize("seed", range(3))
def test_the_curve_needs_no_counts_and_is_what_each_size_gives(report, seed):
    capacity = report(busy(Pool(), seed).without_counts())["capacity"]
    curve = {point["tokens"]: point["hit_rate"] for point in capacity["curve"]}
    assert list(curve) == [2**power for power in range(10, 10 + len(curve))]
    for size in (2048, 8192, 16384, 32768):
        assert curve[size] == pytest.approx(hit_rate(busy(Pool(size), seed)), abs=0.01)
    assert capacity["ceiling"] == max(curve.values()) == pytest.approx(hit_rate(busy(Pool(), seed)), abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_the_advised_size_ends_the_evictions_and_a_smaller_one_does_not(report, seed):
    result = report(busy(Pool(16_000), seed))
    capacity = result["capacity"]
    assert set(causes(result).values()) == {"evicted"}
    assert (capacity["present_tokens"], capacity["present_is_estimate"]) == (pytest.approx(16_000, rel=0.02), True)
    assert causes(report(busy(Pool(capacity["needed_tokens"]), seed))) == {}
    assert causes(report(busy(Pool(capacity["needed_tokens"] * 95 // 100), seed))) != {}


def test_the_report_draws_the_curve_with_both_sizes(cli, tmp_path):
    words = cli("report", Served(Pool(8192, 128)).chats(4).save(tmp_path / "a.jsonl")).words
    assert "tokens; 11." in words.partition("The cache holds about 8.")[2].partition("would have kept every chat")[0]
    assert words.index("◀ now") < words.index("◀ enough")
    assert "rate limit" not in words
    assert "no price" not in words


@pytest.mark.parametrize(("fingerprint", "advice"), [(LLAMA_CPP, "-np 3 and -c 9216"), (OLLAMA, "NUM_PARALLEL=3")])
def test_a_server_with_slots_is_told_how_many(cli, report, tmp_path, fingerprint, advice):
    assert advice in cli("report", Served(Slots(2), fingerprint).chats(3).save(tmp_path / "a.jsonl")).words
    assert causes(report(Served(Slots(3), fingerprint).chats(3))) == {}


def test_chats_that_share_a_system_prompt_take_each_others_slot(cli, report, tmp_path):
    traffic = Served(Slots(3), LLAMA_CPP)
    traffic.chats(3, rounds=2, system=traffic.words(2000))
    assert set(causes(report(traffic)).values()) == {"evicted"}
    assert "so add -sps 0.6" in cli("report", traffic.save(tmp_path / "a.jsonl")).words


def test_hosted_traffic_has_no_capacity_unless_the_flag_names_a_server(report):
    traffic = Served(Pool(5000), None, PUBLIC).chats(3)
    assert report(traffic)["capacity"] is None
    result = report(traffic, "--server", "sglang")
    assert (result["capacity"]["server"], set(causes(result).values())) == ("sglang", {"evicted"})


def test_usage_alone_does_not_show_what_was_sent_again(report):
    traffic = Served(Pool()).chats(2)
    for line in traffic.lines:
        del line["request"]
    result = report(traffic)
    assert (result["totals"]["turns"], result["capacity"]) == (4, None)


def test_the_flag_leaves_a_provider_alone(traffic, agent, report):
    agent.run(2)
    assert report(traffic, "--server", "vllm") == report(traffic)
