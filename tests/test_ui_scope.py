"""The timeline, groups, filters and the profile on the screen."""

from pathlib import Path

import pytest
from following import append
from product import product_day
from screens import screen_of
from traffic import START, Agent, Traffic, miss, text
from zones import local_zone as local_zone

from cachetui.engine.metrics import MetricsWatcher
from cachetui.filters import parse_filter

WEEK = Path(__file__).parents[1] / "sample_logs" / "shop-week.jsonl.xz"
SIZES = pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids=["narrow", "wide"])


@pytest.fixture(autouse=True)
def utc(local_zone):
    local_zone("UTC")


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    return product_day().save(tmp_path_factory.mktemp("day") / "day.jsonl")


@SIZES
async def test_the_main_screens(size, snapshot, monkeypatch):
    monkeypatch.chdir(WEEK.parent)
    async with screen_of(WEEK.name, size=size) as screen:
        for name, keys in {
            "first view": [],
            "diff": ["2"],
            "causes by release": ["4", "v", "v"],
            "a day's profile": ["escape", "t", "j", "7"],
            "a day by the hour": ["plus", "5"],
        }.items():
            await screen.press(*keys)
            assert "\n".join(line.rstrip() for line in await screen.at_rest()) == snapshot(name=name)


async def test_from_the_costliest_day_to_the_text_that_cost_most():
    async with screen_of(WEEK, size=(80, 24)) as screen:
        await screen.shows("Costliest day: Mon Nov 30")
        await screen.press("t", "shift+tab", "j", "7")
        await screen.shows("Mon Nov 30 2026", "▸Refund totals", "Costliest to carry", "db/schema.sql")
        await screen.press("shift+tab", "enter")
        await screen.shows("db/schema.sql", "CREATE TABLE orders_service_2024")
        await screen.press("escape")
        turn = screen.app.main.turns.selected
        assert turn.conversation is screen.app.main.conversations.selected.value
        assert screen.app.main.turns.cursor == 2


async def test_a_branch_of_the_profile_folds_and_unfolds():
    async with screen_of(WEEK) as screen:
        await screen.press("7", "tab", "z")
        await screen.shows("▾ messages", "read_file")
        await screen.press("j", "j", "enter")
        await screen.shows("▸ messages")
        assert "▾ read_file" not in screen.text
        await screen.press("enter")
        await screen.shows("▾ read_file")


async def test_someone_who_follows_is_told_of_yesterday():
    async with screen_of(WEEK, clock=[START + 600]) as screen:
        await screen.shows("Yesterday: Mon Nov 30", "lost, most to system: clock", "in Refund totals")


async def test_moving_along_the_timeline_selects_a_stretch(day):
    async with screen_of(day) as screen:
        await screen.press(">", ">")
        await screen.shows("Dec 01 15:00–16:00", "18 turns", "no breaks")
        assert screen.listed == list(range(19, 37))
        await screen.press("plus", "<")
        await screen.shows("Dec 01 15:50", "3 turns")
        await screen.press("minus", "<", "<")
        await screen.shows("Dec 01 14:00–15:00", "Nothing earlier")
        await screen.pilot.click("#timeline", offset=(15 + 4 * 8, 0))
        await screen.shows("Dec 01 18:00–19:00", "paid again")
        await screen.press("escape")
        assert len(screen.listed) == 144


async def test_when_and_in_which_feature_a_fault_began(day):
    async with screen_of(day, size=(80, 24)) as screen:
        await screen.shows("since 18:00, only in feature=support, release=v2")
        await screen.press("v")
        await screen.shows("support 48", "search 48")
        await screen.press("j", "enter")
        await screen.shows("feature=support", "48 turns", "Question")


async def test_conversations_sort_by_cost_loss_and_time(traffic, tmp_path):
    Agent(traffic, "Dear").run(6)
    Agent(traffic, "Wasteful").run(1).step(after=400)
    Agent(traffic, "Recent").run(1)
    async with screen_of(traffic.save(tmp_path / "a.jsonl")) as screen:
        for first in ("Dear", "Wasteful", "Recent"):
            await screen.until(
                lambda first=first: screen.lines[screen.lines.index(screen.line_with("All 3")) + 1][1:].startswith(
                    first
                )
            )
            await screen.press("o")


async def test_a_filter_is_typed_and_stays_in_view(day):
    async with screen_of(day, wanted=parse_filter(["release=v2"])) as screen:
        await screen.shows("release=v2", "72 turns")
        await screen.press("f", *"feature=search until=19:00", "enter")
        await screen.shows("until=19:00 release=v2 feature=search", "6 turns", "no breaks")
        await screen.press("f", *"oops", "enter")
        await screen.shows("Not a filter: write it as KEY=VALUE")
        await screen.press("=", "1", "enter")
        await screen.shows("oops=1", "No turn passes the filter")
        await screen.press("escape")
        await screen.shows("release=v2", "72 turns")


async def test_a_filter_holds_for_calls_that_come_later(traffic, tmp_path):
    agent, path = Agent(traffic), tmp_path / "a.jsonl"
    agent.step()["team"] = "red"
    async with screen_of(traffic.save(path), clock=[START], wanted=parse_filter(["team=red"])) as screen:
        agent.step()["team"], agent.step()["team"] = "blue", "red"
        append(path, traffic.encode(traffic.lines[1:]))
        await screen.until(lambda: screen.listed == [1, 3])


async def test_each_turn_says_what_it_did_and_pauses_show(traffic, tmp_path):
    agent = Agent(traffic, "Fix the race")
    agent.step(arguments={"path": "orders.py"})
    agent.step(tool="run", arguments={"command": "pytest -q"}, after=200)
    async with screen_of(traffic.save(tmp_path / "a.jsonl"), size=(160, 48)) as screen:
        await screen.shows("“Fix the race” → read orders.py", "run pytest -q")
        pause = screen.lines.index(screen.line_with("⋮ 3 min 20 s later"))
        assert "orders.py" in screen.lines[pause - 1] and "pytest" in screen.lines[pause + 1]


async def test_every_turn_can_be_reached_among_pauses(traffic, agent, tmp_path):
    for pause in [10, 200, 200, 10] * 8:
        agent.step(after=pause, size=100)
    async with screen_of(traffic.save(tmp_path / "a.jsonl"), size=(80, 24)) as screen:
        for key, number in [("g", 1), *(("j", number) for number in range(2, 13)), ("G", 32), ("k", 31)]:
            await screen.press(key)
            assert f"▸{number:>4}" in screen.text


async def test_a_cheap_miss_that_nobody_could_have_avoided_is_quiet(traffic, agent, tmp_path):
    miss(agent.run(2).step())
    agent.tools.pop()
    agent.step()
    async with screen_of(traffic.save(tmp_path / "a.jsonl"), size=(160, 48)) as screen:
        await screen.shows("· unexplained", "✗ tools: removed")


@SIZES
async def test_an_added_tool_is_laid_out_in_full(size, traffic, agent, tmp_path):
    agent.run(1).tools.append({"name": "deploy", "description": "Ships it. " * 20 + "Last words.", "input_schema": {}})
    async with screen_of(agent.run(1).traffic.save(tmp_path / "a.jsonl"), size=size) as screen:
        await screen.press("2")
        await screen.shows('+ { + "name": "deploy",', "words.", '+ "input_schema": {}')


async def test_a_wide_diff_stands_side_by_side(tmp_path):
    traffic = Traffic()
    agent, rules = Agent(traffic), traffic.words(6000)
    for tone in ("brief", "thorough"):
        agent.system = [text(f"You are an agent.\nBe {tone}.\n{rules}")]
        agent.step()
    async with screen_of(traffic.save(tmp_path / "a.jsonl"), size=(160, 48)) as screen:
        await screen.press("2")
        await screen.shows("- Be brief. │ + Be thorough.")
        assert screen.line_with("Be thorough").index("thorough") == screen.line_with("▲ UTF-8: 62 → 74").index("▲")


async def test_the_server_tab_is_there_only_for_a_server(day):
    async with screen_of(WEEK.with_name("local-chat.jsonl")) as screen:
        await screen.press("8")
        await screen.shows("8 Server", "keeps every chat")
    async with screen_of(day) as screen:
        await screen.press("8")
        await screen.shows("Server is for self-hosted servers")


async def test_a_page_about_all_turns_catches_up_with_new_calls(traffic, agent, tmp_path):
    path = agent.run(2).traffic.save(tmp_path / "a.jsonl")
    async with screen_of(path, clock=[START]) as screen:
        await screen.press("4")
        await screen.shows("No breaks")
        agent.tools.pop()
        append(path, traffic.encode([agent.step()]))
        await screen.shows("when and where", "tools: removed 1")


async def test_the_servers_metrics_are_shown_as_they_change(tmp_path):
    def write(hits):
        (tmp_path / "new").write_text(f"vllm:prefix_cache_queries_total 100\nvllm:prefix_cache_hits_total {hits}\n")
        (tmp_path / "new").replace(tmp_path / "metrics")

    write(25)
    watcher = MetricsWatcher(str(tmp_path / "metrics"), every=0.01)
    async with screen_of(WEEK.with_name("local-chat.jsonl"), metrics=watcher) as screen:
        await screen.press("8")
        for hits in (25, 40):
            write(hits)
            await screen.until(lambda hits=hits: screen.app.tick() or f"{hits}.0% by the server" in screen.text)
    watcher.stop()
