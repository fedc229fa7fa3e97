"""Transcripts to time cachetui on, made from nothing."""

from billing import compact
from sessions import ClaudeSession, digest, usage
from traffic import Agent, Traffic, stamp, text

_MARKER = {"type": "ephemeral"}


def uncompacted(turns: int, result_size: int = 300, seed: int = 1) -> bytes:
    """One Claude Code session that holds its requests. Each names only its new messages, so the file is linear."""
    traffic, session = Traffic(seed), ClaudeSession(f"{seed:08}-1111-4111-8111-111111111111")
    agent = Agent(traffic, tools=[])
    shape = {"system": agent.system, "tools": [agent.tool(f"tool_{number}") for number in range(40)]}
    session.lines.append({"type": "api-request-shape", "shapeHash": "shape", "shape": shape, **session.common})
    base, sent, cached, new = None, 0, 0, [session.say("Fix the tests")["message"]]
    for turn in range(turns):
        name, marked = f"request-{seed}-{turn}", (["system", 0], ["messages", sent + len(new) - 1, "content", 0])
        session.lines.append(
            {"type": "api-request", "id": name, "timestamp": stamp(session.now), "shapeHash": "shape"}
            | {"params": agent.options, "base": base, "keep": sent, "tail": list(map(digest, new))}
            | {"cacheControl": [{"path": path, "value": _MARKER} for path in marked], **session.common}
        )
        written = result_size // 3 + 100 if turn else 12_000
        call = {"type": "tool_use", "id": traffic.id("toolu"), "name": f"tool_{turn % 9}"}
        reply = [text(traffic.words(120)), call | {"input": {"file_path": traffic.id("file")}}]
        session.answer(usage(cached, written), reply, extra={"requestRef": name})
        result = session.say(
            [{"type": "tool_result", "tool_use_id": call["id"], "content": traffic.words(result_size)}]
        )
        base, sent, cached = name, sent + len(new), cached + written
        new = [{"role": "assistant", "content": reply}, result["message"]]
    return "".join(compact(line) + "\n" for line in session.lines).encode()
