"""A Markdown report to paste into a bug report.

Nothing from a log gets in unless it is a number, or matches a form that providers use for ids and models.
"""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from cachetui import __version__
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.groups import CauseGroup
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes import SettingsChanged
from cachetui.analysis.verdict.outcome import Reason
from cachetui.display import dollars
from cachetui.explain.gaps import why_not_judged
from cachetui.providers.call import LAYERS
from cachetui.providers.rules import model_family

_TURNS_SHOWN = 200
_ID = re.compile(r"(msg|req|resp|chatcmpl|gen)[_-][A-Za-z0-9_-]{6,80}|[0-9a-f-]{32,36}")
_PUBLIC_MODEL = re.compile(
    r"(claude|gpt|o\d|gemini|gemma|grok|deepseek|qwen\d*|llama|mistral|kimi|glm|nova|smollm\d*)"
    r"(-([a-z]?\d+[a-z]?|opus|sonnet|haiku|fable|mythos|mini|nano|pro|flash|lite|chat|codex|sol|terra|fast|code|"
    r"large|medium|small|micro|oss|instruct|preview|reasoner))*"
)
_STEP = re.compile(r"\[(?:\d+|\*)\]|\.?[^.\[]+")
# The API's own field names. A path ends at the first that is not one, or that opens a schema or a tool's input.
_FIELDS = {
    *LAYERS,
    *("content", "contents", "text", "parts", "instructions", "input", "systemInstruction", "system_instruction"),
    *("description", "name", "function", "arguments", "tool_calls", "output", "source", "data", "signature", "id"),
    *("toolConfig", "toolSpec", "toolUse", "toolResult", "functionDeclarations", "tool_use_id", "tool_call_id"),
    *("input_schema", "parameters", "inputSchema"),
}
_OPAQUE = {".input", ".input_schema", ".parameters", ".inputSchema", ".output", ".data"}


def share_report(findings: Findings) -> str:
    breaks = sorted(findings.judged, key=lambda turn: (-(turn.lost_usd or 0), -turn.verdict.lost))[:_TURNS_SHOWN]
    wanted = {each.id for turn in breaks for each in (turn, turn.baseline) if each}
    shown = [turn for turn in findings.billed if turn.id in wanted] or findings.billed[:_TURNS_SHOWN]
    return "\n".join(
        [
            "## Prompt cache report",
            "",
            f"Written by cachetui {__version__}. It holds no prompt text, tool names, titles, file paths or hosts.",
            "",
            *_table("Turns | Read | Written | Uncached | Output | Cost | Lost | Breaks", [_totals_row(findings)]),
            *_unread(findings),
            *((why_not_judged(findings), "") if findings.is_mostly_unlinked else ()),
            "### Causes",
            "",
            *_table("Cause | Pattern | Path | Turns | Lost tokens | Lost", map(_cause_row, findings.causes)),
            "### The costliest breaks, with their baselines" if breaks else "### Turns",
            "",
            *_table(
                "Turn | Started (UTC) | Request id | Message id | Model | Read | Expected | Written | Uncached | "
                "Layer sizes (bytes) | Baseline | Idle (s) | Cause | Confidence | Path | Byte | Lost tokens",
                map(_turn_row, shown),
            ),
        ]
    )


def _unread(findings: Findings) -> list[str]:
    files, records, copies = findings.omissions
    counts = {
        "Unreadable lines and files": len(findings.problems),
        "Files in no known format": len(files),
        "Records of no model call": sum(records.values()),
        "Copies": copies,
        "Failed calls": len(findings.turns) - findings.totals.turns,
    }
    named = "; ".join(f"{name.lower()}: {count:,}" for name, count in counts.items() if count)
    return [f"Not counted above are {named}.", ""] if named else []


def _totals_row(findings: Findings) -> tuple[object, ...]:
    totals = findings.totals
    counts = totals.turns, totals.read, totals.write, totals.uncached, totals.output
    return *counts, dollars(totals.cost_usd), dollars(totals.lost_usd), totals.breaks


def _cause_row(group: CauseGroup) -> tuple[object, ...]:
    reason, path = group.reason, _path(group.reason, group.path)
    return reason.cause.name, reason.pattern, path, len(group.turns), group.lost_tokens, dollars(group.lost_usd)


def _turn_row(turn: Turn) -> tuple[object, ...]:
    call, usage, verdict, prompt = turn.call, turn.logged, turn.verdict, turn.prompt
    family = model_family(call.route.model)
    row = (
        turn.number,
        call.started and datetime.fromtimestamp(call.started, UTC).strftime("%Y-%m-%d %H:%M:%S"),
        *(name if name and _ID.fullmatch(name) else None for name in (call.request_id, call.id)),
        family if _PUBLIC_MODEL.fullmatch(family) else "(private)",
        turn.read,
        turn.expected_read,
        usage and usage.write,
        usage and usage.uncached,
        prompt and " / ".join(str(prompt.end_of(layer).weight) for layer in range(len(LAYERS))),
        turn.baseline and turn.baseline.number,
        turn.idle and round(turn.idle),
    )
    if (reason := verdict.reason) is None:
        return (*row, *[None] * 5)
    return (*row, reason.cause.name, reason.confidence, _path(reason, reason.path), reason.byte, verdict.lost)


def _path(reason: Reason, path: str | None) -> str | None:
    if not path:
        return None
    if reason.cause is SettingsChanged:
        return f"`{path}`" if re.fullmatch(r"[A-Za-z_.]{1,60}", path) else None
    kept = ""
    for step in _STEP.findall(path):
        if not (step.startswith("[") or step.lstrip(".") in _FIELDS) or kept.endswith(tuple(_OPAQUE)):
            return f"`{kept}…`"
        kept += step
    return f"`{kept}`"


def _table(header: str, rows: Iterable[tuple[object, ...]]) -> list[str]:
    body = [" | ".join("" if cell is None else str(cell) for cell in row) for row in rows]
    rule = " | ".join("---" for _ in header.split("|"))
    return [*(f"| {row} |" for row in (header, rule, *body)), ""] if body else ["None.", ""]
