"""The fixture, in a pytest of its own, with the real SDKs and a server on loopback."""

import pytest
from manual import blocks

pytest_plugins = ["pytester", "recorder_fixtures"]

AGENT = """
import datetime, os
import anthropic, openai, pytest
import cachetui

RULES = "Follow the house rules. " * 600

def run_agent(client, system=lambda turn: RULES):
    messages = []
    for turn in range(3):
        messages.append({"role": "user", "content": f"Question {turn}"})
        call = {"model": "claude-sonnet-4-6", "max_tokens": 99, "cache_control": {"type": "ephemeral"}}
        with client.messages.stream(**call, system=system(turn), messages=messages) as stream:
            messages.append({"role": "assistant", "content": stream.get_final_text()})

def chat(client, system=lambda turn: RULES):
    messages = []
    for turn in range(3):
        messages.append({"role": "user", "content": f"Question {turn}"})
        opening = {"role": "system", "content": system(turn)}
        reply = client.chat.completions.create(model="gpt-4o", messages=[opening, *messages])
        messages.append({"role": "assistant", "content": reply.choices[0].message.content})

def ticking(turn):
    return f"Time: 09:0{turn}\\n{RULES}"
"""


@pytest.fixture
def run(pytester, upstream, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", upstream.url)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{upstream.url}/v1")
    monkeypatch.setenv("MOCK", upstream.url)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def run(tests):
        pytester.makepyfile(test_it=tests)
        return pytester.runpytest_subprocess("-p", "cachetui.pytest_plugin", "--strict-markers")

    return run


def test_the_documented_example(run):
    run(AGENT + blocks("docs/python.md", "python")[2]).assert_outcomes(passed=2, warnings=0)


def test_what_fails_and_what_warns(run):
    result = run(
        AGENT
        + """
def test_anthropic(prompt_cache):
    run_agent(anthropic.Anthropic(), ticking)

def test_openai(prompt_cache):
    chat(openai.OpenAI(), ticking)

def test_no_call(prompt_cache):
    pass

def test_its_own_failure(prompt_cache):
    assert 1 == 2

@pytest.mark.prompt_cache(baseline="gone.jsonl")
def test_a_wrong_option(prompt_cache):
    pass

def test_a_clock_that_stands_still(prompt_cache):
    now = datetime.datetime.now()
    chat(openai.OpenAI(), lambda turn: f"{now}\\n{RULES}")
"""
    )
    result.assert_outcomes(failed=5, passed=1, warnings=1)
    result.stdout.fnmatch_lines(
        [
            "*_ test_anthropic _*",
            "*system_changed (clock) at system, byte 10",
            "*_ test_openai _*",
            "*system_changed (clock) at messages?0?.content, byte 10",
            "cachetui recorded no call*",
            "E*assert 1 == 2",
            "cachetui: gone.jsonl: no such file or folder",
            "*PromptCacheWarning*the current time*",
        ]
    )


def test_a_wrong_marker_is_named_before_the_test_runs(run):
    marks = ('alow="clock"', 'max_breaks="2"', "min_hit_rate=80", '"clock"')
    test = "@pytest.mark.prompt_cache({})\ndef test_{}(prompt_cache):\n    print('It', 'ran')\n"
    result = run("import pytest\n" + "".join(test.format(mark, number) for number, mark in enumerate(marks)))
    result.assert_outcomes(errors=4)
    result.stdout.fnmatch_lines(
        ["cachetui: *no option alow. It has allow, *", "cachetui: *max_breaks*", "cachetui: *0 to 1*", "*by name*"]
    )
    assert not any(words in result.stdout.str() for words in ("TypeError", "It ran"))


def test_each_way_to_record_and_to_check(run):
    run(
        AGENT
        + """
pytestmark = pytest.mark.prompt_cache(allow=["id"])

@pytest.mark.prompt_cache(allow=["clock"])
def test_the_nearest_marker_wins(prompt_cache):
    run_agent(anthropic.Anthropic(), ticking)

def test_by_hand_and_midway(prompt_cache):
    client = openai.OpenAI(max_retries=0)
    chat(client)
    assert prompt_cache.analyze().totals.turns == 3
    chat(client, lambda turn: "Anew. " + ticking(turn))
    assert prompt_cache.check(max_breaks=3).turns == 6

def test_a_url_of_its_own(prompt_cache):
    chat(openai.OpenAI(base_url=prompt_cache.through(os.environ["MOCK"] + "/v1")))

def test_middleware(prompt_cache):
    run_agent(anthropic.Anthropic(base_url=os.environ["MOCK"], middleware=[cachetui.Recorder(prompt_cache.folder)]))

@pytest.fixture
def mock_server(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", os.environ["MOCK"] + "/v1")

def test_a_later_fixture_names_the_server(prompt_cache, mock_server):
    chat(openai.OpenAI())
    assert prompt_cache.analyze().totals.turns == 3

def test_the_variables_are_put_back():
    assert os.environ["ANTHROPIC_BASE_URL"] == os.environ["MOCK"]
"""
    ).assert_outcomes(passed=6, warnings=0)


def test_a_run_that_does_not_use_it_loads_only_the_plugin(run):
    run(
        """
import sys

def test_modules():
    ours = {name for name in sys.modules if name.startswith(("cachetui", "aiohttp", "msgspec", "anthropic"))}
    assert ours == {"cachetui", "cachetui.pytest_plugin"}
"""
    ).assert_outcomes(passed=1)
