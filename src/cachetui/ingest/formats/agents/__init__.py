"""The session files of coding agents."""

from cachetui.ingest.formats.agents.claude_code import ClaudeCode
from cachetui.ingest.formats.agents.claude_side_calls import ClaudeSideCalls
from cachetui.ingest.formats.agents.codex import Codex
from cachetui.ingest.formats.agents.cursor import CursorUsage
from cachetui.ingest.formats.agents.gemini_cli import GeminiCli
from cachetui.ingest.formats.agents.opencode import OpenCodeDatabase, OpenCodeExport
from cachetui.ingest.formats.agents.opencode_files import OpenCodeFile
from cachetui.ingest.formats.agents.pi import Pi
from cachetui.ingest.formats.reader import Reader

READERS: list[type[Reader]] = [
    *(ClaudeSideCalls, ClaudeCode, Codex, Pi, GeminiCli, CursorUsage),
    *(OpenCodeDatabase, OpenCodeExport, OpenCodeFile),
]
