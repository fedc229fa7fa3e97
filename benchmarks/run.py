"""Prints cachetui's speed as ratios measured in one run: `make benchmark`. docs/performance.md has the method."""

import argparse
import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

import formats
import inputs
from billing import AutomaticCache
from processes import Terminal, peak_megabytes, timed
from traffic import Agent, Chat, Traffic, text
from upstream import Upstream

from cachetui.ingest.files import zstd

CACHETUI = [sys.executable, "-m", "cachetui"]
PARSE = [sys.executable, "-c", "import orjson, sys\nfor line in open(sys.argv[1], 'rb', 2**22): orjson.loads(line)"]
BARE_APP = "from textual.app import App\nfrom textual.widgets import Label\n"
BARE_APP += "class Bare(App):\n  def compose(self): yield Label('ready')\nBare().run()"
SAMPLES = Path(__file__).parents[1] / "sample_logs"
ROUNDS = 5
TURNS = 100_000


def forget():
    shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)


def row(work, figure, detail=""):
    print(f"| {work} | {figure} | {detail} |", flush=True)


def against(work, ours, theirs, name, before=forget, rounds=ROUNDS):
    """The two take turns, so that both meet the same machine."""
    times = [(timed([*CACHETUI, *ours], before), timed(theirs, before)) for _ in range(rounds)]
    mine, other = (median(column) for column in zip(*times, strict=True))
    row(work, f"{mine / other:.2f}× {name}", f"{mine:.2f} s against {other:.2f} s")


def percentile(work, seconds):
    row(
        work,
        f"{quantiles(seconds, n=20)[-1] * 1000:.0f} ms, 95th percentile",
        f"median {median(seconds) * 1000:.0f} ms of {len(seconds)}",
    )


def head(source, target, megabytes):
    with source.open("rb") as whole:
        target.write_bytes(whole.read(megabytes * 10**6) + whole.readline())
    return target


def logs(options, work):
    for shape in ("agents", "chat"):
        log = options.log(shape)
        size = f"{log.stat().st_size / 1e9:.3g} GB"
        against(f"`report`, first read of {size}, `{shape}`", ["report", log], [*PARSE, log], "the parse loop")
        timed([*CACHETUI, "report", log])
        against("The same again", ["report", log], [*PARSE, log], "the parse loop", lambda: None, 3)
        tenth = head(log, work / "tenth.jsonl", log.stat().st_size // 10**7)
        small, large = (median(timed([*CACHETUI, "report", path], forget) for _ in range(3)) for path in (tenth, log))
        memory = [peak_megabytes([*CACHETUI, "report", path], forget) for path in (tenth, log)]
        row("Its memory, workers included", f"{memory[1]:.0f} MB")
        row("Against a tenth of it", f"{large / small:.1f}× the time, {memory[1] / memory[0]:.1f}× the memory")


def transcripts(options, work):
    peer = [options.ccusage, "claude", "session", "--offline"]
    for source in options.transcripts if options.ccusage else ():
        projects = inputs.copied_transcripts(source, Path(os.environ["CLAUDE_CONFIG_DIR"]), 600)
        time.sleep(2)  # the index leaves out files that have only just changed
        against(f"`report`, first read of 600 MB of transcripts, {source.name}", ["report", projects], peer, "ccusage")
        timed([*CACHETUI, "report", projects])
        against("The same again", ["report", projects], peer, "ccusage", lambda: None)
        first_bars("those transcripts", projects)
        shutil.rmtree(projects)


def promptcachelint(options, work):
    if not options.promptcachelint:
        return
    log, trace = head(options.log("agents"), work / "part.jsonl", 50), work / "trace.jsonl"
    convert = "import json, sys, promptcachelint as p\nr = p.Recorder(p.JsonlSink(sys.argv[2]))\n"
    convert += "for line in open(sys.argv[1], 'rb'): r.record('anthropic', json.loads(line)['request'])"
    subprocess.run([options.promptcachelint.with_name("python"), "-c", convert, log, trace], check=True)
    peer = [options.promptcachelint, "report", trace]
    against("`report`, 50 MB, `agents`", ["report", log], peer, "promptcachelint", rounds=3)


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
                terminal.press("1", r"j/k step  \]|following")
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
        terminal.press("1F")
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
        row("Advice on the screen", f"{terminal.press('5', 'assumes'):.1f} s")


def idle(options, work):
    for number in range(5000):
        Agent(Traffic(number), tools=[], system=[text("Hi")]).run(1).traffic.save(
            work / "idle" / str(number % 100) / f"{number}.jsonl"
        )
    with Terminal([*CACHETUI, "tail", work / "idle"]) as terminal:
        terminal.wait_for("following")
        terminal.drain(3)
        before = terminal.cpu_seconds()
        terminal.drain(30)
        row("Idle tailing of 5,000 files", f"{(terminal.cpu_seconds() - before) / 30:.1%} of a core")


def wide(options, work):
    start = [sys.executable, "-c", "import orjson"]
    against("`report`, a small log, first run", ["report", SAMPLES / "checkout-agent.jsonl"], start, "Python's start")
    against("The same again", ["report", SAMPLES / "checkout-agent.jsonl"], start, "Python's start", lambda: None)
    log = head(options.log("agents"), work / "wide.jsonl", 200)
    plain = [*CACHETUI, "report", log]

    def beside(name, arguments):
        times = [(timed([*CACHETUI, *arguments], forget), timed(plain, forget)) for _ in range(3)]
        mine, base = (median(column) for column in zip(*times, strict=True))
        row(name, f"{mine / base:.1f}× `report` on 200 MB", f"{mine:.2f} s against {base:.2f} s")

    for arguments in (["report", "--json"], ["report", "--share"], ["check"], ["compare", log]):
        beside(f"`{' '.join(word for word in arguments if word != log)}`", [*arguments, log])
    for suffix, pack in ((".gz", lambda data: gzip.compress(data, 1)), (".zst", zstd.compress)):
        (work / "packed").write_bytes(pack(log.read_bytes()))
        beside(f"`{suffix}`", ["report", work / "packed"])

    traffic = Traffic(5)
    for _ in range(3):
        Agent(traffic).run(150, size=2500)
    chat = Traffic(6, AutomaticCache())
    for _ in range(4):
        chat.cache.prompts.clear()
        Chat(chat).run(60)
    base = work / "base.jsonl"
    for write in (*formats.REQUEST_LOGS[1:], formats.transcript):
        (work / "format").write_bytes(write(traffic.lines))
        against(
            f"Format: {write.__name__.replace('_', ' ')}",
            ["report", work / "format"],
            [*CACHETUI, "report", traffic.save(base)],
            "the same calls in the exchange log",
            rounds=3,
        )
    name = f"OpenAI Chat, {chat.save(base).stat().st_size // 10**6} MB"
    against(name, ["report", base], [*PARSE, base], "the parse loop", rounds=3)

    words = traffic.words(20 * 10**6)
    for name, middle in (("a", "09:00"), ("b", "09:01")):
        content = f"{words[: 10**7]}\n{middle}\n{words[10**7 :]}"
        (work / name).write_text(
            json.dumps({"model": "claude-opus-5", "messages": [{"role": "user", "content": content}]})
        )
    against(
        "`diff` inside a 20 MB block",
        ["diff", work / "a", work / "b"],
        [*PARSE, work / "a"],
        "parsing one side",
        rounds=3,
    )


def recorder(options, work):
    import anthropic

    from cachetui import Recorder

    call = Agent(Traffic(7)).run(100).request() | {"stream": True}
    with Upstream() as upstream:
        canned = upstream.answer("", call)
        upstream.answer = lambda path, request: canned
        record = [*CACHETUI, "record", "-o", work / "proxied", "--upstream", upstream.url]
        with subprocess.Popen(record, stderr=subprocess.PIPE, text=True) as proxy:
            url = proxy.stderr.readline().partition("ANTHROPIC_BASE_URL=")[2].split()[0]
            clients = {
                "direct": anthropic.Anthropic(base_url=upstream.url),
                "`Recorder`": anthropic.Anthropic(base_url=upstream.url, middleware=[Recorder(work / "direct")]),
                "`record`": anthropic.Anthropic(base_url=url),
            }
            times = {name: [] for name in clients}
            for _ in range(100):
                for name, client in clients.items():
                    time.sleep(0.01)
                    started = time.perf_counter()
                    list(
                        client.post(
                            "/v1/messages", body=call, cast_to=object, stream=True, stream_cls=anthropic.Stream[object]
                        )
                    )
                    times[name].append(time.perf_counter() - started)
            proxy.terminate()
    direct = median(times.pop("direct"))
    for name, seconds in times.items():
        row(
            f"{name}, a streamed call of {len(json.dumps(call)) // 1000} KB",
            f"{(median(seconds) - direct) * 1000:+.1f} ms",
            f"on {direct * 1000:.1f} ms",
        )


SECTIONS = [logs, transcripts, promptcachelint, screen, idle, wide, recorder]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"some of: {', '.join(section.__name__ for section in SECTIONS)}")
    parser.add_argument("--agents", type=Path, help="a log of long tool loops (default: 1 GB is generated)")
    parser.add_argument("--chat", type=Path, help="a log of short conversations (default: likewise)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--transcripts", type=Path, action="append", default=[], help="a Claude Code folder to copy")
    parser.add_argument("--ccusage", type=Path, help="its executable")
    parser.add_argument("--promptcachelint", type=Path, help="its executable, in a virtual environment")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for name in ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
            os.environ[name] = str(work / name.lower())
        os.environ |= {"ANTHROPIC_API_KEY": "dummy", "TERM": "xterm-256color"}
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed copy is compiled
        timed([*CACHETUI, "report", SAMPLES])

        def log(shape):
            if getattr(options, shape) is None:
                setattr(options, shape, inputs.request_log(work / f"{shape}.jsonl", 1000, shape, options.seed))
                time.sleep(2)
            return getattr(options, shape)

        options.log = log
        row("Work", "Result", "Detail")
        row("---", "---", "---")
        for section in SECTIONS:
            if section.__name__ in options.sections or not options.sections:
                section(options, work)


if __name__ == "__main__":
    main()
