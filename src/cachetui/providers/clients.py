"""The coding agents that cachetui knows. One is known by its log format or its own marks, never by what it is asked."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cachetui.ingest.exchange import Body, Json, Lineage
from cachetui.providers.dialects.anthropic import ATTRIBUTION
from cachetui.providers.shapes import member

_SESSION = re.compile(r'session_(?:id"\s*:\s*")?([0-9a-f-]{36})')
_STAMP = ATTRIBUTION.encode()
_ATTRIBUTION_BLOCK = re.compile(rb'\s*(?:\[\s*\{[^{}]*?)?"' + _STAMP + rb'([^"]*)')
_FIRST_BLOCK = 400  # bytes


@dataclass(frozen=True)
class Client:
    name: str
    home_variable: str
    home: str
    transcripts: tuple[str, ...]
    user_controls_prompt: bool = False
    summary_opening: str | None = None  # what it puts in front of a compaction's summary
    lifetime_settings: tuple[str, str] | None = None  # of the main thread, and of subagents
    fixes: Mapping[str, str] = field(default_factory=dict)  # by cause, where the usual fix is out of its user's reach

    @property
    def folders(self) -> list[Path]:
        home = os.environ.get(self.home_variable) or Path.home() / self.home
        return [Path(home, name) for name in self.transcripts]


CLAUDE_CODE = Client(
    "claude-code",
    "CLAUDE_CONFIG_DIR",
    ".claude",
    ("projects",),
    lifetime_settings=("promptCacheTtl", "subagentPromptCacheTtl"),
    summary_opening="This session is being continued from a previous conversation",
    fixes={
        "tools_changed": "Change MCP servers and plugins only between sessions{because}, and keep tool search on.",
        "system_changed": "Resume with the same version and the same system-prompt flags, or start a fresh session.",
        "messages_changed": "Claude Code rewrote its history. If it recurs, send in `cachetui report --share`.",
        "expired": "Before a long pause, /compact or /clear, so that less has to be written again afterwards.",
    },
)
CODEX = Client(
    "codex",
    "CODEX_HOME",
    ".codex",
    ("sessions", "archived_sessions"),
    fixes={"expired": "Before a long pause, /compact or /new, so that less has to be sent again afterwards."},
)
CLIENTS = {client.name: client for client in (CLAUDE_CODE, CODEX)}


def sender_of(body: Body, headers: dict[str, Json]) -> tuple[str, Lineage | None]:
    """The client that marked a request as its own, if any did, and the session that the request names."""
    opening = bytes(memoryview(body.system)[:_FIRST_BLOCK])
    attribution = _ATTRIBUTION_BLOCK.match(opening) if _STAMP in opening else None
    session = headers.get("x-claude-code-session-id")
    is_claude_code = attribution or session or str(headers.get("user-agent")).startswith("claude-cli/")
    if body.metadata and (named := _SESSION.search(str(member(body.metadata, "user_id")))):
        session = named[1]
    agent = "subagent" if attribution and b"cc_is_subagent=true" in attribution[1] else ""
    return CLAUDE_CODE.name if is_claude_code else "", Lineage("", "", str(session), agent) if session else None
