"""cachetui: a terminal inspector for LLM prompt caching."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cachetui.api import Analysis, CheckResult, analyze, check
    from cachetui.api.prompt_cache import PromptCache, PromptCacheWarning
    from cachetui.record.middleware import Recorder

__version__ = "0.1.0"
__all__ = ["Analysis", "CheckResult", "PromptCache", "PromptCacheWarning", "Recorder", "analyze", "check"]

_HOMES = {
    **dict.fromkeys(("Analysis", "CheckResult", "analyze", "check"), "api"),
    **dict.fromkeys(("PromptCache", "PromptCacheWarning"), "api.prompt_cache"),
    "Recorder": "record.middleware",
}


def __getattr__(name: str) -> object:
    # Loaded on first use: a command or a pytest run needs none of them to start.
    if name not in _HOMES:
        raise AttributeError(f"module 'cachetui' has no attribute {name!r}")
    return getattr(import_module(f"cachetui.{_HOMES[name]}"), name)
