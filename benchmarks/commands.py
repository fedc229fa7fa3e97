"""Each command and format, against the plain report."""

import gzip
import json
import sys
from statistics import median

import formats
from billing import AutomaticCache
from measure import CACHETUI, PARSE, SAMPLES, against, forget, head, row
from processes import timed
from traffic import Agent, Chat, Traffic

from cachetui.ingest.compression import zstd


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
