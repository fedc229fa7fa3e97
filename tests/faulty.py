"""Agents with one fault each."""

from traffic import Agent, Traffic, text


def with_a_clock(turns, place="system", every=1, size=6000, seed=1):
    agent = Agent(Traffic(seed))
    rules, task = agent.traffic.words(size), agent.traffic.words(3000)
    agent.system = [text(rules)]
    for turn in range(turns):
        clock = f"Time: 09:{turn // every:02}\n"
        if "system" in place:
            agent.system = [text("You review code.")] * place.count("later") + [text(clock + rules)]
        if "tools" in place:
            agent.tools[-1]["description"] = clock
        if place == "task":
            agent.messages[0]["content"] = [text(clock + task)]
        newest = agent.messages[-1]["content"]
        if place == "newest":
            newest.append(text(clock))
        request = agent.request()
        if place == "newest":
            newest.pop()
        agent.step(request)
    return agent.traffic


def with_a_window(turns, most, keep):
    """Past `most` exchanges, only the task and the last `keep` stay."""
    agent = Agent(Traffic())
    for _ in range(turns):
        if len(agent.messages) // 2 > most:
            del agent.messages[1 : -2 * keep]
        agent.step()
    return agent.traffic
