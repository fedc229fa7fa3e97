import base64
import gzip

import captures
import formats
import pytest
from checks import verdicts
from traffic import Agent, Traffic

from cachetui.ingest import compression


@pytest.fixture
def lines(agent):
    agent.run(2).system[0]["text"] += " 오늘은 2026-12-01"
    return agent.run(2).traffic.lines


@pytest.mark.parametrize("write", captures.CASSETTES)
def test_a_cassette_gives_the_result_of_the_log(lines, report, write):
    result = report(write(lines))
    assert (verdicts(result), result["problems"]) == (verdicts(report(formats.jsonl(lines))), [])


def test_a_turn_is_at_the_line_of_its_interaction(lines, report):
    cassette = captures.ruby_vcr(lines)
    starts = [number for number, line in enumerate(cassette.splitlines(), 1) if line == b"- request:"]
    assert [turn["line"] for turn in report(cassette)["turns"]] == starts


def test_each_cassette_has_a_cache_of_its_own(cli, report, tmp_path):
    for test in range(3):
        traffic = Traffic()
        agent = Agent(traffic)
        traffic.now += 60 * test
        agent.system[0]["text"] += " For one test." * (test // 2)
        (tmp_path / f"{test}.yaml").write_bytes(captures.vcrpy(agent.run(2).traffic.lines))
    turns = report(tmp_path)["turns"]
    assert [(turn["cause"], turn["lost_tokens"]) for turn in turns] == [(None, 0)] * 6
    assert len({turn["conversation"] for turn in turns}) == 3
    assert cli("check", tmp_path).status == 0


def test_no_header_is_shown(lines, cli, tmp_path):
    (tmp_path / "a.yaml").write_bytes(captures.vcrpy(lines))
    runs = [cli("report", tmp_path), cli("report", "--json", tmp_path), cli("check", tmp_path)]
    assert [(run.status, "planted" in (run.out + run.err).lower()) for run in runs] == [
        (0, False),
        (0, False),
        (1, False),
    ]


def test_sorted_keys_are_not_ruled_out(lines, cli, tmp_path):
    (tmp_path / "a.yaml").write_bytes(captures.pydantic_ai(lines))
    assert "parsed bodies" in cli("report", tmp_path).words


def test_a_tag_runs_no_code(lines, report, tmp_path):
    cassette = captures.vcrpy(lines) + f"more: !!python/object/apply:os.mkdir [{tmp_path}/made]\n".encode()
    assert (len(report(cassette)["turns"]), (tmp_path / "made").exists()) == (4, False)


LAUGHS = "- a0: &a0 ha\n" + "".join(f"  a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
BOMB = base64.b64encode(gzip.compress(b" " * 10**6)).decode()


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (LAUGHS, "aliases that stand for more than the limit"),
        ("- " + "[" * 300 + "]" * 300, "nested deeper"),
        ("- request: 'cut", "not valid YAML from line"),
        (f"- request: !!binary {BOMB}", "unpacks to more than the limit"),
        ("- request: [1]", "a field has a type"),
    ],
    ids=lambda value: value[:12],
)
def test_damage_is_named_and_what_stands_before_it_is_read(lines, report, monkeypatch, more, message):
    monkeypatch.setattr(compression, "_LARGEST_BODY", 10**5)
    result = report(captures.go_vcr(lines) + more.encode())
    [problem] = result["problems"]
    assert (len(result["turns"]), message in problem["message"]) == (4, True), problem
