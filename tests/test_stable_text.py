"""Text that requests of one kind share, behind something that varies, and its healthy look-alikes."""

import pytest
from billing import AutomaticCache
from checks import causes, excuses, only_break
from traffic import Agent, Chat, Traffic, mark, text, unmarked


def rows(report):
    return [(row["cause"], row["pattern"], row["turns"]) for row in report["causes"]]


def sessions(traffic, systems, turns=2, **send):
    for system in systems:
        Agent(traffic, system=system, tools=[]).run(turns, size=200, **send)


def test_a_clock_that_is_set_once_a_session(traffic, report):
    rules = traffic.words(12_000)
    sessions(traffic, ([text(f"Now: 2026-12-01 09:0{minute}\n{rules}")] for minute in range(4)))
    result = report(traffic)
    assert causes(result) == dict.fromkeys((3, 5, 7), "system_changed")
    assert result["turns"][2]["divergence"] == {"path": "system[0].text", "byte": 20}

    steady = Traffic()
    sessions(steady, [[text(f"Now: 2026-12-01\n{rules}")]] * 4)
    saved = result["totals"]["cost_usd"] - report(steady)["totals"]["cost_usd"]
    assert result["totals"]["lost_usd"] == pytest.approx(saved, rel=0.05)


def test_tools_in_another_order_each_session_are_one_row(traffic, agent, report):
    tools = [agent.tool(name) for name in "abcdef"]
    for _ in range(6):
        Agent(traffic, system=agent.system, tools=traffic.dice.sample(tools, 6)).run(2)
    assert rows(report(traffic)) == [("tools_changed", "reordered", 5)]


@pytest.mark.parametrize("retrieved", [3000, 30_000])
@pytest.mark.parametrize("in_the_message", [False, True])
def test_retrieved_text_in_front_of_the_instructions(report, retrieved, in_the_message):
    traffic = Traffic(cache=AutomaticCache())
    rules = traffic.words(9000)
    for _ in range(6):
        prompt = f"{traffic.words(retrieved)}\n{rules}\n{traffic.words(60)}"
        Chat(traffic, system="Be exact." if in_the_message else prompt).step(prompt if in_the_message else "Well?")
    result = report(traffic)
    assert list(causes(result)) == [2, 3, 4, 5, 6]
    assert result["turns"][3]["lost_tokens"] == pytest.approx(len(rules.encode()) / 3.8 * 1.3, rel=0.15)
    assert "share first" in result["causes"][0]["fix"]


def test_questions_in_front_of_several_documents(traffic, report):
    system, documents = [mark(text(traffic.words(6000)))], [traffic.words(12_000) for _ in range(3)]
    for number in range(12):
        traffic.ask(system, text(f"{traffic.words(60)}\n{documents[number % 3]}"))
    assert causes(report(traffic)) == dict.fromkeys(range(4, 13), "messages_changed")


def test_a_fault_that_begins_late_in_the_day(traffic, report):
    system, rules = [mark(text(traffic.words(6000)))], traffic.words(6000)
    for number in range(80):
        own = text(traffic.words(6000))
        traffic.ask(system, *([mark(text(rules)), own] if number < 60 else [own, text(rules)]))
    assert list(causes(report(traffic))) == list(range(61, 81))


def test_two_things_that_vary_are_both_named(traffic, cli, tmp_path):
    first, second = traffic.words(6000), traffic.words(6000)
    users = ("Ann", "Bob", "Cyd")
    sessions(traffic, ([text(f"Now: 09:0{n}\n{first}\nUser: {user}\n{second}")] for n, user in enumerate(users)))
    log = traffic.save(tmp_path / "a.jsonl")
    words = cli("report", log).words
    assert ("Now: 09:0" in words, "User: Bob" in words or "User: Cyd" in words) == (True, True)
    assert cli("check", log, "--allow", "clock").status == 1
    assert cli("check", log, "--allow", "clock", "--allow", "edited").status == 0


def test_a_shared_prefix_with_no_marker_at_its_end(traffic, report):
    rules = text(traffic.words(9000))
    sessions(traffic, ([rules, text(f"User: {name}")] for name in ("Ann", "Bob", "Cyd")))
    assert causes(report(traffic)) == {3: "marker_misplaced", 5: "marker_misplaced"}


def test_a_cache_key_of_its_own_for_each_request(report):
    traffic = Traffic(cache=AutomaticCache())
    rules = traffic.words(12_000)
    for _ in range(3):
        chat = Chat(traffic, system=rules)
        chat.options["prompt_cache_key"] = traffic.id("key")
        chat.step()
    assert causes(report(traffic)) == {2: "settings_changed", 3: "settings_changed"}


def test_a_document_that_moves_on_to_each_new_question(report):
    traffic = Traffic(cache=AutomaticCache())
    document, history = traffic.words(20_000), []
    for _ in range(4):
        question = traffic.words(120)
        messages = [*history, {"role": "user", "content": f"{document}\n{question}"}]
        traffic.send({"model": "gpt-4o", "messages": messages})
        history += [{"role": "user", "content": question}, {"role": "assistant", "content": traffic.words(200)}]
    assert rows(report(traffic)) == [("messages_changed", "moved", 3)]


def test_a_long_note_that_is_the_same_behind_every_marker(traffic, agent, report):
    note = text(traffic.words(6000))
    for _ in range(4):
        request = agent.request()
        request["messages"][-1]["content"].append(note)
        agent.step(request)
    assert rows(report(traffic)) == [("messages_changed", "moved", 3)]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("form", ["blocks", "one string", "in the system prompt"])
def test_chunks_from_a_pool_are_excused(report, seed, form):
    traffic = Traffic(seed) if form == "blocks" else Traffic(seed, AutomaticCache())
    rules, pool = traffic.words(6000), [traffic.words(4000) for _ in range(15)]
    for _ in range(40):
        chunks, question = traffic.dice.sample(pool, 3), f"{traffic.words(60)}\nAnswer from the text above."
        if form == "blocks":
            traffic.ask([mark(text(rules))], *map(text, chunks), text(question))
        elif form == "one string":
            Chat(traffic, system=rules).step("\n".join([*chunks, question]))
        else:
            Chat(traffic, system="\n".join([rules, *chunks])).step(question)
    result = report(traffic)
    assert (causes(result), "no_order" in excuses(result)) == ({}, True)


def test_an_agent_and_its_subagent_share_some_tools(traffic, agent, report):
    agent.tools += [agent.tool(name) for name in "abcdefgh"]
    agent.run(2)
    for _ in range(3):
        Agent(traffic, system=[text("You only read.\n" * 300)], tools=agent.tools[1:8]).run(2)
        agent.step()
    assert causes(report(traffic)) == {}


def test_yesterdays_copy_would_have_lapsed_anyway(traffic, report):
    rules = traffic.words(9000)
    for day in (1, 2):
        sessions(traffic, [[text(f"Today is 2026-12-0{day}.\n{rules}")]])
        traffic.now += 86_400
    result = report(traffic)
    assert (causes(result), list(result["turns"][2]["excused"])) == ({}, ["lapsed"])


def test_a_models_first_use_of_a_preamble(traffic, agent, report):
    agent.run(2)
    Agent(traffic, model="claude-opus-5", system=agent.system, tools=agent.tools).step()
    result = report(traffic)
    assert (causes(result), excuses(result)) == ({}, {"first_use"})


def test_two_models_do_not_hide_each_others_clock(traffic, report):
    rules = traffic.words(9000)
    for minute, model in enumerate(["claude-opus-5", "claude-sonnet-4-6"] * 3):
        traffic.ask([mark(text(f"It is 09:0{minute}.\n{rules}"))], text(traffic.words(60)), model=model)
    assert list(causes(report(traffic))) == [3, 4, 5, 6]


def test_a_file_read_twice(traffic, agent, report):
    contents = traffic.words(9000)
    agent.run(3, result=contents)
    result = report(traffic)
    assert (causes(result), [list(turn["excused"]) for turn in result["turns"]]) == ({}, [[], [], ["repeated"]])


@pytest.mark.parametrize(("marks", "expected"), [("user id", {3: "system_changed"}), ("header", {}), ("stamp", {})])
def test_only_its_own_marks_make_a_client_claude_code(traffic, report, marks, expected):
    rules = traffic.words(9000)
    for number in range(2):
        session = f"{number}1111111-1111-4111-8111-111111111111"
        stamp = [text("x-anthropic-billing-header: cc_version=2.1;")] if marks == "stamp" else []
        agent = Agent(traffic, system=[*stamp, text(f"Folder: /work/{'ab'[number]}\n{rules}")], tools=[])
        agent.options["metadata"] = {"user_id": f"session_{session}"}
        for _ in range(2):
            agent.step()["headers"] = {"X-Claude-Code-Session-Id": session} if marks == "header" else {}
    result = report(traffic)
    assert (causes(result), "other_session" in excuses(result)) == (expected, not expected)


def test_sessions_with_no_markers_lose_their_preamble_too(traffic, agent, report):
    for _ in range(2):
        other = Agent(traffic, system=agent.system, tools=agent.tools)
        other.step(unmarked(other.request()))
    assert only_break(report(traffic))["cause"] == "no_marker"
