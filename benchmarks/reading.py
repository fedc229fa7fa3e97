"""Whole logs, against the parse loop and other tools."""

import os
import shutil
import subprocess
import time
from functools import partial
from pathlib import Path
from statistics import median

import agent_inputs
import inputs
from measure import CACHETUI, PARSE, ROUNDS, against, forget, head, keep, row
from processes import peak_megabytes, timed
from screen import first_bars

_MEGABYTES = 600
# How each history is written, and what ccusage calls its agent.
_AGENTS = {
    "Claude Code": (partial(agent_inputs.claude_code, with_requests=False), "claude"),
    "Claude Code, with requests": (partial(agent_inputs.claude_code, with_requests=True), "claude"),
    "Codex": (agent_inputs.codex, "codex"),
    "pi": (partial(agent_inputs.pi, with_prompts=False), "pi"),
    "pi, with requests": (partial(agent_inputs.pi, with_prompts=True), "pi"),
    "OpenCode": (agent_inputs.opencode, "opencode"),
}


def logs(options, work):
    for shape in ("agents", "chat"):
        log = options.log(shape)
        size = f"{log.stat().st_size / 1e9:.3g} GB"
        against(f"`report`, first read of {size}, `{shape}`", ["report", log], [*PARSE, log], "the parse loop")
        timed([*CACHETUI, "report", log])
        against("The same again", ["report", log], [*PARSE, log], "the parse loop", keep)
        tenth = head(log, work / "tenth.jsonl", log.stat().st_size // 10**7)
        small, large = (
            median(timed([*CACHETUI, "report", path], forget) for _ in range(ROUNDS)) for path in (tenth, log)
        )
        memory = [peak_megabytes([*CACHETUI, "report", path], forget) for path in (tenth, log)]
        row("Its memory, workers included", f"{memory[1]:.0f} MB")
        row("Against a tenth of it", f"{large / small:.1f}× the time, {memory[1] / memory[0]:.1f}× the memory")


def transcripts(options, work):
    home = Path(os.environ["HOME"])
    histories = {
        f"Claude Code, copies of {source.name}": (partial(inputs.copied_transcripts, source), "claude")
        for source in options.transcripts
    }
    for name, (write, agent) in (_AGENTS | histories).items() if options.ccusage else ():
        path, peer = write(home, _MEGABYTES), [options.ccusage, agent, "session", "--offline"]
        time.sleep(2)  # the index leaves out files that have only just changed
        against(f"`report`, first read of {_MEGABYTES} MB, {name}", ["report", path], peer, "ccusage")
        timed([*CACHETUI, "report", path])
        against("The same again", ["report", path], peer, "ccusage", keep)
        if agent == "claude":
            against("Again, after one file has grown", ["report", path], peer, "ccusage", partial(_grow, path))
        if name == "Claude Code":
            against("`profile`", ["profile", path], [*CACHETUI, "report", path], "`report`")
            first_bars("those transcripts", path)
        shutil.rmtree(home)


def _grow(folder):
    with max(folder.rglob("*.jsonl"), key=lambda path: path.stat().st_size).open("ab") as session:
        session.write(b'{"type":"summary","summary":"Still at work"}\n')


def promptcachelint(options, work):
    if not options.promptcachelint:
        return
    log, trace = head(options.log("agents"), work / "part.jsonl", 50), work / "trace.jsonl"
    convert = "import json, sys, promptcachelint as p\nr = p.Recorder(p.JsonlSink(sys.argv[2]))\n"
    convert += "for line in open(sys.argv[1], 'rb'): r.record('anthropic', json.loads(line)['request'])"
    subprocess.run([options.promptcachelint.with_name("python"), "-c", convert, log, trace], check=True)
    peer = [options.promptcachelint, "report", trace]
    against("`report`, 50 MB, `agents`", ["report", log], peer, "promptcachelint")


def memory(options, work):
    log = inputs.many_turns(work / "million.jsonl", 10**6)
    started = time.perf_counter()
    peak = peak_megabytes([*CACHETUI, "report", "--json", log], forget)
    row("A million small turns, `report --json`", f"{peak / 1000:.2f} GB", f"in {time.perf_counter() - started:.0f} s")
    log.unlink()
