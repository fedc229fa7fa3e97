"""What the pytest fixture hands to a test."""

import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from yarl import URL

from cachetui.api import Analysis, CheckResult, analyze, check
from cachetui.errors import UsageError
from cachetui.record.background import BackgroundProxies
from cachetui.record.forwarder import LOOPBACK
from cachetui.record.log import CallLog, make_folder

_BASE_URLS = {
    "ANTHROPIC_BASE_URL": "https://api.anthropic.com",
    "OPENAI_BASE_URL": "https://api.openai.com/v1",
    "GOOGLE_GEMINI_BASE_URL": "https://generativelanguage.googleapis.com",
}


class PromptCacheWarning(UserWarning):
    """A warning of a check that passed, such as for the current time in a cached prefix."""


class PromptCache:
    """Records calls to `folder`. The `options` are those of `cachetui.check`."""

    def __init__(self, folder: Path, set_variable: Callable[[str, str], None], options: dict[str, Any]) -> None:
        make_folder(folder)
        self.folder = folder
        self.is_checked = False
        self._set_variable, self._options = set_variable, options
        self._proxies = BackgroundProxies(CallLog(folder))

    def through(self, base_url: str) -> str:
        """The URL to give a client that does not take its own from the environment."""
        return self._proxies.stand_in_for(_parse(base_url, "base_url"))

    def analyze(self) -> Analysis:
        """Of the calls so far."""
        return analyze(self.logs())

    def check(self, **options: Any) -> CheckResult:
        """Of the calls so far, in place of the check at the end of the test. Assert the result."""
        self.is_checked = True
        result = check(self.logs(), **self._options | options)
        for words in result.warnings if result else ():
            warnings.warn(words, PromptCacheWarning, stacklevel=2)
        return result

    def logs(self) -> list[Path]:
        self._proxies.flush()
        return sorted(self.folder.glob("*.jsonl"))

    def redirect(self) -> None:
        """Puts a proxy in front of whatever the SDKs' variables name by now."""
        for name, default in _BASE_URLS.items():
            self._set_variable(name, self._proxies.stand_in_for(_parse(os.environ.get(name) or default, name)))
        bypassed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
        has_a_proxy = any(name.lower() in ("http_proxy", "all_proxy") for name in os.environ)
        if has_a_proxy and {"*", LOOPBACK}.isdisjoint(bypassed.split(",")):
            for name in ("no_proxy", "NO_PROXY"):
                self._set_variable(name, f"{bypassed},{LOOPBACK}".lstrip(","))

    def close(self) -> None:
        self._proxies.close()


def _parse(text: str, origin: str) -> URL:
    with suppress(ValueError):
        if (url := URL(str(text))).scheme in ("http", "https") and url.host:
            return url
    raise UsageError(f"{origin} must be an http or https URL, such as http://localhost:8000")
