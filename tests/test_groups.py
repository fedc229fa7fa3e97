"""--since, --until, --where, --by, --csv and compare --at, and when and where a cause shows."""

import csv
import io
from datetime import datetime

import pytest
from hostile import HOSTILE, assert_inert
from product import FEATURES, RELEASE, product_day
from traffic import START, Agent, Traffic, stamp
from zones import local_zone as local_zone


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    return product_day().save(tmp_path_factory.mktemp("day") / "day.jsonl")


@pytest.fixture(autouse=True)
def utc(local_zone):
    local_zone("UTC")


def test_each_turn_has_its_tags(report, day):
    assert report(day)["turns"][0]["tags"] == {"feature": "support", "release": "v1", "region": "eu", "user": "user_0"}


@pytest.mark.parametrize(
    ("options", "test"),
    [
        (["--until", "18:00"], lambda turn: turn["tags"]["release"] == "v1"),
        (["--since", stamp(RELEASE), "--until", "2026-12-02"], lambda turn: turn["tags"]["release"] == "v2"),
        (["--where", "feature=search"], lambda turn: turn["tags"]["feature"] == "search"),
        (
            ["--where", "feature=search", "--where", "feature=support"],
            lambda turn: turn["tags"]["feature"] != "summarize",
        ),
        (["--where", "user=user_3", "--where", "hour=2026-12-01T14:00"], lambda turn: turn["conversation"] == "c4"),
        (["--where", "conversation=c30", "--where", "project="], lambda turn: turn["conversation"] == "c30"),
    ],
)
def test_a_filter_chooses_turns_and_changes_no_verdict(report, day, options, test):
    wanted, result = list(filter(test, report(day)["turns"])), report(day, *options)
    assert wanted and result["turns"] == wanted
    assert result["totals"]["cost_usd"] == pytest.approx(sum(turn["cost_usd"] for turn in wanted))


@pytest.mark.parametrize(
    ("key", "count"), [("feature", 3), ("user", 7), ("day", 1), ("hour", 8), ("model", 1), ("conversation", 48)]
)
def test_groups_add_up_to_the_totals(report, day, key, count):
    result = report(day, "--by", key)
    assert len(result["groups"]) == count
    for field in ("turns", "cost_usd", "lost_usd"):
        assert sum(group[field] for group in result["groups"]) == pytest.approx(result["totals"][field])


def test_a_group_is_what_its_filter_gives(report, cli, day):
    costliest, *others = report(day, "--by", "feature")["groups"]
    totals = report(day, "--where", "feature=support")["totals"]
    assert costliest == {"key": "support"} | {field: totals[field] for field in list(costliest)[1:]}
    assert [group["lost_usd"] for group in others] == [0, 0]
    assert "By feature spent lost read turns" in cli("report", day, "--by", "feature").words


def test_turns_with_no_value_are_a_group(report, traffic, agent):
    agent.run(2).step()["team"] = "red"
    assert {group["key"]: group["turns"] for group in report(traffic, "--by", "team")["groups"]} == {None: 2, "red": 1}


def test_a_cause_says_when_it_began_and_which_tags_account_for_it(report, cli, day):
    [cause] = report(day)["causes"]
    assert datetime.fromisoformat(cause["first_at"]).timestamp() == RELEASE + 20
    assert cause["last_at"] == "2026-12-01T21:30:30Z"
    assert cause["only_in"] == {"feature": "support", "release": "v2"}
    assert "since 18:00, only in feature=support, release=v2" in cli("report", day).words


def test_a_cause_does_not_begin_where_a_filter_does(cli, day):
    assert "since 18:00, only in feature=support" in cli("report", day, "--since", "20:00", "--until", "21:00").words


@pytest.mark.parametrize(("since", "until", "hours"), [("14:30", "16:30", [15]), ("23:30", "1:30", [0, 1])])
def test_a_time_of_day_ends_the_range_that_since_begins(report, traffic, agent, since, until, hours):
    agent.run(25, after=3600)  # from 15:00 to 15:00 on the next day
    turns = report(traffic, "--since", since, "--until", until)["turns"]
    assert [datetime.fromisoformat(turn["started_at"]).hour for turn in turns] == hours


def test_no_tag_is_named_that_only_goes_with_a_cause_by_chance(report):
    assert report(product_day(faulty=FEATURES))["causes"][0]["only_in"] == {"release": "v2"}
    assert report(product_day(sessions=27))["causes"][0]["only_in"] == {}


def test_a_cause_that_has_ended_says_so(cli, traffic, tmp_path):
    agent = Agent(traffic).run(1)
    for _ in range(3):
        agent.tools.reverse()
        agent.step(after=60)
    agent.run(10, after=200)
    assert "from 14:01 to 14:03" in cli("report", traffic.save(tmp_path / "a.jsonl")).words


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--by", "feture"], 2, "no turn has the key feture; there are feature, "),
        (["--where", "feture=x"], 2, "user, model, day"),
        (["--where", "feature"], 2, "KEY=VALUE"),
        (["--where", "release=v3"], 0, "no turn has release=v3; there are v2, v1"),
        (["--since", "2026-12-01", "--until", "2026-12-01"], 2, "(2026-12-01T00:00:00) must be later"),
        (["--since", "2027-01-01"], 0, "the log runs from 2026-12-01T14:00:10 to"),
        (["--since", "999999w", "--until", "14:00"], 0, "no turn passes the filter"),
        (["--since", "9999-12-31T15:00", "--until", "14:00"], 2, "must be later"),
        (["--by", "feature", "--by", "release"], 2, "--by takes one key"),
        (["--until", "25:00"], 2, "write a time like"),
        (["--share", "--by", "feature"], 2, "--share holds no names"),
    ],
)
def test_an_option_that_can_mean_nothing_is_named(cli, day, options, status, words):
    result = cli("report", day, *options)
    assert (result.status, words in result.err, "no breaks" in result.out) == (status, True, False)


def test_share_holds_no_tag(cli, day):
    assert "support" not in cli("report", day, "--share").out


def test_compare_at_a_time(cli, day):
    words = cli("compare", day, "--at", "18:00").words
    assert "Turns 72 72" in words and "New system: clock" in words
    assert "Turns 24 24" in cli("compare", day, "--at", "18:00", "--where", "feature=support").words
    assert "is outside the log, which runs from 2026-12-01T14:00:10" in cli("compare", day, "--at", stamp(START)).err
    assert cli("compare", day).status == cli("compare", day, day, "--at", "18:00").status == 2


def rows_of(result):
    assert result.status == 0, result.err
    return list(csv.DictReader(io.StringIO(result.out)))


def test_the_csv_has_a_row_a_turn(cli, report, day):
    rows, turns = rows_of(cli("report", day, "--csv")), report(day)["turns"]
    assert [(int(row["line"]), float(row["cost_usd"]), row["cause"], row["tags.feature"]) for row in rows] == [
        (turn["line"], turn["cost_usd"], turn["cause"] or "", turn["tags"]["feature"]) for turn in turns
    ]
    assert [row["key"] for row in rows_of(cli("report", day, "--csv", "--by", "release"))] == ["v2", "v1"]


@pytest.mark.parametrize("value", ["=1+1", " @SUM(A1)", "+1", "-1+1", "\t=1", "\r=1", 'a";=1', "a\n=1", HOSTILE[:60]])
def test_log_text_stays_text_in_a_spreadsheet(cli, tmp_path, value):
    traffic = Traffic()
    Agent(traffic, model=value).step().update({"feature": value, value: "x"})
    for options in ([], ["--by", "model"]):
        result = cli("report", traffic.save(tmp_path / "a.jsonl"), "--csv", *options)
        assert_inert(result.out)
        [row] = rows_of(result)
        assert not any(cell.lstrip().startswith(tuple("=+-@\t\r")) for cell in (*row, *row.values()))
