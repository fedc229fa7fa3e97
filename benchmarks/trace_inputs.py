"""The same calls as a plain log and as OTLP, to time one against the other."""

from pathlib import Path

import spans
from measure import CACHETUI, against
from traffic import Agent, Traffic, text

_BATCH = 512  # spans, as OpenTelemetry's batch processor sends at most
_FLUSH = 5  # seconds after which it sends what it has
# Conversations at once, the turns of each, tools, and the bytes of a result.
_SHAPES = {"agents": (4, 150, 40, 3000), "chat": (200, 8, 1, 500)}
_RUNS = [
    ("agents", 30, True),
    ("chat", 30, False),
    ("agents", 600, True),
    ("chat", 8000, True),
    ("chat", 40_000, False),
]


def calls(count: int, shape: str):
    """One turn in 40 breaks the cache. Each conversation has a trace of its own."""
    width, length, tools, size = _SHAPES[shape]
    traffic, agents = Traffic(7), {}
    model = Agent(traffic, system=[text(traffic.words(20_000 if shape == "agents" else 6000))], tools=[])
    model.tools = [model.tool(f"tool_{number}") for number in range(tools)]
    for number in range(count):
        slot = traffic.dice.randrange(width)
        if slot not in agents or len(agents[slot][0].messages) > 2 * length:
            agents[slot] = Agent(traffic, system=model.system, tools=model.tools), traffic.id("trace")
        agent, trace = agents[slot]
        if traffic.dice.random() < 1 / 40:
            agent.system = [text(f"Time: {traffic.now:.0f}\n{model.system[0]['text']}")]
        yield agent.step(size=traffic.dice.randrange(size // 10, size * 2), after=12 / width), trace
        traffic.lines.clear()
        traffic.now += 0 if number else 5  # or all would race to write the first entry


def plain_and_otlp(folder: Path, count: int, shape: str, *, content: bool) -> tuple[Path, Path]:
    """Each call has two spans, the SDK's and the instrumentation's. With no content, the plain log has usage alone."""
    plain, traced = folder / "plain.jsonl", folder / "otlp.jsonl"
    encode, waiting = Traffic().encode, []
    with plain.open("wb") as log, traced.open("wb") as batches:
        for line, trace in calls(count, shape):
            log.write(encode([line if content else _usage_alone(line)]))
            waiting += spans.semconv(line | {"trace": trace}, content)
            if len(waiting) >= _BATCH or waiting[-1]["end"] - waiting[0]["end"] > _FLUSH * 1000:
                batches.write(spans.otlp(waiting, _BATCH))
                waiting.clear()
        batches.write(spans.otlp(waiting, _BATCH))
    return plain, traced


def traces(options, work):
    for shape, count, content in _RUNS:
        plain, traced = plain_and_otlp(work, count, shape, content=content)
        name = f"OTLP, {count:,} calls, `{shape}`, {'with' if content else 'no'} content"
        against(name, ["report", traced], [*CACHETUI, "report", plain], "the same calls in a plain log")


def _usage_alone(line):
    response = {key: value for key, value in line["response"].items() if key != "content"}
    return {key: value for key, value in line.items() if key != "request"} | {"response": response}
