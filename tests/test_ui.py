"""The screen, through Textual's pilot, on a clock that the test sets."""

from pathlib import Path

import pytest
from billing import AutomaticCache
from following import append
from hostile import HOSTILE, assert_inert, hostile_traffic
from rich.cells import cell_len
from screens import screen_of
from sessions import ClaudeSession
from textual.events import Key
from traffic import START, Agent, Chat, Traffic, text

from cachetui.engine.live import Live
from cachetui.engine.session import Session
from cachetui.errors import UsageError
from cachetui.locations import config_folder
from cachetui.ui.app import CacheTUI


@pytest.fixture
def log(traffic, tmp_path):
    """Turns 3 and 6 break; turn 7 is another conversation's."""
    agent, rules = Agent(traffic, "Fix the checkout race"), traffic.words(6000)
    for number, clock in enumerate(["09:00", "09:00", "09:01", "09:01", "09:01", "09:02"], 1):
        agent.system = [text(f"현재 시각 👍: {clock}\n{rules}\nRun {clock.replace(':', 'abc')}\n")]
        agent.step(result=f"Result number {number}\n{traffic.words(3000)}")
    Agent(traffic, "Nightly summary").step()
    return traffic.save(tmp_path / "logs" / "a.jsonl")


def append_last_call(path, traffic):
    append(path, traffic.encode(traffic.lines[-1:]))


@pytest.mark.parametrize("size", [(80, 24), (160, 48)])
async def test_an_archive_opens_at_its_costliest_break(log, size):
    async with screen_of(log, size=size) as screen:
        await screen.shows(
            "Turn 6 paid again",
            "A clock in the system prompt changed",
            "byte 24",
            "Fix: Take the time",
            "lost in 2 breaks",
        )
        added, caret = screen.line_with("+ 현재"), screen.line_with("▲")
        assert cell_len(added[: added.index("09:02") + 4]) == caret.index("▲")


async def test_bars_share_one_scale(traffic, agent, tmp_path):
    for counts in [(0, 500, 0), (500, 250, 250)]:
        keys = ("cache_read_input_tokens", "cache_creation_input_tokens", "input_tokens")
        agent.step()["response"]["usage"] = dict(zip(keys, counts, strict=True))
    async with screen_of(traffic.save(tmp_path / "a.jsonl"), size=(82, 24)) as screen:
        await screen.shows("1 ▓▓▓▓ 500", "2 ████▓▓░░ 1.0k")


async def test_moving(log):
    async with screen_of(log) as screen:
        steps = [
            ("g", 1),
            ("j", 2),
            ("down", 3),
            ("k", 2),
            ("]", 3),
            ("]", 6),
            ("]", 6),
            ("[", 3),
            ("G", 7),
            ("pageup", 1),
            ("pagedown", 7),
        ]
        for key, turn in steps:
            await screen.press(key)
            assert screen.selected == turn
        await screen.pilot.click("#turns", offset=(20, 3))
        await screen.shows("Turn 4 read")


async def test_filters(log):
    async with screen_of(log) as screen:
        await screen.press("b")
        assert screen.listed == [3, 6]
        await screen.press("escape", "shift+tab", "j", "j")
        assert screen.listed == [7]
        await screen.press("escape", "enter", "4")
        await screen.shows("system: clock 2 since")
        await screen.press("enter", "enter")
        await screen.shows("cost system: clock", "Turn 6 paid again")
        assert screen.listed == [3, 6]


async def test_search_finds_the_turn_that_brought_the_text(log):
    async with screen_of(log) as screen:
        await screen.press("/", *"RESULT number 3", "enter")
        await screen.until(lambda: screen.selected == 4)
        await screen.press("/", *["backspace"] * 15, *"clock", "enter")
        await screen.until(lambda: screen.selected == 6)
        await screen.press("n")
        await screen.until(lambda: screen.selected == 3)


async def test_keys_typed_ahead_of_the_search_box_are_text_and_not_commands(log):
    async with screen_of(log) as screen:
        for key, character in [("slash", "/"), ("q", "q"), ("slash", "/"), ("b", "b"), ("enter", "\r")]:
            screen.app.post_message(Key(key, character))
        await screen.shows("matches “q/b”")


async def test_diff_steps_on_and_takes_a_pinned_baseline(log):
    async with screen_of(log) as screen:
        await screen.press("2")
        await screen.shows("1/2 system[0].text, byte 24 clock", "against turn 5", "UTF-8: 31 → 32")
        await screen.press(".")
        await screen.until(lambda: "1/2" not in screen.text and "2/2 system[0].text" in screen.text)
        await screen.press("g", "p", "j")
        await screen.shows("No divergence against turn 1, pinned")
        await screen.press("]", "j")
        await screen.shows("against turn 1, pinned", "30 → 31")


async def test_one_of_several_changes_opens_the_whole_text_and_never_cuts_a_key(traffic, tmp_path):
    agent, rules, key = Agent(traffic), traffic.words(6000), "sk-ant-api03-" + "Zq7" * 200
    for clock in ("09:00", "09:01"):
        agent.system = [text(f"Now: {clock}\n{rules}\n{key}\nDue: {clock}\nThe end")]
        agent.step()
    async with screen_of(traffic.save(tmp_path / "a.jsonl")) as screen:
        await screen.press("2", ".")
        await screen.shows("2/2 system[0].text", "+ Due: 09:01")
        assert "Zq7" not in screen.text
        await screen.press("enter", "enter")
        await screen.shows("y copy esc close", "Due: 09:01")
        await screen.press("y")
        assert screen.app.clipboard == agent.system[0]["text"].replace(key, "•" * len(key))


async def test_layers_and_a_blocks_full_text(log):
    async with screen_of(log) as screen:
        await screen.press("3")
        await screen.shows("✗ diverges here from turn 5", "tools[2]")
        assert "40%" in screen.line_with("◆ system[0]")
        await screen.press("enter", "j", "enter")
        await screen.shows("y copy esc close", "현재 시각 👍: 09:02")
        await screen.press("y")
        assert screen.app.clipboard.startswith("현재 시각 👍: 09:02\n")
        await screen.press("escape")
        await screen.shows("Conversations")


async def test_advice_and_copying(log):
    async with screen_of(log) as screen:
        await screen.press("5")
        await screen.shows("fix system: clock", "With all of it", "Cost per turn")
        await screen.press("tab", "z")
        await screen.shows("3 variants of one preamble", "Peak input a minute")
        await screen.press("y")
        assert "fix system: clock" in screen.app.clipboard


async def test_a_zoomed_half_has_the_whole_screen(log):
    async with screen_of(log) as screen:
        await screen.press("z")
        assert ("1 Why" in screen.text, "q quit" in screen.lines[-1]) == (False, True)
        await screen.press("z", "tab", "z")
        assert ("Turns" in screen.text, "q quit" in screen.lines[-1], len(screen.lines)) == (False, True, 40)


async def test_a_subagent_stands_under_the_session_that_it_names():
    async with screen_of(Path(__file__).parents[1] / "sample_logs" / "checkout-agent.jsonl") as screen:
        await screen.shows("↳ Find who reserves")
        await screen.press("o", "o")
        await screen.shows("└ Find who reserves")


async def test_countdowns_tick_renew_and_expire(traffic, tmp_path):
    main, helper = Agent(traffic, "Main", ttl="1h"), Agent(traffic, "Helper")
    main.step()
    helper.step()
    path, clock = traffic.save(tmp_path / "a.jsonl"), [START + 68]
    async with screen_of(path, clock=clock) as screen:
        await screen.shows("Helper █████ 4:12", "59:02")
        helper.step(after=100)
        append_last_call(path, traffic)
        clock[0] = START + 130
        await screen.shows("4:50")
        await screen.press("3")
        await screen.shows("4:50 lapse $")
        clock[0] = START + 500
        screen.app.tick()
        await screen.shows("Helper expired $0.018", "51:50")


async def test_in_an_archive_a_countdown_is_what_was_left(traffic, tmp_path):
    Agent(traffic, "Main").run(1).step(after=100)
    async with screen_of(traffic.save(tmp_path / "a.jsonl")) as screen:
        await screen.shows("Main 3:20")


async def test_with_no_promised_lifetime_idle_time_is_shown(tmp_path):
    traffic = Chat(Traffic(cache=AutomaticCache())).run(1).traffic
    async with screen_of(traffic.save(tmp_path / "a.jsonl"), clock=[START + 82]) as screen:
        await screen.shows("idle 1:12")


async def test_following_pauses_when_the_user_moves_away(traffic, agent, tmp_path):
    (tmp_path / "logs").mkdir()
    path = tmp_path / "logs" / "a.jsonl"
    async with screen_of(path.parent, clock=[START]) as screen:
        await screen.shows("Waiting for calls in logs")
        agent.run(2).traffic.save(path)
        await screen.shows("● following", "Turn 2 read")
        await screen.press("k")
        append_last_call(path, agent.run(1).traffic)
        await screen.shows("1 new", "3 turns")
        assert screen.selected == 1
        await screen.press("F")
        await screen.shows("● following", "Turn 3 read")


async def test_a_page_that_is_being_read_stays_when_a_call_comes(traffic, agent, tmp_path):
    path = agent.run(2).traffic.save(tmp_path / "a.jsonl")
    async with screen_of(path, clock=[START]) as screen:
        await screen.press("enter")
        append_last_call(path, agent.run(1).traffic)
        await screen.shows("1 new", "Turn 2 read")


async def test_alerts_ring_for_a_costly_break_and_before_a_costly_expiry(traffic, tmp_path):
    agent = Agent(traffic, model="claude-opus-5").run(2, size=100_000)
    path, clock, rings = traffic.save(tmp_path / "a.jsonl"), [START + 30], []
    async with screen_of(path, clock=clock, alert=True) as screen:
        screen.app.bell = lambda: rings.append(clock[0])
        agent.tools.pop()
        append_last_call(path, agent.run(1).traffic)
        await screen.until(lambda: rings)
        for clock[0] in (START + 100, START + 280, START + 290):
            screen.app.tick()
        assert rings == [START + 30, START + 280]


async def test_subagents_stand_under_their_parent_and_a_drop_shows_where_it_landed(tmp_path):
    session, helper = ClaudeSession(), ClaudeSession(agent="a1", now=START + 900)
    session.say("Fix the race")
    for read, write in [(0, 20_000), (20_000, 9000), (20_000, 9500)]:
        session.turn(read, write)
    helper.say("Find the callers")
    helper.turn(0, 5000)
    session.save(tmp_path / "p" / "s.jsonl")
    helper.save(tmp_path / "p" / "agent-a1.jsonl")
    async with screen_of(tmp_path / "p", size=(160, 40)) as screen:
        await screen.press("o", "o")
        await screen.shows(
            "shop Fix the race", "└ Find the callers", "The read ended at 20k, where turn 1 did", "Ruled out:"
        )
        assert screen.text.index("Fix the race") < screen.text.index("└ Find")


async def test_a_bad_line_is_shown_with_its_place(log):
    log.write_bytes(log.read_bytes() + b"oops\n")
    async with screen_of(log, size=(200, 40)) as screen:
        await screen.press("6")
        await screen.shows("Notes (1)", "a.jsonl:8: not valid JSON")


@pytest.mark.parametrize(
    "change", [lambda log: log.unlink(), lambda log: log.write_bytes(log.read_bytes().replace(b"09:0", b"10:1"))]
)
async def test_a_file_that_changes_under_an_open_diff(log, change):
    async with screen_of(log) as screen:
        await screen.press("2")
        await screen.shows("byte 24")
        change(log)
        await screen.press("[")
        await screen.shows("its text cannot be shown")
        await screen.press("1")
        await screen.shows("Turn 3 paid again")


async def test_log_text_stays_text_in_every_pane_and_copy(tmp_path):
    path = hostile_traffic().save(tmp_path / f"{HOSTILE.replace('/', '')}.jsonl")
    async with screen_of(path, size=(200, 50)) as screen:
        await screen.shows("[/INST][bold]")
        for key in ["G", "g", "]", *"23456", "1", "]", "3", "enter", "enter"]:
            await screen.press(key)
            await screen.app.workers.wait_for_complete()
            await screen.press("y")
            assert_inert(screen.text + screen.app.clipboard)


async def test_any_size_and_any_key(log):
    async with screen_of(log) as screen:
        for size in [(20, 5), (1, 1), (80, 24)]:
            await screen.pilot.resize_terminal(*size)
            await screen.press(*"2.3,4z5z6pb1")
        await screen.press("?")
        await screen.shows("next break")
        await screen.press("escape", "q")
        assert screen.app.return_code == 0


async def test_a_theme_is_chosen_in_the_palette_and_remembered(log):
    async with screen_of(log) as screen:
        await screen.press("ctrl+p", *"light")
        await screen.until(lambda: "Theme: light" in screen.text and "Theme: dark" not in screen.text)
        await screen.press("enter")
        await screen.until(lambda: screen.app.theme == "light")
    async with screen_of(log) as screen:
        assert screen.app.theme == "light"


async def test_users_add_themes_and_a_broken_one_is_named(log):
    (config_folder() / "themes").mkdir(parents=True)
    (config_folder() / "themes" / "mine.toml").write_text('read = "#123456"')
    (config_folder() / "themes" / "bad.toml").write_text('read = "reddish"')
    async with screen_of(log, theme="mine") as screen:
        await screen.shows("read is not a colour")
        assert "#123456" in screen.app.export_screenshot()
    with pytest.raises(UsageError, match="read is not a colour"):
        CacheTUI(Live([str(log)], Session(None), follow=False), "", theme="bad")


async def test_no_color(log, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with screen_of(log) as screen:
        await screen.shows("Turn 6 paid again")
        styles = {segment.style for strip in screen.app.screen._compositor.render_strips() for segment in strip}
        assert all(
            colour is None or colour.is_default for style in styles if style for colour in (style.color, style.bgcolor)
        )


async def test_the_scrollbar_stands_where_the_list_opens(tmp_path):
    async with screen_of(Agent(Traffic(1)).run(60).traffic.save(tmp_path / "log.jsonl")) as screen:
        turns = screen.app.main.turns
        await screen.until(lambda: turns.show_vertical_scrollbar and turns.scroll_y)
        assert turns.vertical_scrollbar.position == turns.scroll_y


async def test_the_count_of_problems_stands_apart_from_the_path(tmp_path):
    (tmp_path / "log.jsonl").write_bytes(Agent(Traffic(1)).run(2).traffic.encode() + b"{oops\n")
    async with screen_of(tmp_path) as screen:
        await screen.shows("2 turns", "!1")
        assert "!1  logs" in screen.lines[0]


async def test_a_countdown_that_starts_and_ends_between_two_ticks_runs_out(traffic, agent, tmp_path):
    path, clock = agent.run(1).traffic.save(tmp_path / "log.jsonl"), [START + 1000]
    async with screen_of(path, clock=clock) as screen:
        await screen.shows("expired")
        screen.app.tick()
        await screen.pilot.pause()
        traffic.now = clock[0]
        append_last_call(path, agent.run(1).traffic)
        await screen.shows("5:00")
        clock[0] += 1000
        screen.app.tick()
        await screen.until(lambda: "5:00" not in screen.text)


async def test_why_splits_what_any_turn_paid_for(traffic, agent, tmp_path):
    agent.run(2).tools.pop()
    agent.run(1)
    Agent(traffic, system=agent.system, tools=agent.tools).step(after=3600)
    async with screen_of(traffic.save(tmp_path / "a.jsonl"), size=(80, 24)) as screen:
        await screen.shows("Turn 3 paid again", "✗✗✗", "k lost · 0 excused")
        await screen.press("G")
        await screen.shows("Turn 4 opens a conversation", "○○○", "0 lost", "would have lapsed anyway")
