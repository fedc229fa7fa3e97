"""Passes for the Anthropic SDK's `Middleware` without importing that SDK, which takes over a second."""

import sys
from typing import Any


class LazyMiddleware:
    """The SDK takes one object for both its sync and its async client only if that is a `Middleware`."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks this after the real type, so the SDK may be imported before or after."""
        return _middleware_class() or type(self)

    def __getattr__(self, name: str) -> Any:
        """What a subclass would have inherited."""
        middleware = _middleware_class()
        if middleware is None:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(middleware(), name)


def _middleware_class() -> type | None:
    return getattr(sys.modules.get("anthropic"), "Middleware", None)
