"""What following a log costs, and whether its history adds to that."""

import time

import inputs
from measure import CACHETUI, percentile, row
from processes import Terminal
from traffic import Agent, Traffic, text

_HISTORIES = (2000, 50_000)  # turns
_CALLS = 60
_LATE = 30  # seconds, and so as many turns


def live(options, work):
    for name, lateness in (("in order", 0), ("late", _LATE)):
        (short, _), (long, waits) = (_following(work / "live.jsonl", turns, lateness) for turns in _HISTORIES)
        row(
            f"CPU for one live call, {name}, at {_HISTORIES[1]:,} turns against {_HISTORIES[0]:,}",
            f"{long / short:.2f}×",
            f"{long * 1000:.0f} ms against {short * 1000:.0f} ms",
        )
        percentile("From its write to the screen", waits)


def _following(log, turns, lateness):
    """The CPU seconds for a call, and how long each took to show."""
    inputs.many_turns(log, turns)
    traffic, waits = Traffic(4), []
    traffic.now += turns - lateness
    with Terminal([*CACHETUI, "tail", log]) as terminal:
        terminal.wait_for("following")
        terminal.drain(3)
        before = terminal.cpu_seconds()
        for number in range(_CALLS):
            if number % 5 == 0:
                agent = Agent(traffic, tools=[])
            with log.open("ab") as file:
                file.write(traffic.encode([agent.step(after=0.1, size=200)]))
            waits.append(terminal.wait_for(f"{turns + number + 1:,} turns"))
            terminal.drain(0.15)
        return (terminal.cpu_seconds() - before) / _CALLS, waits


def idle(options, work):
    for number in range(5000):
        Agent(Traffic(number), tools=[], system=[text("Hi")]).run(1).traffic.save(
            work / "idle" / str(number % 100) / f"{number}.jsonl"
        )
    _share_of_a_core("Idle tailing of 5,000 files", work / "idle", lambda: None)

    output = Agent(Traffic()).run(1).traffic.save(work / "busy" / "calls.jsonl").with_name("server.log")
    output.write_bytes(inputs.program_output(200_000))

    def write_more():
        with output.open("ab") as file:
            file.write(inputs.program_output(5))

    _share_of_a_core(
        "A followed folder, in which a file that is no log grows ten times a second", output.parent, write_more
    )


def _share_of_a_core(name, folder, meanwhile):
    with Terminal([*CACHETUI, "tail", folder]) as terminal:
        terminal.wait_for("following")
        terminal.drain(3)
        before, started = terminal.cpu_seconds(), time.monotonic()
        for _ in range(150):
            meanwhile()
            terminal.drain(0.1)
        row(name, f"{(terminal.cpu_seconds() - before) / (time.monotonic() - started):.1%} of a core")
