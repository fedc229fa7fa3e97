"""Large histories of pi, OpenCode and Codex, laid out under a home folder as each agent lays them out.

All three do the same work, shaped like real sessions: most calls run a tool, most results are short and a few are
whole files, a prompt is compacted past 170k tokens, and one call in 40 misses the cache.
"""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from agent_sessions import (
    FOLDER,
    MODEL,
    OpenCodeSession,
    PiSession,
    milliseconds,
    opencode_database,
    pi_usage,
)
from sessions import RecentCodexSession
from traffic import START, Traffic, text

_PREAMBLE, _COMPACT_AT = 6000, 170_000  # tokens
_COST = {"input": 0.000009, "output": 0.0045, "cacheRead": 0.0213, "cacheWrite": 0.0061, "total": 0.031909}


class Step(NamedTuple):
    pause: float
    prompt: str  # empty within a tool loop
    summary: str  # of a compaction just before
    thought: str
    reply: str
    path: str
    result: str
    read: int
    write: int
    output: int


class Work:
    def __init__(self, seed: int) -> None:
        traffic = Traffic(seed)
        self.dice, self._text = traffic.dice, traffic.words(2**20)

    def words(self, size: float) -> str:
        start = self.dice.randrange(len(self._text) - int(size))
        return self._text[start : start + int(size)]

    def signature(self) -> str:
        return self.dice.randbytes(500).hex()

    def steps(self) -> Iterator[Step]:
        dice, cached, arrived = self.dice, 0, _PREAMBLE
        for number in range(dice.choice([10, 20, 40, 80, 150, 300])):
            prompt = self.words(dice.randrange(40, 600)) if number == 0 or dice.random() < 0.1 else ""
            summary = self.words(4000) if cached > _COMPACT_AT else ""
            if summary:
                cached, arrived = 0, _PREAMBLE + 1000
            pause = dice.expovariate(1 / 120) if prompt else dice.uniform(0.1, 3)
            size = cached + arrived + len(prompt) // 4
            read = 0 if pause > 300 or dice.random() < 1 / 40 else cached
            thought, reply = self.words(dice.choice([0, 400])), self.words(dice.choice([0, 100, 600]))
            result = self.words(min(50_000, dice.lognormvariate(7, 1.6)) + 1)
            output = 60 + len(thought + reply) // 4
            path = f"src/module_{dice.randrange(60)}.py"
            yield Step(pause, prompt, summary, thought, reply, path, result, read, size - read, output)
            cached, arrived = size, output + len(result) // 4


def _sessions(root: Path, megabytes: int) -> Iterator[tuple[str, float]]:
    """Names and starting times, until the folder is that large."""
    for number in count():
        if number % 10 == 0 and sum(path.stat().st_size for path in root.rglob("*")) >= megabytes * 10**6:
            return
        yield f"{number:08x}-0000-7000-8000-000000000000", START + 7200 * number


def pi(home: Path, megabytes: int, *, with_prompts: bool) -> Path:
    """`with_prompts`: as recent versions write it, with the system prompt and the tools."""
    work, root = Work(1), home / ".pi" / "agent" / "sessions"
    rules = work.words(4 * _PREAMBLE)
    for name, now in _sessions(root, megabytes):
        session = PiSession(name, now)
        if with_prompts:
            session.system(add=("read", "bash", "edit", "write"), rules=rules, cwd=FOLDER)
        for step in work.steps():
            _pi_step(session, step, work)
        session.save(root / "--shop--" / f"2026-12-01T14-00-00-000Z_{name}.jsonl")
    return root


def _pi_step(session: PiSession, step: Step, work: Work) -> None:
    session.now += step.pause
    if step.summary:
        session.add("compaction", summary=step.summary, firstKeptEntryId=session.leaf)
    if step.prompt:
        session.message("user", content=[text(step.prompt)])
    name = work.dice.randbytes(12).hex()
    content = [{"type": "thinking", "thinking": step.thought, "thinkingSignature": work.signature()}] * bool(
        step.thought
    )
    content += [text(step.reply)] * bool(step.reply)
    content += [{"type": "toolCall", "id": f"toolu_{name}", "name": "read", "arguments": {"path": step.path}}]
    usage = pi_usage(step.read, step.write, 3, step.output) | {"cacheWrite1h": 0, "cost": _COST}
    served = {"api": "anthropic-messages", "provider": "anthropic", "model": MODEL, "responseId": f"msg_{name}"}
    started, session.now = milliseconds(session.now), session.now + 4
    session.message("assistant", content=content, **served, usage=usage, stopReason="toolUse", timestamp=started)
    session.message("toolResult", toolCallId=f"toolu_{name}", toolName="read", content=[text(step.result)])


def opencode(home: Path, megabytes: int) -> Path:
    work, path = Work(2), home / ".local" / "share" / "opencode" / "opencode.db"
    with opencode_database(path) as database:
        for name, now in _sessions(path.parent, megabytes):
            session = OpenCodeSession(f"ses_{name}", now)
            for step in work.steps():
                _opencode_step(session, step, work)
            session.store(database)
    return path


def _opencode_step(session: OpenCodeSession, step: Step, work: Work) -> None:
    if step.summary:
        session.turn(0, _COMPACT_AT, say="", agent="compaction", summary=True)["parts"] = [text(step.summary)]
    info = {"mode": "build", "path": {"cwd": FOLDER, "root": FOLDER}, "cost": _COST["total"], "finish": "tool-calls"}
    call = session.turn(step.read, step.write, 3, step.pause, step.prompt, step.result, step.output, **info)
    start, tool, finish = call["parts"]
    tool["state"] |= {"input": {"filePath": step.path}, "title": step.path, "metadata": {"preview": step.result[:550]}}
    thought = {"type": "reasoning", "text": step.thought, "metadata": {"anthropic": {"signature": work.signature()}}}
    call["parts"] = [start, *[thought] * bool(step.thought), *[text(step.reply)] * bool(step.reply), tool, finish]


def codex(home: Path, megabytes: int) -> Path:
    work, root = Work(3), home / ".codex" / "sessions"
    rules = work.words(3 * _PREAMBLE)
    for name, now in _sessions(root, megabytes):
        session = RecentCodexSession(name, now, base_instructions={"text": rules})
        session.add("response_item", type="message", role="developer", content=[{"type": "input_text", "text": rules}])
        for step in work.steps():
            _codex_step(session, step, work)
        session.save(root / "2026" / "12" / "01" / f"rollout-2026-12-01T14-00-00-{name}.jsonl")
    return root


def _codex_step(session: RecentCodexSession, step: Step, work: Work) -> None:
    """Codex logs most things twice: as the model sees them, and as the screen shows them."""

    def shown(kind: str, **item: object) -> None:
        session.add("event_msg", type="item_completed", thread_id=session.name, item={"type": kind, **item})

    def said(role: str, kind: str, words: str) -> None:
        session.add("response_item", type="message", role=role, content=[{"type": kind, "text": words}])

    session.now += step.pause
    if step.summary:
        session.add("compacted", message=step.summary)
    if step.prompt:
        session.add("event_msg", type="task_started", model_context_window=258_400)
        session.add("turn_context", model="gpt-5.5", effort="high", cwd=FOLDER, approval_policy="on-request")
        said("user", "input_text", step.prompt)
        shown("UserMessage", content=[text(step.prompt)])
    session.now += 4
    if step.thought:
        session.add("response_item", type="reasoning", summary=[text(step.thought)], encrypted_content=work.signature())
    if step.reply:
        shown("AgentMessage", content=[text(step.reply)])
        said("assistant", "output_text", step.reply)
    name, command = work.dice.randbytes(12).hex(), f"cat {step.path}"
    session.add("response_item", type="function_call", name="shell", arguments=f'{{"cmd":"{command}"}}', call_id=name)
    prompt = step.read + step.write
    last = {"input_tokens": prompt, "cached_input_tokens": step.read // 512 * 512, "output_tokens": step.output}
    session.total = {key: session.total[key] + last[key] for key in last}
    session.add("token_usage_record", thread_id=session.name, response_id=f"resp_{name}", model="gpt-5.5", usage=last)
    shown("CommandExecution", command=command, aggregated_output=step.result, exit_code=0)
    session.add("response_item", type="function_call_output", call_id=name, output=step.result)
    tally = {"total_token_usage": session.total, "last_token_usage": last, "model_context_window": 258_400}
    session.add("event_msg", type="token_count", info=tally, rate_limits={"limit_id": "codex", "primary": None})
