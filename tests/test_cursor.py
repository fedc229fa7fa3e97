"""Cursor's usage export, whose rows are sums."""

import csv

import pytest
from checks import counts

COLUMNS = ["Date", "Kind", "Model", "Input (w/ Cache Write)", "Input (w/o Cache Write)", "Cache Read", "Output Tokens"]
ROWS = [
    ["2026-12-01T14:20:00.000Z", "Included", "auto", 90_000, 0, 0, 500],
    ["2026-12-01T14:10:00.000Z", "Errored, Not Charged", "auto", 0, 0, 0, 0],
    ["2026-12-01T14:00:00.000Z", "Included", "claude-4.5-sonnet-thinking", 10_000, 1000, 1_000_000, 2000],
]


def export(path, rows=ROWS, columns=COLUMNS):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *rows])
    return path


@pytest.fixture
def log(tmp_path):
    return export(tmp_path / "usage-events.csv")


def test_the_counts_do_not_overlap_and_the_rows_are_put_in_order(log, report):
    result = report(log)
    assert (counts(result), [turn["line"] for turn in result["turns"]]) == ([2, 1_000_000, 100_000, 1000], [4, 2])


def test_columns_are_read_by_name(log, report):
    other = export(
        log.with_name("b.csv"), [["someone", *row[::-1]] for row in ROWS], ["User", *map(str.upper, COLUMNS[::-1])]
    )
    assert counts(report(other)) == counts(report(log)) == counts(report(log, other))


def test_it_claims_no_break_and_no_absence_of_one(log, cli, report):
    words = cli("report", log).words
    assert ("cannot show a break" in words, "no breaks" in words) == (True, False)
    assert (report(log)["totals"]["breaks"], report(log)["advice"]) == (0, [])
    assert (cli("check", log).status, "only sums" in cli("check", log).words) == (1, True)


@pytest.mark.parametrize(
    ("kind", "model", "cost", "dollars"),
    [
        ("Included", "claude-4.5-sonnet-thinking", "Included", 0.3705),  # not at the price of a prompt of 1M tokens
        ("Included", "gpt-5-high", "Included", 0.15875),
        ("Included", "auto", "Included", None),
        ("On-Demand", "auto", "$1.25", 1.25),
        ("Errored, Not Charged", "gpt-5", "0.40", 0),
    ],
)
def test_a_row_costs_what_it_says_or_else_the_list_price(log, report, kind, model, cost, dollars):
    export(log, [[ROWS[2][0], kind, model, *ROWS[2][3:], cost]], [*COLUMNS, "Cost"])
    assert report(log)["totals"]["cost_usd"] == pytest.approx(dollars)


def test_a_bad_row_is_reported_and_the_rest_is_read(log, report):
    total = ["Total", "", "", 1200, 0, 0, 1]
    result = report(export(log, [[*ROWS[0][:3], "many", 0, 0, 1], [*ROWS[0][:3], "1,200", "", "-", "1.0"], total]))
    assert (counts(result), [problem["line"] for problem in result["problems"]]) == ([1, 0, 1200, 0], [2, 4])
