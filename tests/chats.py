"""Builds a service's short chats, with a deploy among them, and writes them as spans with usage alone."""

import random

import spans
from spans import traced
from traffic import START, Agent, Traffic, mark, stamp, text

DEPLOY = 20


def day(clock=None, seed=1, sessions=True, count=40, tenants=1):
    """Short chats, a minute apart. From the deploy on, a clock moves with each "turn" or each "session"."""
    traffic, dice = Traffic(seed), random.Random(seed)
    rules = [traffic.words(6000) for _ in range(tenants)]
    for number in range(count):
        traffic.now = opened = START + 60 * number
        agent, own_rules = Agent(traffic, f"{number} {traffic.words(200)}", tools=[]), dice.choice(rules)
        tags = {"user.id": f"user_{number % 7}"} | ({"session.id": f"talk_{number}"} if sessions else {})
        for _ in range(dice.randint(1, 3)):
            now = f"{stamp(traffic.now if clock == 'turn' else opened)}\n" if clock and number >= DEPLOY else ""
            agent.system = [mark(text(now + own_rules))]
            line = agent.step(size=dice.randint(200, 400), after=10)
            line |= {"trace": len(traffic.lines), "attributes": tags, "version": "v2" if number >= DEPLOY else "v1"}
    return traffic


def as_spans(lines):
    releases = ([line for line in lines if line.get("version") == version] for version in (None, "v1", "v2"))
    return b"".join(traced(each, spans.usage_only, version=each[0].get("version")) for each in releases if each)
