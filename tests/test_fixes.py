"""The snippets of docs/fixes.md, run by the real SDKs: once with the fault put back, and once as they stand."""

import re
from pathlib import Path
from typing import NamedTuple

import anthropic
import openai
import pytest
from apis import prose
from metered import Metered
from traffic import text

PAGE = (Path(__file__).parents[1] / "docs" / "fixes.md").read_text(encoding="utf-8")
SNIPPETS = {
    heading: code
    for sdk in ("Anthropic SDK", "OpenAI SDK")
    for section in PAGE.split(f"\n## {sdk}\n")[1].split("\n## ")[0].split("\n### ")[1:]
    for heading, code in re.findall(r"\A([^\n]+).*?```python\n(.*?)```", section, re.DOTALL)
}
MARK = SNIPPETS["Mark the system prompt and the newest block"]
KEEP_NOTE = SNIPPETS["Keep a note in the history"] + MARK
NOTE_BEHIND = SNIPPETS["Put a note behind the last marker"]
STABLE_FIRST = SNIPPETS["Put stable text first"]
TRIM = SNIPPETS["Trim in large steps"] + MARK
CHAT = SNIPPETS["One key, stable text first, and usage in a stream"]
BREAKPOINT = SNIPPETS["End the shared text with a breakpoint"]
TOOLS = [{"name": name, "description": prose(name, 100), "input_schema": {"type": "object"}} for name in "abc"]


def edited(code, old, new):
    assert old in code
    return code.replace(old, new)


class Case(NamedTuple):
    fixed: str
    faulty: str
    fault: str  # a cause or a pattern
    pause: int = 10


def case(fixed, old, new, fault, **options):
    return Case(fixed, edited(fixed, old, new), fault, **options)


NOTE_MARKED = edited(
    MARK, "=history", '=[*history[:-1], {"role": "user", "content": [*history[-1]["content"], text(note)]}]'
)
CASES = {
    "markers": Case(MARK, re.sub(r', "cache_control": MARK|cache_control=MARK,', "", MARK), "no_marker"),
    "sorted tools": case(MARK, 'sorted(tools, key=lambda tool: tool["name"])', "tools", "reordered"),
    "one hour": Case(edited(MARK, '"ephemeral"', '"ephemeral", "ttl": "1h"'), MARK, "expired", pause=900),
    "clock kept in the history": Case(KEEP_NOTE, edited(MARK, "RULES", "note + RULES"), "clock"),
    "clock behind the marker": case(NOTE_BEHIND, "RULES", "note + RULES", "clock"),
    "marked note kept in the history": Case(KEEP_NOTE, NOTE_MARKED, "messages_changed"),
    "marked note behind the marker": Case(NOTE_BEHIND, NOTE_MARKED, "messages_changed"),
    "stable text first": case(
        STABLE_FIRST, 'rules, {"type": "text", "text": retrieved}', "text(retrieved), rules", "system_changed"
    ),
    "one key": case(CHAT, '"support-agent"', "note", "settings_changed"),
    "clock last": case(CHAT, "RULES", "note + RULES", "clock"),
    "breakpoint": case(BREAKPOINT, ', "prompt_cache_breakpoint": {"mode": "explicit"}', "", "marker_misplaced"),
}


@pytest.fixture
def run(report):
    """The report on a conversation in which each turn runs the code."""

    def converse(code, turns=6, pause=10):
        with Metered(pause) as provider:
            sdk = anthropic.Anthropic if "client.messages" in code else openai.OpenAI
            names = {"client": sdk(base_url=provider.url), "RULES": prose("rule", 4000), "history": [], "text": text}
            for turn in range(turns):
                question = prose(f"question{turn}-", 600)
                names["history"].append({"role": "user", "content": [text(question)]})
                names |= {"question": question, "note": f"It is 09:{turn:02}.", "retrieved": prose(f"hit{turn}-", 500)}
                names["tools"] = TOOLS[turn % 3 :] + TOOLS[: turn % 3]
                exec(code, names)
                list(names.get("stream", ()))
                names["history"].append({"role": "assistant", "content": "Done."})
            provider.shutdown()
        return report(provider.log())

    return converse


def faults(report):
    return {cause[key] for cause in report["causes"] for key in ("cause", "pattern")}


@pytest.mark.parametrize("name", CASES)
def test_the_fault_is_there_before_and_gone_after(run, name):
    fixed, faulty, fault, pause = CASES[name]
    before, after = run(faulty, pause=pause), run(fixed, pause=pause)
    assert fault in faults(before)
    assert faults(after) == set()
    assert after["totals"]["cost_usd"] < before["totals"]["cost_usd"]


def test_trimming_in_large_steps_breaks_one_turn_in_ten(run):
    before, after = run(edited(MARK, "=history", "=history[-39:]"), turns=40), run(TRIM, turns=40)
    assert "window" in faults(before) & faults(after)
    assert (before["totals"]["breaks"], after["totals"]["breaks"]) == (20, 2)
    assert after["totals"]["cost_usd"] < before["totals"]["cost_usd"] / 2


def test_a_stream_has_usage_only_when_asked(run):
    before, after = run(edited(CHAT, 'stream_options={"include_usage": True},', "")), run(CHAT)
    assert [{turn["usage_doubt"] for turn in each["turns"]} for each in (before, after)] == [{"no_usage"}, {None}]


def test_no_snippet_is_left_out():
    tested = [TRIM, *(each.fixed for each in CASES.values())]
    assert [heading for heading, code in SNIPPETS.items() if not any(code in each for each in tested)] == []
