"""Large inputs to time cachetui on."""

import re
from pathlib import Path

from traffic import Agent, Traffic, as_stream, text

_IDS = re.compile(rb'("(?:msg|req)_|"(?:[a-zA-Z]*[uU]uid|sessionId|agentId)": ?")(\w)')


def request_log(path: Path, megabytes: int, shape: str, seed: int) -> Path:
    """`agents`: four long tool loops. `chat`: 200 short conversations at once. One turn in 40 breaks the cache."""
    width, length, tools, size = (4, 150, 40, 3000) if shape == "agents" else (200, 8, 0, 500)
    traffic = Traffic(seed)
    model = Agent(traffic, system=[text(traffic.words(20_000 if tools else 6000))], tools=[])
    model.tools = [model.tool(f"tool_{number}") for number in range(tools)]
    agents = {}
    with path.open("wb") as log:
        while log.tell() < megabytes * 10**6:
            slot = traffic.dice.randrange(width)
            if slot not in agents or len(agents[slot].messages) > 2 * length:
                agents[slot] = Agent(traffic, system=model.system, tools=model.tools)
            if traffic.dice.random() < 1 / 40:
                agents[slot].system = [text(f"Time: {traffic.now:.0f}\n{model.system[0]['text']}")]
            line = agents[slot].step(size=traffic.dice.randrange(size // 10, size * 2), after=12 / width)
            log.write(traffic.encode([line | {"response": as_stream(line["response"])}]))
            traffic.lines.clear()
    return path


def many_turns(path: Path, turns: int) -> Path:
    """The least that a turn can be, so that the count of turns is what is measured."""
    traffic = Traffic(3)
    traffic.cache.minimum = 0
    with path.open("wb") as log:
        for number in range(turns):
            if number % 5 == 0:
                agent = Agent(
                    traffic, traffic.id("task"), "claude-opus-5", [text("You answer briefly. " * 100)], tools=[]
                )
            if number % 40 == 38:
                agent.system = [text(f"Time: {traffic.now:.0f}\n{agent.system[0]['text']}")]
            log.write(traffic.encode([agent.step(say="Reading.", size=60, after=1)]))
            traffic.lines.clear()
    return path


def program_output(lines: int) -> bytes:
    return b"".join(b"INFO worker %d handled a job in %d ms\n" % (line % 8, line % 97) for line in range(lines))


def copied_transcripts(source: Path, home: Path, megabytes: int) -> Path:
    """Copies of real Claude Code transcripts, each with new ids, laid out as Claude Code lays them out."""
    originals = {path.relative_to(source): path.read_bytes() for path in sorted(source.rglob("*.jsonl"))}
    for copy in range(round(megabytes * 10**6 / sum(map(len, originals.values())))):
        for name, data in originals.items():
            target = home / ".claude" / "projects" / f"{copy}-{'-'.join(name.parts[:-1])}" / name.name
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(_IDS.sub(rb"\g<1>%04x\g<2>" % copy, data))
    return home / ".claude" / "projects"
