"""The screen, through a pseudo-terminal."""

import sys
from statistics import median

import inputs
from measure import CACHETUI, ROUNDS, SAMPLES, forget, head, percentile, row
from processes import Terminal, peak_megabytes
from traffic import Agent, Traffic

BARE_APP = "from textual.app import App\nfrom textual.widgets import Label\n"
BARE_APP += "class Bare(App):\n  def compose(self): yield Label('ready')\nBare().run()"
TURNS = 100_000


def first_bars(name, path):
    def start(command, sign):
        forget()
        with Terminal(command) as terminal:
            return terminal.wait_for(sign, terminal.started)

    times = [
        (start([*CACHETUI, "open", path], r"▓▓* +[\d.]+k? "), start([sys.executable, "-c", BARE_APP], "ready"))
        for _ in range(ROUNDS)
    ]
    mine, bare = (median(column) for column in zip(*times, strict=True))
    row(f"First bars on screen, {name}", f"{mine / bare:.1f}× a bare Textual app", f"{mine:.2f} s against {bare:.2f} s")


def screen(options, work):
    first_bars("a small log", SAMPLES / "checkout-agent.jsonl")
    first_bars("`agents`", options.log("agents"))
    log = inputs.many_turns(work / "many.jsonl", TURNS)
    memory = [peak_megabytes([*CACHETUI, "report", path], forget) for path in (head(log, work / "few.jsonl", 1), log)]
    row(f"Memory at {TURNS:,} short turns", f"{(memory[1] - memory[0]) * 1000 / TURNS:.1f} KB a turn")
    forget()
    with Terminal([*CACHETUI, "tail", log]) as terminal:
        terminal.wait_for("loading [1-9]")
        loading = []
        while "following" not in terminal.painted:
            loading += [terminal.press("2", "difference|following")]
            if "following" not in terminal.painted:
                terminal.press("1", r"^ ?\]/\[|f filter|following")
        percentile(f"Key to paint while {TURNS:,} turns load", loading)
        terminal.drain(2)
        terminal.press("1G")
        percentile(
            "Key to paint once loaded, Why included",
            [terminal.press_when_quiet("k", f"Turn {TURNS - n} ") for n in range(1, 101)],
        )
        terminal.press("2")
        percentile(
            "The same, from break to break in Diff",
            [terminal.press_when_quiet("[", "against turn") for _ in range(100)],
        )
        terminal.press("1<")
        moves = [terminal.press_when_quiet(key, "▲[A-Z]") for key in "<>" * 20]
        percentile("The same, along the timeline", moves)
        terminal.press("F")
        agent, appended = Agent(Traffic(4)), []
        agent.traffic.now += 2 * TURNS
        for number in range(1, 21):
            terminal.drain(0.33)
            with log.open("ab") as file:
                file.write(agent.traffic.encode([agent.step()]))
            appended.append(terminal.wait_for(f"Turn {TURNS + number} "))
        percentile("Appended line to screen", appended)
        terminal.press("/no such text")
        row("Search through every turn, for text that is in none", f"{terminal.press(chr(13), 'No turn'):.1f} s")
        for name, key, sign in (
            ("Advice", "5", "assumes"),
            ("Profile", "7", "to carry"),
            ("Sorting by cost", "o", r"task_\w+…? +[A-Z][a-z]{2} \d\d"),
        ):
            row(f"{name} on the screen", f"{terminal.press_when_quiet(key, sign):.2f} s")
