"""Where things live on the user's machine. Looking a place up never creates it."""

from pathlib import Path

import platformdirs


def config_folder() -> Path:
    return platformdirs.user_config_path("cachetui", appauthor=False)


def cache_folder() -> Path:
    return platformdirs.user_cache_path("cachetui", appauthor=False)


def state_folder() -> Path:
    return platformdirs.user_state_path("cachetui", appauthor=False)


def bundled(name: str) -> Path:
    """A data folder: inside the package in a wheel, at the top level in a checkout."""
    package = Path(__file__).parent
    installed = package / "bundled" / name
    return installed if installed.is_dir() else package.parents[1] / name
