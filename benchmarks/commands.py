"""Each command against the plain report, and each format against a plain log of the same calls."""

import gzip
import json
import lzma
import sys
import zipfile

import formats as writers
from billing import AutomaticCache
from measure import CACHETUI, PARSE, SAMPLES, against, head, keep
from traffic import Agent, Chat, Traffic

from cachetui.ingest.compression import zstd

_PLAIN = "a plain log"


def commands(options, work):
    start, sample = [sys.executable, "-c", "import orjson"], SAMPLES / "checkout-agent.jsonl"
    against("`report`, a small log, first run", ["report", sample], start, "Python's start")
    against("The same again", ["report", sample], start, "Python's start", keep)
    for shape, megabytes in (("agents", 200), ("chat", 20), ("chat", 200)):
        log = head(options.log(shape), work / "part.jsonl", megabytes)
        for command in ("report --json", "report --csv", "report --by hour", "report --share", "profile", "check"):
            name = f"`{command}`, {megabytes} MB of `{shape}`"
            against(name, [*command.split(), log], [*CACHETUI, "report", log], "`report`")

    words = Traffic(5).words(20 * 10**6)
    for name, middle in (("a", "09:00"), ("b", "09:01")):
        message = {"role": "user", "content": f"{words[: 10**7]}\n{middle}\n{words[10**7 :]}"}
        (work / name).write_text(json.dumps({"model": "claude-opus-5", "messages": [message]}))
    against("`diff` inside a 20 MB block", ["diff", work / "a", work / "b"], [*PARSE, work / "a"], "parsing one side")


def formats(options, work):
    log, packed = head(options.log("agents"), work / "part.jsonl", 200), work / "packed"
    for suffix, pack in (
        (".gz", lambda data: gzip.compress(data, 1)),
        (".zst", zstd.compress),
        (".xz", lambda data: lzma.compress(data, preset=0)),
    ):
        packed.write_bytes(pack(log.read_bytes()))
        against(f"`{suffix}`, 200 MB", ["report", packed], [*CACHETUI, "report", log], _PLAIN)
    with zipfile.ZipFile(work / "packed.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(log, log.name)
    against("`.zip`, 200 MB", ["report", work / "packed.zip"], [*CACHETUI, "report", log], _PLAIN)

    traffic = Traffic(5)
    for _ in range(3):
        Agent(traffic).run(150, size=2500)
    plain = [*CACHETUI, "report", traffic.save(work / "plain.jsonl")]
    for write in (*writers.REQUEST_LOGS[1:], writers.transcript):
        (work / "format").write_bytes(write(traffic.lines))
        against(
            f"{write.__name__.replace('_', ' ')}, {len(traffic.lines)} calls",
            ["report", work / "format"],
            plain,
            _PLAIN,
        )

    chat = Traffic(6, AutomaticCache())
    for _ in range(4):
        chat.cache.prompts.clear()
        Chat(chat).run(60)
    log = chat.save(work / "plain.jsonl")
    against(f"OpenAI Chat, {log.stat().st_size // 10**6} MB", ["report", log], [*PARSE, log], "the parse loop")
