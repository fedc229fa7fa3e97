"""What the docs show is what the product does."""

import runpy
import shlex

import pytest
from manual import ROOT, blocks
from traffic import Agent, Traffic

from cachetui.analysis.verdict.causes import CAUSES
from cachetui.analysis.verdict.excuses import WORDS
from cachetui.cli.demo import SAMPLE, Playback
from cachetui.ingest.files import open_log
from cachetui.providers.rules import Rules
from cachetui.report.check_results import Break, CheckResult, Clock, Fault

WALK = [step for block in blocks("docs/walkthrough.md", "console") for step in block.split("$ cachetui ")[1:]]


@pytest.mark.parametrize("step", WALK, ids=lambda step: step.split()[0])
def test_the_walkthrough(cli, monkeypatch, step):
    monkeypatch.chdir(ROOT)
    command, *shown = step.strip().split("\n")
    assert set(shown) <= set(cli(*shlex.split(command)).out.split("\n"))


def test_the_python_examples(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    example = {"requests_of_a_short_run": lambda: [line["request"] for line in Agent(Traffic()).run(3).traffic.lines]}
    analysis, check, _ = blocks("docs/python.md", "python")
    exec(analysis + check, example)
    example["test_the_prompt_stays_cacheable"]()
    assert "tools_changed reordered" in capsys.readouterr().out


def test_the_configuration_example(report, configure):
    configure(blocks("docs/configuration.md", "toml")[0])
    assert report(ROOT / "sample_logs" / "local-chat.jsonl")["totals"]["lost_usd"] > 0


def test_the_log_format_example(report):
    assert report(blocks("docs/log-format.md", "json")[0].encode())["totals"]["uncached"] == 3


def test_every_cause_rule_and_json_field_is_documented(report):
    result = report(ROOT / "sample_logs" / "checkout-agent.jsonl")
    fields = [*result["totals"], *(key for name in ("turns", "causes", "advice") for key in result[name][0])]
    fields += [name for kind in (CheckResult, Fault, Break, Clock) for name in kind.__struct_fields__]
    for page, names in (
        ("causes", [*(cause.name for cause in CAUSES), *WORDS]),
        ("configuration", Rules.__struct_fields__),
        ("reports", fields),
    ):
        words = (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")
        assert [name for name in names if f"`{name}`" not in words] == []


SHOWN = {
    "checkout-agent": [("system_changed", "clock")],
    "support-bot-ko": [("system_changed", "unicode")],
    "reviewer-before": [("tools_changed", "reordered")],
    "reviewer-after": [],
    "contract-questions": [("marker_misplaced", None)],
    "local-chat": [("messages_changed", "window")],
}


@pytest.mark.parametrize("name", SHOWN)
def test_each_sample_is_what_its_script_writes_and_shows_its_break(report, name):
    path = ROOT / "sample_logs" / f"{name}.jsonl"
    assert runpy.run_path(ROOT / "sample_logs" / "generate.py")["SAMPLES"][name]().encode() == path.read_bytes()
    assert [(row["cause"], row["pattern"]) for row in report(path)["causes"]] == SHOWN[name]


def test_the_demo_is_what_its_script_writes(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "sample_logs")
    week = runpy.run_path(ROOT / "sample_logs" / "generate_demo.py")["week"]()
    with open_log(str(ROOT / "sample_logs" / f"{SAMPLE}.xz")) as sample:
        assert sample.read() == week.encode()


def test_the_demo_starts_with_a_break_on_screen(report, tmp_path):
    with Playback(tmp_path / SAMPLE):
        pass
    assert report(tmp_path / SAMPLE)["causes"][0]["pattern"] == "clock"
