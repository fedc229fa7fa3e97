"""The plan as a whole: its order, whom it is for, what it tells a turn, and how it moves with the log."""

import re
from dataclasses import replace

import captures
import pytest
from programs import Program
from sessions import ClaudeSession, write_lines

from cachetui.engine.reading import read_logs
from cachetui.explain.explanation import explain_turn

PAUSING = Program(turns=10, pauses=(20, 700, 1500, 2400))


def cost(report, traffic):
    return report(traffic)["totals"]["cost_usd"]


@pytest.mark.parametrize("fault", [{"clock": "turn"}, {"markers": ()}])
def test_a_larger_saving_comes_after_the_one_that_it_needs(report, fault):
    program = replace(PAUSING, sessions=2, turns=12, **fault)
    first, second = report(program.run(0))["advice"]
    assert (first["needs"], second["kind"], second["needs"]) == ([], "ttl_1h", [0])
    assert second["saves_usd"] > first["saves_usd"]
    said = re.search(r"the advice “.+”.*: alone, this (?:adds \$([\d.]+) to the bill|saves nothing)", second["text"])
    added = cost(report, program.following(second).run(0)) - cost(report, program.run(0))
    assert float(said[1] or 0) == pytest.approx(added, rel=0.15)


@pytest.mark.parametrize(
    ("faults", "seed"),
    [
        ({"markers": (), "clock": "session", "turns": 12}, 27),
        ({"markers": (), "shuffles_tools": True}, 82),
        ({"markers": ("stable",), "clock": "turn", "window": 5, "turns": 20, "ttl": "1h"}, 92),
    ],
    ids=["a clock keeps sessions apart", "tools keep them apart", "a longer history behind the last marker"],
)
def test_no_saving_counts_on_a_later_piece(report, faults, seed):
    program = Program(sessions=3, pauses=(700, 1500, 20), **faults)
    before = report(program.run(seed))
    assert len(before["advice"]) > 1
    promised = 0
    for advice in before["advice"]:
        program, promised = program.following(advice), promised + advice["saves_usd"]
        assert promised == pytest.approx(before["totals"]["cost_usd"] - cost(report, program.run(seed)), rel=0.15)


@pytest.mark.parametrize(
    ("tags", "words"),
    [
        (lambda name, number: {"call": f"c{name}{number}", "feature": name}, r"with feature=slow\."),
        (lambda name, number: {"call": f"c{name}{number}", "region": "eu"}, r"like \S+a\.jsonl:1\."),
    ],
    ids=["by a tag", "by a line"],
)
def test_advice_for_some_requests_says_which(report, tmp_path, tags, words):
    programs = {"slow": PAUSING.run(1), "quick": Program().run(2)}
    lines = [line | tags(name, n) for name, traffic in programs.items() for n, line in enumerate(traffic.lines)]
    [advice] = report(write_lines(tmp_path / "a.jsonl", lines))["advice"]
    assert re.search(f"This is only for requests {words}$", advice["text"])


def test_advice_for_all_requests_names_none(report, tmp_path):
    [advice] = report(write_lines(tmp_path / "a.jsonl", PAUSING.run(1).lines + PAUSING.run(2).lines))["advice"]
    assert "This is only" not in advice["text"]


def fixes_in(path):
    with read_logs([path]) as findings:
        return {turn.call.line: explain_turn(findings, turn).remarks[0].text for turn in findings.judged}


def test_the_hour_is_no_fix_for_a_longer_pause(cli, tmp_path):
    session = ClaudeSession()
    for number, pause in enumerate((900,) * 8 + (9 * 3600,)):
        session.turn(0, 50_000 + 1000 * number, after=pause)
    path = session.save(tmp_path / "a.jsonl")
    assert ["1-hour" in fix for fix in fixes_in(path).values()] == [True] * 7 + [False]
    cause = r"idle for 9 h.*Fix: Before a long pause.* The advice “ttl 1h” would have helped 7 of the other turns"
    assert re.search(cause, cli("report", path).words)


@pytest.mark.parametrize("clock", ["turn", "session"])
def test_a_turns_fix_quotes_its_own_clock(tmp_path, clock):
    traffic = Program(clock=clock).run(0)
    fixes = fixes_in(traffic.save(tmp_path / "a.jsonl"))
    assert len(fixes) >= 3
    for line, fix in fixes.items():
        assert traffic.lines[line - 1]["request"]["system"][0]["text"].partition("\n")[0] in fix


def long_session(*compacted_to):
    """It grows to 165k tokens, after its start and after each compaction."""
    session = ClaudeSession()
    for start in (20_000, *compacted_to):
        session.turn(0, start)
        for size in range(start, 165_000, 700):
            session.turn(size, 700)
        session.add("system", subtype="compact_boundary")
    return session


def test_the_saving_of_compacting_falls_smoothly_as_summaries_grow(report, tmp_path):
    savings = []
    for size in (46_000, 49_000, 52_000, 55_000):
        [advice] = report(long_session(size, size).save(tmp_path / f"{size}.jsonl"))["advice"]
        savings.append(advice["saves_usd"])
    assert min(savings) > 0.75 * max(savings)


def test_one_more_compaction_moves_the_size_a_little(report, tmp_path):
    [advice] = report(long_session(40_000, 40_000, 70_000, 70_000, 70_000).save(tmp_path / "a.jsonl"))["advice"]
    assert "comes down to 58k tokens" in advice["assumes"]


@pytest.mark.parametrize(
    "program",
    [Program(sessions=1, turns=1), Program(sessions=1, ttl="1h"), replace(PAUSING, sessions=1, clock="turn")],
    ids=["no write is read", "no pause", "a clock and pauses"],
)
def test_cassettes_save_together_what_they_save_apart(report, tmp_path, program):
    for number in range(3):
        lines = replace(program, start=program.start + 86_400 * number).run(0).lines
        (tmp_path / f"{number}.yaml").write_bytes(captures.vcrpy(lines))
    apart = [advice["saves_usd"] for path in tmp_path.glob("*.yaml") for advice in report(path)["advice"]]
    together = report(tmp_path)
    assert sum(advice["saves_usd"] for advice in together["advice"]) == pytest.approx(sum(apart))
    assert together["plan"]["leaves_usd_a_month"] is None
