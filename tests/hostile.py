"""A log that tries to act on the terminal, and that holds a key."""

from traffic import Agent, Traffic, text

HOSTILE = "\x1b]0;owned\x07\x1b[2J\x9b31m[/INST][bold]\u202e"
KEY = "sk-ant-api03-Zx81Kq7LmN3pQ9rS5tU2vW4yA6bC8dE0"


def hostile_traffic():
    traffic = Traffic()
    agent = Agent(traffic, f"{HOSTILE} {KEY}", model=f"claude-sonnet-4-6{HOSTILE}")
    agent.tools[0]["name"] = HOSTILE
    rules = traffic.words(6000)
    for ending in "112":
        agent.system = [text(f"{HOSTILE} {KEY[:20]}{ending}{KEY[21:]} {HOSTILE}\n{rules}")]
        agent.step(result=f"{HOSTILE} API_KEY={KEY}")
    agent.tools.reverse()
    agent.step()
    traffic.lines.append({"request": agent.request(), "status": 500, "response": {"error": {"type": HOSTILE}}})
    return traffic


def assert_inert(shown):
    assert not set("\x1b\x07\x9b\u202e") & set(shown)
    assert KEY[13:20] not in shown
    assert KEY[21:30] not in shown
