"""The default input: the user's Claude Code and Codex sessions."""

from cachetui.errors import UsageError
from cachetui.ingest.files import find
from cachetui.providers.clients import CLIENTS

_HOW_TO_START = """
To start:
  cachetui demo                        see it at work on a sample
  cachetui record -- python agent.py   log a program's LLM calls to ./logs
  cachetui tail logs/                  watch any request log
Or use Claude Code or Codex, and run cachetui again."""


def own_sessions() -> list[str]:
    folders = [str(folder) for client in CLIENTS.values() for folder in client.folders]
    if next(find(folders, lambda path, why: None), None) is None:
        error = UsageError(f"no Claude Code or Codex sessions in {' or '.join(folders)}")
        error.add_note(_HOW_TO_START)
        raise error
    return folders
