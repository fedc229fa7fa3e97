"""What the pytest fixture hands to a test."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from cachetui.analysis.gate.policy import Policy
from cachetui.api import Analysis, CheckResult, analyze, check
from cachetui.errors import UsageError
from cachetui.record.background import BackgroundProxies
from cachetui.record.environment import base_urls, loopback_exemption, parse_url
from cachetui.record.log import CallLog, make_folder

_OPTIONS = tuple(check.__kwdefaults__ or ())


class PromptCacheWarning(UserWarning):
    """A warning of a check that passed, such as for the current time in a cached prefix."""


class PromptCache:
    """Records calls to `folder`. The `options` are those of `cachetui.check`."""

    def __init__(self, folder: Path, set_variable: Callable[[str, str], None], options: dict[str, Any]) -> None:
        _validate(options)
        make_folder(folder)
        self.folder = folder
        self.is_checked = False
        self._set_variable, self._options = set_variable, options
        self._proxies = BackgroundProxies(CallLog(folder))

    def through(self, base_url: str) -> str:
        """The URL to give a client that does not take its own from the environment."""
        return self._proxies.stand_in_for(parse_url(str(base_url), "base_url"))

    def analyze(self) -> Analysis:
        """Of the calls so far."""
        return analyze(self.logs())

    def check(self, **options: Any) -> CheckResult:
        """Of the calls so far, in place of the check at the end of the test. Assert the result."""
        _validate(options)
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
        stand_ins = {name: self._proxies.stand_in_for(url) for name, url in base_urls().items()}
        for name, value in (stand_ins | loopback_exemption()).items():
            self._set_variable(name, value)

    def close(self) -> None:
        self._proxies.close()


def _validate(options: dict[str, Any]) -> None:
    for name in options:
        if name not in _OPTIONS:
            raise UsageError(f"prompt_cache has no option {name}. It has {', '.join(_OPTIONS)}")
    try:
        msgspec.convert({name: options[name] for name in options.keys() - {"allow", "baseline"}}, Policy)
    except msgspec.ValidationError as error:
        raise UsageError(f"prompt_cache has a wrong option: {error}") from None
