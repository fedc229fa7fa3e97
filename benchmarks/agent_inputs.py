"""Large histories of coding agents, laid out under a home folder as each agent lays them out."""

from pathlib import Path

from agent_sessions import FOLDER, MODEL, OpenCodeSession, PiSession, milliseconds, opencode_database, pi_usage
from agent_work import COMPACT_AT, PREAMBLE, Step, Work, sessions_to_fill
from sessions import ClaudeSession, RecentCodexSession, digest, usage
from traffic import stamp, text

_COST = {"input": 0.000009, "output": 0.0045, "cacheRead": 0.0213, "cacheWrite": 0.0061, "total": 0.031909}


def _texts(words: str) -> list[dict]:
    return [text(words)] if words else []


def _reply(step: Step, thought: dict) -> list[dict]:
    return [thought, *_texts(step.reply)] if step.thought else _texts(step.reply)


def claude_code(home: Path, megabytes: int, *, with_requests: bool) -> Path:
    """`with_requests`: as recent versions write it. One session in four has a subagent."""
    work, root = Work(4), home / ".claude" / "projects"
    tools = [{"name": f"tool_{n}", "description": work.words(1000), "input_schema": {}} for n in range(16)]
    shape = {"system": [text(work.words(8000))], "tools": tools} if with_requests else None
    for name, now in sessions_to_fill(root, megabytes):
        _claude_thread(ClaudeSession(name, now=now), shape, work).save(root / "-shop" / f"{name}.jsonl")
        if work.dice.random() < 1 / 4:
            helper = _claude_thread(ClaudeSession(name, f"a{name[:8]}", now + 60), shape, work)
            helper.save(root / "-shop" / name / "subagents" / f"agent-a{name[:8]}.jsonl")
    return root


def _claude_thread(session: ClaudeSession, shape: dict | None, work: Work) -> ClaudeSession:
    requests, content = _ClaudeRequests(session, shape) if shape else None, []
    for step in work.steps():
        if step.summary:
            session.add("system", subtype="compact_boundary")
            content = [text(step.summary)]
        content += _texts(step.prompt)
        asked = session.say(content, step.pause)
        asked["toolUseResult"] = {"file": {"content": content[0].get("content")}}  # the result once more
        call = {"type": "tool_use", "id": f"toolu_{work.dice.randbytes(12).hex()}", "name": "tool_0"}
        thought = {"type": "thinking", "thinking": step.thought, "signature": work.signature()}
        reply = [*_reply(step, thought), call | {"input": {"file_path": step.path}}]
        reference = {"requestRef": requests.log(content, reply, is_fresh=bool(step.summary))} if requests else None
        session.answer(usage(step.read, step.write, output=step.output), reply, extra=reference)
        content = [{"type": "tool_result", "tool_use_id": call["id"], "content": step.result}]
    return session


class _ClaudeRequests:
    """Each request names the one before it, and the hashes of the messages that it adds."""

    def __init__(self, session: ClaudeSession, shape: dict) -> None:
        self._session, self._base, self._kept, self._tail = session, None, 0, []
        session.lines.append({"type": "api-request-shape", "shapeHash": "shape", "shape": shape, **session.common})

    def log(self, content: list, reply: list, *, is_fresh: bool) -> str:
        kept, tail = (0, []) if is_fresh else (self._kept, self._tail)
        tail = [*tail, digest({"role": "user", "content": content})]
        ends = ["system", 0], ["messages", kept + len(tail) - 1, "content", len(content) - 1]
        markers = [{"path": path, "value": {"type": "ephemeral"}} for path in ends]
        name = f"request-{len(self._session.lines)}"
        self._session.lines.append(
            {"type": "api-request", "id": name, "timestamp": stamp(self._session.now), "shapeHash": "shape"}
            | {"params": {"model": MODEL}, "base": self._base, "keep": kept, "tail": tail, "cacheControl": markers}
            | self._session.common
        )
        self._base, self._kept, self._tail = name, kept + len(tail), [digest({"role": "assistant", "content": reply})]
        return name


def pi(home: Path, megabytes: int, *, with_prompts: bool) -> Path:
    """`with_prompts`: as recent versions write it, with the system prompt and the tools."""
    work, root = Work(1), home / ".pi" / "agent" / "sessions"
    rules = work.words(4 * PREAMBLE)
    for name, now in sessions_to_fill(root, megabytes):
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
    content = _reply(step, {"type": "thinking", "thinking": step.thought, "thinkingSignature": work.signature()})
    content += [{"type": "toolCall", "id": f"toolu_{name}", "name": "read", "arguments": {"path": step.path}}]
    bill = pi_usage(step.read, step.write, 3, step.output) | {"cacheWrite1h": 0, "cost": _COST}
    served = {"api": "anthropic-messages", "provider": "anthropic", "model": MODEL, "responseId": f"msg_{name}"}
    started, session.now = milliseconds(session.now), session.now + 4
    session.message("assistant", content=content, **served, usage=bill, stopReason="toolUse", timestamp=started)
    session.message("toolResult", toolCallId=f"toolu_{name}", toolName="read", content=[text(step.result)])


def opencode(home: Path, megabytes: int) -> Path:
    work, path = Work(2), home / ".local" / "share" / "opencode" / "opencode.db"
    with opencode_database(path) as database:
        for name, now in sessions_to_fill(path.parent, megabytes):
            session = OpenCodeSession(f"ses_{name}", now)
            for step in work.steps():
                _opencode_step(session, step, work)
            session.store(database)
    return path


def _opencode_step(session: OpenCodeSession, step: Step, work: Work) -> None:
    if step.summary:
        session.turn(0, COMPACT_AT, say="", agent="compaction", summary=True)["parts"] = [text(step.summary)]
    info = {"mode": "build", "path": {"cwd": FOLDER, "root": FOLDER}, "cost": _COST["total"], "finish": "tool-calls"}
    call = session.turn(step.read, step.write, 3, step.pause, step.prompt, step.result, step.output, **info)
    start, tool, finish = call["parts"]
    tool["state"] |= {"input": {"filePath": step.path}, "title": step.path, "metadata": {"preview": step.result[:550]}}
    thought = {"type": "reasoning", "text": step.thought, "metadata": {"anthropic": {"signature": work.signature()}}}
    call["parts"] = [start, *_reply(step, thought), tool, finish]


def codex(home: Path, megabytes: int) -> Path:
    work, root = Work(3), home / ".codex" / "sessions"
    rules = work.words(3 * PREAMBLE)
    for name, now in sessions_to_fill(root, megabytes):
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
