"""The variables that decide where a program's calls go."""

import os
from contextlib import suppress

from yarl import URL

from cachetui.errors import UsageError
from cachetui.record.forwarder import LOOPBACK

BASE_URLS = {
    "ANTHROPIC_BASE_URL": "https://api.anthropic.com",
    "OPENAI_BASE_URL": "https://api.openai.com/v1",
    "GOOGLE_GEMINI_BASE_URL": "https://generativelanguage.googleapis.com",
}


def base_urls() -> dict[str, URL]:
    return {name: parse_url(os.environ.get(name) or default, name) for name, default in BASE_URLS.items()}


def parse_url(text: str, origin: str) -> URL:
    with suppress(ValueError):
        if (url := URL(text)).scheme in ("http", "https") and url.host:
            return url
    raise UsageError(f"{origin} must be an http or https URL, such as http://localhost:8000")


def loopback_exemption() -> dict[str, str]:
    """What to set so that calls to the recorder do not go to the user's own HTTP proxy."""
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    has_a_proxy = any(name.lower() in ("http_proxy", "all_proxy") for name in os.environ)
    if not has_a_proxy or exempt == "*":
        return {}
    return dict.fromkeys(("no_proxy", "NO_PROXY"), f"{exempt},{LOOPBACK}".lstrip(","))
