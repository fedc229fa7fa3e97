"""Where things live on the user's machine. Looking a place up never creates it."""

import os
from pathlib import Path

import platformdirs


def config_folder() -> Path:
    return platformdirs.user_config_path("cachetui", appauthor=False)


def cache_folder() -> Path:
    return platformdirs.user_cache_path("cachetui", appauthor=False)


def state_folder() -> Path:
    return platformdirs.user_state_path("cachetui", appauthor=False)


def session_folders() -> list[Path]:
    """Where Claude Code and Codex keep their transcripts."""
    claude = os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude"
    codex = os.environ.get("CODEX_HOME") or Path.home() / ".codex"
    return [Path(claude, "projects"), Path(codex, "sessions")]


def bundled(name: str) -> Path:
    """A data folder: inside the package in a wheel, at the top level in a checkout."""
    package = Path(__file__).parent
    installed = package / "bundled" / name
    return installed if installed.is_dir() else package.parents[1] / name
