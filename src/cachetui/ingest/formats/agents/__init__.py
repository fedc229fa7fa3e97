"""The session files of coding agents."""

from cachetui.ingest.formats.agents.claude_code import ClaudeCode
from cachetui.ingest.formats.agents.claude_side_calls import ClaudeSideCalls
from cachetui.ingest.formats.agents.codex import Codex
from cachetui.ingest.formats.reader import Reader

READERS: list[type[Reader]] = [ClaudeSideCalls, ClaudeCode, Codex]
