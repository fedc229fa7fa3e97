"""The coding agents that cachetui knows. One is known by its log format or its own marks, never by what it is asked."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cachetui.ingest.exchange import Body, Json, Lineage
from cachetui.providers.dialects.anthropic import ATTRIBUTION
from cachetui.providers.shapes import member

_SESSION = re.compile(r'session_(?:id"\s*:\s*")?([0-9a-f-]{36})')
_STAMP = ATTRIBUTION.encode()
_ATTRIBUTION_BLOCK = re.compile(rb'\s*(?:\[\s*\{[^{}]*?)?"' + _STAMP + rb'([^"]*)')
_FIRST_BLOCK = 400  # bytes


class Place(NamedTuple):
    """Where an agent keeps sessions."""

    variable: str | None  # names the base folder
    default: str | None  # for that folder, under the user's home
    inside: str = ""
    others: str | None = None  # a pattern for more files beside it
    renamed_by: str | None = None  # a variable with one more, as a name or a whole path

    @property
    def paths(self) -> list[Path]:
        """They need not exist yet."""
        if named := os.environ.get(self.variable or ""):
            path = Path(os.path.expanduser(named), self.inside)  # noqa: PTH111 - pathlib raises on an unknown user
        elif self.default is not None:
            path = Path.home() / self.default / self.inside
        else:
            return []
        others = sorted(path.parent.glob(self.others)) if self.others else []
        renamed = os.environ.get(self.renamed_by or "")
        return [path, *others, *([path.parent / renamed] if renamed else [])]


@dataclass(frozen=True)
class Client:
    name: str
    title: str
    places: tuple[Place, ...] = ()
    user_controls_prompt: bool = False
    summary_opening: str | None = None  # what it puts in front of a compaction's summary
    lifetime_settings: tuple[str, str] | None = None  # of the main thread, and of subagents
    lifetime_values: tuple[str, str] = ("5m", "1h")
    settings_place: str = "settings.json"
    compact_command: str = "/compact"
    fixes: Mapping[str, str] = field(default_factory=dict)  # by cause, where the usual fix is out of its user's reach


_COMPACT_OR_NEW = "Before a long pause, /compact or /new, so that less has to be sent again afterwards."

CLAUDE_CODE = Client(
    "claude-code",
    "Claude Code",
    (Place("CLAUDE_CONFIG_DIR", ".claude", "projects"),),
    lifetime_settings=("promptCacheTtl", "subagentPromptCacheTtl"),
    summary_opening="This session is being continued from a previous conversation",
    fixes={
        "tools_changed": "Change MCP servers and plugins only between sessions{because}, and keep tool search on.",
        "system_changed": "Resume with the same version and the same system-prompt flags, or start a fresh session.",
        "messages_changed": "Claude Code rewrote its history. If it recurs, send in `cachetui report --share`.",
        "expired": "Before a long pause, /compact or /clear, so that less has to be written again afterwards.",
        "idle_tools": "Use /mcp before a session grows, or keep tool search on, which loads tools only when needed.",
        "large_results": (
            "In settings.json, set CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS and MAX_MCP_OUTPUT_TOKENS to {tokens} under "
            '"env", and BASH_MAX_OUTPUT_LENGTH to {characters}.'
        ),
    },
)
CODEX = Client(
    "codex",
    "Codex",
    (Place("CODEX_HOME", ".codex", "sessions"), Place("CODEX_HOME", ".codex", "archived_sessions")),
    fixes={"expired": _COMPACT_OR_NEW, "large_results": "Set tool_output_token_limit to {tokens} in config.toml."},
)
PI = Client(
    "pi",
    "pi",
    (
        Place("PI_CODING_AGENT_DIR", ".pi/agent", "sessions"),
        Place("PI_CODING_AGENT_SESSION_DIR", None),
        Place(None, ".omp/agent/sessions"),
        Place(None, ".openclaw/agents"),
    ),
    lifetime_settings=("PI_CACHE_RETENTION", "PI_CACHE_RETENTION"),
    lifetime_values=("short", "long"),
    settings_place="pi's environment",
    fixes={
        "tools_changed": "Choose extensions and --tools before a session grows{because}, or change them after /new.",
        "system_changed": "Change AGENTS.md, skills and extensions between sessions, or just after /compact.",
        "messages_changed": "Have the extension that edits the history do so rarely, and in large steps.",
        "settings_changed": "Choose the thinking level before the history grows, or change it just after /compact.",
        "model_changed": "Choose the model before the history grows, or change it just after /compact.",
        "idle_tools": "Start pi with --tools and the names of those that the task needs.",
        "expired": _COMPACT_OR_NEW,
    },
)
OPENCODE = Client(
    "opencode",
    "OpenCode",
    (
        Place(
            "XDG_DATA_HOME", ".local/share", "opencode/opencode.db", others="opencode-*.db", renamed_by="OPENCODE_DB"
        ),
        Place("XDG_DATA_HOME", ".local/share", "opencode/storage/message"),
        Place("XDG_DATA_HOME", ".local/share", "kilo/kilo.db"),
    ),
    fixes={
        "messages_changed": 'To keep old tool output, set "compaction": {{"prune": false}} in opencode.json.',
        "settings_changed": "Change the agent or the variant before the history grows, or just after /compact.",
        "unexplained": (
            "If AGENTS.md or the MCP servers changed just before, change them only between sessions. "
            "If not, the provider most likely dropped the entry."
        ),
        "expired": _COMPACT_OR_NEW,
    },
)
GEMINI_CLI = Client(
    "gemini-cli",
    "Gemini CLI",
    (Place("GEMINI_CLI_HOME", "", ".gemini/tmp"),),
    compact_command="/compress",
    fixes={
        "model_changed": "Choose one model with /model or --model: Auto moves between models within a session.",
        "resumed": "Keep Gemini CLI running through a task, or /compress before you leave a long session.",
        "expired": "Before a long pause, /compress or /clear, so that less has to be sent again afterwards.",
        "unexplained": "Nothing to change: Gemini's automatic cache lags and skips. /compress makes a miss cheaper.",
    },
)
CURSOR = Client("cursor", "Cursor")
CLIENTS = {client.name: client for client in (CLAUDE_CODE, CODEX, PI, OPENCODE, GEMINI_CLI, CURSOR)}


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
