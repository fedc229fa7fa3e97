"""Advice is followed, the traffic is billed again by the tests' own model, and the saving must be there."""

import re
from dataclasses import replace

import pytest
from programs import Program
from sessions import ClaudeSession
from traffic import Agent, text

import cachetui
from cachetui.analysis.advice.batches import stretches_of
from cachetui.analysis.advice.changes import Policy
from cachetui.analysis.advice.rebilling import Rebilling
from cachetui.analysis.advice.steps import streams_of
from cachetui.engine.reading import read_logs

LONG_PAUSES = (20, 700, 1500, 2400)
ONE_SHOT = Program(sessions=10, turns=1)
AUTOMATIC = Program(automatic=True, markers=())
FAULTS = {
    "a clock": (Program(clock="turn"), {"fix_cause"}),
    "a clock for each session": (Program(clock="session"), {"fix_cause"}),
    "a clock, with no markers needed": (replace(AUTOMATIC, clock="turn"), {"fix_cause"}),
    "a clock behind pauses": (Program(clock="turn", sessions=1, pauses=(700, 1500)), {"fix_cause", "ttl_1h"}),
    "a clock and some pauses": (Program(clock="turn", turns=10, pauses=LONG_PAUSES), {"fix_cause", "ttl_1h"}),
    "a clock in sessions far apart": (replace(ONE_SHOT, clock="session", apart=900, size=100), {"fix_cause", "ttl_1h"}),
    "a clock and no markers": (Program(clock="turn", markers=()), {"fix_cause", "move_markers"}),
    "no markers, and pauses": (Program(markers=(), turns=10, pauses=(20, 20, 700, 1500)), {"move_markers", "ttl_1h"}),
    "a clock and a stuck marker": (Program(clock="turn", markers=("stable",)), {"fix_cause", "move_markers"}),
    "retrieved text first": (replace(ONE_SHOT, retrieved=8000), {"fix_cause", "move_markers"}),
    "retrieved text first in a chat": (Program(retrieved=3000, sessions=6), {"fix_cause"}),
    "retrieved text first, automatic": (replace(AUTOMATIC, retrieved=8000, sessions=8, turns=1), {"fix_cause"}),
    "a clock and retrieved text": (replace(ONE_SHOT, clock="turn", retrieved=3000), None),
    "a clock and a marked note": (Program(clock="turn", note=True), {"fix_cause"}),
    "a clock and a window": (Program(clock="turn", window=8, turns=30, sessions=1), {"fix_cause"}),
    "a clock and a window, automatic": (replace(AUTOMATIC, clock="turn", window=8, turns=30, sessions=1), None),
    "a stuck marker and a note": (Program(markers=("stable",), note=True, turns=10), {"move_markers"}),
    "a clock, and only the end marked": (Program(clock="session", markers=("newest",)), {"fix_cause"}),
    "tools from a set": (Program(shuffles_tools=True, turns=2), {"fix_cause"}),
    "a marked note": (Program(note=True, size=4000), {"fix_cause"}),
    "a window": (Program(window=8, turns=40, sessions=1), {"fix_cause"}),
    "a window, automatic": (replace(AUTOMATIC, window=8, turns=40, sessions=1), {"fix_cause"}),
    "results cut one by one": (Program(cuts_results=True, turns=30, sessions=1, size=5000), {"fix_cause"}),
    "no markers": (Program(markers=()), {"move_markers"}),
    "a stuck marker": (Program(markers=("stable",), turns=10), {"move_markers"}),
    "only the question marked": (replace(ONE_SHOT, markers=("newest",), size=5000), {"move_markers"}),
    "wide turns": (Program(wide=True, size=6000), {"move_markers"}),
    "nothing shared": (replace(ONE_SHOT, shares_rules=False), {"drop_markers"}),
    "a cold fan-out": (replace(ONE_SHOT, apart=0.01, waits_for_the_first=False, markers=("stable",)), {"warm_first"}),
    "pauses": (Program(pauses=LONG_PAUSES, turns=12, sessions=2), {"ttl_1h"}),
    "an hour that is not needed": (Program(ttl="1h", turns=12, pauses=(40, 90)), {"ttl_5m"}),
    "one short pause in many": (Program(pauses=(15,) * 14 + (400,), turns=12, sessions=6, size=9000), None),
    "a long history": (Program(sessions=1, turns=70, size=9000), {"compact"}),
    "a handoff": (Program(handoff=4, sessions=1, turns=24, size=600), set()),
    "a late handoff": (Program(handoff=20, sessions=1, turns=24, size=3000), {"fix_cause"}),
    "nothing wrong": (Program(), set()),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("program", "kinds"), FAULTS.values(), ids=FAULTS)
def test_the_promised_saving_comes(report, program, kinds, seed):
    before = report(program.run(seed))
    assert kinds in (None, {kind for advice in before["advice"] for kind in advice["kinds"]})
    promised = achieved = 0
    for advice in before["advice"]:  # a user may stop after any of them
        assert advice["saves_usd"] > 0
        program, promised = program.following(advice), promised + advice["saves_usd"]
        achieved = before["totals"]["cost_usd"] - report(program.run(seed))["totals"]["cost_usd"]
        assert promised == pytest.approx(achieved, rel=0.15)
    assert before["plan"]["leaves_usd"] == pytest.approx(before["totals"]["cost_usd"] - achieved, rel=0.15)


@pytest.mark.parametrize("fault", ["a window", "a window, automatic", "results cut one by one"])
def test_the_advised_steps_pass_the_check(report, fault):
    program = replace(FAULTS[fault][0], turns=60)
    advice = next(each for each in report(program.run(0))["advice"] if each["kind"] == "fix_cause")
    before, after = (cachetui.check(each.run(0).lines) for each in (program, program.following(advice)))
    assert (before.ok, after.ok, bool(after.trims)) == (False, True, True), after.text


def test_keep_alive_reads_where_the_hour_does_not_pay(report):
    program = Program(sessions=1, turns=40, size=4000, pauses=(15,) * 25 + (400,))
    seed = next(seed for seed in range(20) if "keep_warm" in str(report(program.run(seed))["advice"]))
    before = report(program.run(seed))
    [advice] = before["advice"]
    after = report(program.following(advice).run(seed))
    assert advice["saves_usd"] == pytest.approx(before["totals"]["cost_usd"] - after["totals"]["cost_usd"], rel=0.15)


def test_requests_that_nothing_follows_get_no_marker_on_their_end(report):
    [advice] = report(replace(ONE_SHOT, markers=("newest",), size=40).run(0))["advice"]
    assert (advice["kind"], "newest" in advice["text"]) == ("move_markers", False)


def test_changes_that_pay_only_together_are_one_piece(report):
    result = report(FAULTS["a clock behind pauses"][0].run(0))
    [advice] = result["advice"]
    assert {row["fix"] for row in result["causes"]} == {advice["text"]}


def test_a_fix_that_would_raise_the_bill_is_not_offered(report):
    [row] = report(FAULTS["a handoff"][0].run(0))["causes"]
    assert row["fix"].startswith("None pays here")


def test_the_report_says_each_fix_once_and_shows_it(cli, tmp_path):
    words = cli("report", Program(clock="turn").run(0).save(tmp_path / "a.jsonl")).words
    assert words.count("Take the time") == 1
    assert "Before: system[0].text: “Now: 2026-12-01" in words
    assert ("With all of it, the bill would have been $" in words, "a month" in words) == (True, False)


def test_a_log_of_a_day_gets_a_figure_for_the_month(report):
    result = report(Program(clock="turn", sessions=3, apart=86_400).run(0))
    assert result["plan"]["leaves_usd_a_month"] == pytest.approx(15 * result["plan"]["leaves_usd"], rel=0.01)


@pytest.mark.parametrize(("days", "form"), [(1, r"\d0*|0\.0*\d0?"), (4, r"\d\d0*|\d(\.\d0)?|0\.0*\d\d")])
def test_the_words_round_the_month_by_the_length_of_the_log(cli, report, tmp_path, days, form):
    path = Program(clock="turn", sessions=3, apart=days * 86_400).run(0).save(tmp_path / "a.jsonl")
    [said] = re.findall(
        rf"At the pace of these {2 * days} d, that saves about \$(\S+) a month", cli("report", path).words
    )
    assert re.fullmatch(form, said)
    assert float(said) == pytest.approx(report(path)["advice"][0]["saves_usd"] * 15 / days, rel=0.35 / days)


def test_claude_code_is_told_its_own_setting(report, tmp_path):
    session = ClaudeSession()
    for number in range(6):
        session.turn(0, 50_000 + 100 * number, after=900)
    result = report(session.save(tmp_path / "a.jsonl"))
    [advice] = result["advice"]
    assert ('set promptCacheTtl to "1h"' in advice["text"], result["causes"][0]["fix"]) == (True, advice["text"])


def test_the_logs_own_compactions_say_what_one_comes_down_to(report, tmp_path):
    session = ClaudeSession()
    for start in (20_000, 47_000):
        session.turn(0, start)
        for size in range(start, 400_000, 5000):
            session.turn(size, 5000)
        session.add("system", subtype="compact_boundary")
    [advice] = report(session.save(tmp_path / "a.jsonl"))["advice"]
    assert "comes down to 47k tokens, as this log's own compactions did" in advice["assumes"]


def test_traffic_under_its_own_policy_gives_its_own_bill(traffic, agent, tmp_path):
    agent.run(3, output=0).step(after=900, output=0)
    agent.system = [text("Changed. " * 900)]
    agent.run(2, output=0)
    Agent(traffic, ttl="1h").run(2, output=0).run(2, after=1000, output=0)
    with read_logs([traffic.save(tmp_path / "a.jsonl")]) as findings:
        costs = [
            Rebilling(stream, Policy()).cost(stretches_of(steps))
            for stream in streams_of(findings)
            for steps in stream.conversations
        ]
        assert sum(costs) == pytest.approx(findings.totals.cost_usd)
