"""`cachetui record`."""

import asyncio
import os
import shutil
import sys
import tempfile
import time
from argparse import Namespace
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from yarl import URL

from cachetui.display import counted, safe
from cachetui.errors import UsageError
from cachetui.record.log import CallLog
from cachetui.record.program import run_program
from cachetui.record.proxy import LOOPBACK, proxy

_PROVIDERS = {"ANTHROPIC_BASE_URL": "https://api.anthropic.com", "OPENAI_BASE_URL": "https://api.openai.com/v1"}
_NOT_FOUND = 127


def run_record(options: Namespace) -> int:
    command = options.program[options.program[:1] == ["--"] :]
    if not command and not options.upstream:
        raise UsageError("name a program, as in `cachetui record -- python agent.py`, or a server with --upstream")
    if not 0 <= options.port < 2**16:
        raise UsageError("--port must be from 0 to 65535")
    if command and not shutil.which(command[0]):
        _say(f"{command[0]}: command not found")
        return _NOT_FOUND
    log = CallLog(options.output)
    log.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if command and Path(command[0]).stem == "claude" and not options.upstream:
        return _with_body_dump(command, log.folder)
    status = 0
    with suppress(KeyboardInterrupt):
        status = asyncio.run(_through_proxies(command, _upstreams(options.upstream), log, options.port))
    advice = "" if log.count or not command else f" Does the program honour {' or '.join(_PROVIDERS)}?"
    _say(f"recorded {counted(log.count, 'call')} in {options.output}.{advice}")
    return status


def _with_body_dump(command: list[str], folder: Path) -> int:
    """Claude Code behaves differently behind a proxy, and can write its own requests."""
    dump = Path(tempfile.mkdtemp(prefix=f"claude-{time.strftime('%Y%m%d-%H%M%S')}-", dir=folder))
    status = asyncio.run(run_program(command, {"OTEL_LOG_RAW_API_BODIES": f"file:{dump}"}))
    for path in dump.glob("*.json*"):
        path.chmod(0o600)
    _say(f"Claude Code's requests are in {dump}.")
    return status


def _upstreams(named: str | None) -> dict[str, URL]:
    if not named:
        return {name: _parse(os.environ.get(name) or default, name) for name, default in _PROVIDERS.items()}
    url = _parse(named, "--upstream")
    root = url.path.rstrip("/").removesuffix("/v1")  # the Anthropic SDK adds /v1 itself, and OpenAI's does not
    paths = (root, url.path.rstrip("/") or "/v1")
    return {name: url.with_path(path, keep_query=True) for name, path in zip(_PROVIDERS, paths, strict=True)}


def _parse(text: str, origin: str) -> URL:
    with suppress(ValueError):
        if (url := URL(text)).scheme in ("http", "https") and url.host:
            return url
    raise UsageError(f"{origin} must be an http or https URL, such as http://localhost:8000")


async def _through_proxies(command: list[str], upstreams: dict[str, URL], log: CallLog, port: int) -> int:
    async with AsyncExitStack() as stack:
        origins: dict[URL, URL] = {}
        environment = {}
        for name, upstream in upstreams.items():
            server = upstream.with_path("")
            if server not in origins:
                origins[server] = await stack.enter_async_context(proxy(upstream, log, 0 if origins else port))
            environment[name] = f"{origins[server]}{upstream.raw_path_qs}".rstrip("/")
        if not command:
            _say(f"recording until ctrl+c. Point clients at {' '.join(map('='.join, environment.items()))}")
            await asyncio.Event().wait()
        bypassed = ",".join(filter(None, (os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), LOOPBACK)))
        if any(name.lower() in ("http_proxy", "all_proxy") for name in os.environ) and not bypassed.startswith("*,"):
            environment |= {"no_proxy": bypassed, "NO_PROXY": bypassed}
        return await run_program(command, environment)


def _say(message: str) -> None:
    with suppress(OSError):  # the program's exit status matters more
        print(f"cachetui: {safe(message)}", file=sys.stderr, flush=True)
