"""Whole logs, against the parse loop and other tools."""

import os
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median

import inputs
from measure import CACHETUI, PARSE, against, forget, head, row
from processes import peak_megabytes, timed
from screen import first_bars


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
