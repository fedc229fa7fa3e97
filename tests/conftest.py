import gc
import json
from dataclasses import dataclass

import pytest
from traffic import Agent, Traffic

from cachetui.cli.main import main
from cachetui.locations import config_folder


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory, monkeypatch):
    """No test sees the user's own sessions, settings, cache or keys."""
    home = tmp_path_factory.mktemp("home")
    for name in ("HOME", "USERPROFILE", "LOCALAPPDATA", "APPDATA"):
        monkeypatch.setenv(name, str(home))
    for name in ("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.setenv(name, str(home / name.lower()))
    for provider in ("ANTHROPIC", "OPENAI"):
        monkeypatch.setenv(f"{provider}_API_KEY", "dummy")
        monkeypatch.setenv(f"{provider}_BASE_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", "http://127.0.0.1:9")
    for name in (
        *("XDG_DATA_HOME", "OPENCODE_DB", "GEMINI_CLI_HOME", "PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"),
        "NO_COLOR",
        "FORCE_COLOR",
        "ANTHROPIC_AUTH_TOKEN",
        "http_proxy",
        "HTTP_PROXY",
        "ALL_PROXY",
        "all_proxy",
    ):
        monkeypatch.delenv(name, raising=False)
    return home


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def words(self):
        """The output with its wrapping undone."""
        return " ".join(self.out.split())


@pytest.fixture
def cli(capfd):
    def run(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as exit:
            status = exit.code
        gc.enable()
        return Run(status, *capfd.readouterr())

    return run


@pytest.fixture
def report(cli, tmp_path):
    """The JSON report on paths, on a `Traffic`, or on the bytes of a log."""

    def run(*sources):
        if isinstance(sources[0], Traffic | bytes):
            path = tmp_path / "log.jsonl"
            path.write_bytes(sources[0] if isinstance(sources[0], bytes) else sources[0].encode())
            sources = (path, *sources[1:])
        result = cli("report", "--json", *sources)
        assert result.status == 0, result.err
        return json.loads(result.out)

    return run


@pytest.fixture
def profile(cli, tmp_path):
    """The rows of the JSON profile of a path or of a `Traffic`."""

    def run(source):
        path = source.save(tmp_path / "profiled.jsonl") if isinstance(source, Traffic) else source
        result = cli("profile", "--json", path)
        assert result.status == 0, result.err
        return json.loads(result.out)["rows"]

    return run


@pytest.fixture
def configure():
    def write(toml):
        config_folder().mkdir(parents=True, exist_ok=True)
        (config_folder() / "config.toml").write_text(toml)

    return write


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


@pytest.fixture
def traffic():
    return Traffic()


@pytest.fixture
def agent(traffic):
    return Agent(traffic)
