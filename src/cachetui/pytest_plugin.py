"""The `prompt_cache` fixture. pytest loads this for every run, so the rest is imported only when it is used."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from cachetui.api.prompt_cache import PromptCache

_IN_USE = "_cachetui_prompt_cache"  # an attribute of the test, since older releases of pytest have no stash
_NOTHING_RECORDED = (
    "cachetui recorded no call. Make the client inside the test, so that it finds ANTHROPIC_BASE_URL or "
    "OPENAI_BASE_URL as the fixture sets them, or give it base_url=prompt_cache.through(url)."
)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "prompt_cache(**options): options of cachetui.check for the prompt_cache fixture"
    )


@pytest.fixture
def prompt_cache(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch
) -> Iterator[PromptCache]:
    """Records the test's LLM calls, and fails it on a cache break that could have been avoided."""
    from cachetui.api.prompt_cache import PromptCache

    markers = list(request.node.iter_markers("prompt_cache"))  # the nearest first
    if any(marker.args for marker in markers):
        pytest.fail('cachetui: prompt_cache takes its options by name, such as allow="clock"', pytrace=False)
    options = {name: value for marker in reversed(markers) for name, value in marker.kwargs.items()}
    with _without_a_traceback():
        cache = PromptCache(tmp_path_factory.mktemp("calls"), monkeypatch.setenv, options)
    with closing(cache):
        with _without_a_traceback():
            cache.redirect()
        setattr(request.node, _IN_USE, cache)
        yield cache


@pytest.hookimpl(trylast=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    """After all fixtures, since a later one may have pointed a variable at its mock server."""
    if cache := getattr(item, _IN_USE, None):
        with _without_a_traceback():
            cache.redirect()


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """Reached only if the test itself passed. In the fixture's teardown, a break would be an error and no failure."""
    cache: PromptCache | None = getattr(item, _IN_USE, None)
    if cache and not cache.is_checked:
        with _without_a_traceback():
            result = cache.check()
        if not result:
            pytest.fail(result.text if cache.logs() else _NOTHING_RECORDED, pytrace=False)


@contextmanager
def _without_a_traceback() -> Iterator[None]:
    from cachetui.display import safe
    from cachetui.errors import UsageError

    try:
        yield
    except UsageError as error:
        raise pytest.fail.Exception(f"cachetui: {safe(str(error))}", pytrace=False) from None
