"""What `check` passes, fails and says."""

import json
import re
from uuid import UUID

import captures
import pytest
from billing import AutomaticCache
from faulty import with_a_clock, with_a_window
from sessions import ClaudeSession
from traffic import Agent, Chat, Traffic, mark, text

import cachetui

IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}


def bare(traffic):
    return [line["request"] for line in traffic.lines]


def test_a_recurring_break_is_told_once_with_its_places():
    result = cachetui.check(with_a_clock(16).lines)
    assert (result.text.count("system_changed (clock)"), len(result.breaks)) == (1, 15)
    assert "15 times: <requests>:2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13 and 3 more" in result.text
    [fault] = result.faults
    assert [place.line for place in fault.places] == list(range(2, 17))


def test_a_loss_says_how_many_breaks_it_is_of():
    assert "Its 4 breaks together lose " in cachetui.check(with_a_clock(5).lines).text
    assert "It loses " in cachetui.check(with_a_clock(2).lines).text


def test_a_cassette_cannot_have_shared_a_list(agent, tmp_path):
    request = agent.request()
    (tmp_path / "a.yaml").write_bytes(captures.vcrpy([agent.traffic.send(request) for _ in range(2)]))
    result = cachetui.check(tmp_path)
    assert (result.turns, "share a list" in result.text) == (2, False)


def test_a_quote_that_is_cut_says_so(traffic):
    rules = traffic.words(9000)
    for _ in range(3):
        first_line = f"Request {UUID(bytes=traffic.dice.randbytes(16))} came in through the gateway of the shop."
        traffic.ask([mark(text(f"{first_line}\n{rules}"))], text("Hello"))
    [fault] = cachetui.check(traffic.lines).faults
    assert re.search(r"\(“Request [-\w]{36} came [\w ]+…”\)", fault.fix)


def test_two_faults_in_one_turn_share_its_loss_and_can_be_allowed_apart():
    lines = with_a_clock(4, "tools and system").lines
    result = cachetui.check(lines)
    assert [(fault.turns, fault.also_in_turns) for fault in result.faults] == [(3, 0), (0, 3)]
    [fault] = cachetui.check(lines, allow="tools").faults
    assert (fault.cause, fault.lost_tokens) == ("system_changed", result.faults[0].lost_tokens)


def test_json_has_the_result_and_the_exit_status(cli, tmp_path):
    log = with_a_clock(3).save(tmp_path / "a.jsonl")
    run = cli("check", "--json", log, "--max-breaks", "1")
    result = json.loads(run.out)
    assert (run.status, result["ok"], result["failed_on"], result["judged_turns"]) == (1, False, ["max_breaks"], 2)
    assert [each["line"] for each in result["breaks"]] == [2, 3]
    assert "Over the budget of 1 break." in result["text"]


@pytest.mark.parametrize(("least", "status"), [("0.5", 0), ("50%", 0), ("0.95", 1), ("80", 2), ("nan", 2)])
def test_the_least_hit_rate(agent, cli, tmp_path, least, status):
    assert cli("check", agent.run(5).traffic.save(tmp_path / "a.jsonl"), "--min-hit-rate", least).status == status


def test_the_hit_rate_of_bare_requests_is_estimated(agent, traffic):
    billed = cachetui.check(agent.run(5).traffic.lines).hit_rate
    result = cachetui.check(bare(traffic), min_hit_rate=0.95)
    assert (result.failed_on, result.hit_rate_is_estimate) == (("min_hit_rate",), True)
    assert result.hit_rate == pytest.approx(billed, abs=0.03)


def test_a_hit_rate_excuses_no_break():
    assert cachetui.check(with_a_clock(3).lines, min_hit_rate=0).failed_on == ("breaks",)


def unrelated(seed):
    return Agent(Traffic(seed), tools=[]).step()


UNJUDGED = {
    "holds no call": list,
    "Every call failed": lambda: [{"request": unrelated(1)["request"], "status": 500}],
    "its request or its usage": lambda: [{"model": "gpt-5", "previous_response_id": "resp_1", "input": "Go on"}] * 2,
    "only usage": lambda: [unrelated(seed)["response"] for seed in range(3)],
    "single request": lambda: [unrelated(1)],
    "No request shares": lambda: [unrelated(seed) for seed in range(3)],
    "real length": lambda: Chat(Traffic(cache=AutomaticCache()), system="Hi").run(3, question="Hm?").traffic.lines,
}


@pytest.mark.parametrize("words", UNJUDGED)
def test_a_check_that_could_judge_nothing_fails_and_says_why(words):
    result = cachetui.check(UNJUDGED[words]())
    assert (result.failed_on, words in result.text) == (("nothing_judged",), True)
    assert cachetui.check(UNJUDGED[words](), allow=["nothing_judged"]).ok == bool(result.turns)


def test_usage_with_no_requests_can_be_judged(tmp_path):
    session = ClaudeSession()
    session.turn(0, 9000)
    session.turn(9000, 500)
    assert cachetui.check(session.save(tmp_path / "a.jsonl")).judged_turns == 1


@pytest.mark.parametrize(
    ("before", "after", "statuses"),
    [
        ({"turns": 3}, {"turns": 20, "seed": 2}, ["known"]),
        ({"turns": 20}, {"turns": 3}, ["known"]),
        ({"turns": 4, "every": 3}, {"turns": 20, "every": 12}, ["known"]),
        ({"turns": 20, "every": 12}, {"turns": 4, "every": 3}, ["known"]),
        ({"turns": 6}, {"turns": 6, "place": "later in system"}, ["known"]),
        ({"turns": 6}, {"turns": 6, "place": "task"}, ["known"]),
        ({"turns": 6}, {"turns": 6, "place": "tools"}, ["known"]),
        ({"turns": 6}, {"turns": 6, "place": "newest"}, ["known"]),
        ({"turns": 20, "every": 4}, {"turns": 5}, ["worse"]),
        ({"turns": 6}, {"turns": 6, "size": 20_000}, ["worse"]),
        ({"turns": 6, "every": 9}, {"turns": 6}, ["new"]),
        ({"turns": 6}, {"turns": 6, "place": "tools and system"}, ["new", "known"]),
    ],
    ids=str,
)
def test_against_a_baseline_only_what_is_new_or_worse_fails(before, after, statuses):
    result = cachetui.check(with_a_clock(**after).lines, baseline=with_a_clock(**before).lines)
    assert [fault.status for fault in result.faults] == statuses
    assert result.ok == (statuses == ["known"])


def test_a_baseline_on_the_command_line(cli, tmp_path):
    old, new = (with_a_clock(7, every=every).save(tmp_path / f"{every}.jsonl") for every in (3, 1))
    better, worse = cli("check", old, "--baseline", new), cli("check", new, "--baseline", old)
    assert (better.status, "no worse than in the baseline: system_changed (clock)" in better.out) == (0, True)
    assert (worse.status, "Worse than in the baseline: in 6 of 7 turns" in worse.out) == (1, True)
    assert cli("check", new, "--baseline", old, "--max-breaks", "6").status == 0
    assert cli("check", new, "--baseline", tmp_path / "gone").status == 2


def test_a_refusal_that_the_baseline_has_too_passes(agent):
    good = bare(agent.run(3).traffic)
    refused = [request | {"tools": list(map(mark, request["tools"]))} for request in good]
    assert cachetui.check(refused, baseline=good).failed_on == ("markers_refused",)
    assert cachetui.check(refused, baseline=refused)


@pytest.mark.parametrize("place", ["later in system", "task", "tools", "newest"])
def test_compare_knows_a_clock_that_only_moved(cli, tmp_path, place):
    words = cli("compare", with_a_clock(5).save(tmp_path / "a"), with_a_clock(7, place).save(tmp_path / "b")).words
    assert "moved from system: clock at system[0].text" in words
    assert ("Gone" in words, "New" in words) == (False, False)


def test_compare_leads_with_what_was_really_spent(cli, report, tmp_path):
    logs = [Agent(Traffic(), ttl=ttl).run(8, after=600).traffic.save(tmp_path / ttl) for ttl in ("5m", "1h")]
    before, after = (report(log)["totals"]["cost_usd"] for log in logs)
    _, real, adjusted, *_ = cli("compare", *logs).out.split("\n")
    assert (real.startswith("Cost a turn"), real.split()[-1]) == (True, f"{after / before - 1:+.0%}")
    assert after < before
    assert "without expiries" in adjusted


@pytest.mark.parametrize(
    ("turns", "most", "keep", "passes"),
    [
        (30, 10, 5, True),
        (13, 10, 5, True),
        (20, 6, 4, True),
        (20, 6, 5, False),
        (20, 6, 6, False),
        (8, 6, 6, False),
        (30, 20, 18, False),
    ],
)
@pytest.mark.parametrize("records", [lambda traffic: traffic.lines, bare], ids=["billed", "bare"])
def test_only_trimming_in_large_rare_steps_passes(turns, most, keep, passes, records):
    result = cachetui.check(records(with_a_window(turns, most, keep)))
    assert (result.ok, bool(result.trims), "large, rare steps, which passes" in result.text) == (passes,) * 3


@pytest.mark.parametrize("old", ["result", "image in a result", "image"])
@pytest.mark.parametrize(("at_once", "passes"), [(5, True), (1, False)])
def test_old_results_and_images_may_be_cut_many_at_once(agent, old, at_once, passes):
    whole = []
    for _ in range(16):
        agent.step(result=[IMAGE] if old == "image in a result" else None)
        whole.append(agent.messages[-1]["content"])
        if old == "image":
            whole[-1].append(IMAGE)
        if len(whole) >= 2 + at_once:
            for blocks in whole[:-2]:
                blocks[-1] = text("[cleared]") if old == "image" else blocks[-1] | {"content": "[cleared]"}
            whole = whole[-2:]
    result = cachetui.check(agent.traffic.lines)
    assert (result.ok, bool(result.trims)) == (passes, passes)


def test_dropping_thinking_is_no_trim(agent):
    for step in range(6):
        agent.step()
        agent.messages[-2]["content"].insert(0, {"type": "thinking", "thinking": "Hm.", "signature": f"{step}" * 2000})
    agent.step()
    for reply in agent.messages[1:-2:2]:
        del reply["content"][0]
    assert [fault.pattern for fault in cachetui.check(agent.run(1).traffic.lines).faults] == ["thinking_dropped"]


def test_a_trim_hides_no_other_fault(agent):
    del agent.run(10).messages[1:-8]
    agent.tools.reverse()
    assert [fault.cause for fault in cachetui.check(agent.run(2).traffic.lines).faults] == ["tools_changed"]
