"""`cachetui record`."""

import asyncio
import shutil
import tempfile
import time
from argparse import Namespace
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from yarl import URL

from cachetui.display import counted
from cachetui.errors import UsageError
from cachetui.record.environment import BASE_URLS, base_urls, loopback_exemption, parse_url
from cachetui.record.forwarder import SIGNED_CALLS
from cachetui.record.log import CallLog, hide_from_git, make_folder, say
from cachetui.record.program import run_program
from cachetui.record.proxy import proxy

_NOT_FOUND = 127


class _Upstream(NamedTuple):
    url: URL  # as the user gave it
    base_path: str  # of the base URL that the program is given


def run_record(options: Namespace) -> int:
    command = options.program[1:] if options.program[:1] == ["--"] else options.program
    if not command and not options.upstream:
        raise UsageError("name a program, as in `cachetui record -- python agent.py`, or a server with --upstream")
    if not 0 <= options.port < 2**16:
        raise UsageError("--port must be from 0 to 65535")
    if command and not shutil.which(command[0]):
        say(f"{command[0]}: command not found")
        return _NOT_FOUND
    log = CallLog(options.output)
    make_folder(log.folder)
    if command and Path(command[0]).stem == "claude" and not options.upstream:
        return _with_body_dump(command, log.folder)
    status = 0
    with suppress(KeyboardInterrupt):
        status = asyncio.run(_through_proxies(command, _upstreams(options.upstream), log, options.port))
    say(f"recorded {counted(log.count, 'call')} in {options.output}.")
    if command and not log.count:
        say(f"does the program honour {' or '.join(BASE_URLS)}? {SIGNED_CALLS}")
    return status


def _with_body_dump(command: list[str], folder: Path) -> int:
    """Claude Code behaves differently behind a proxy, and can write its own requests."""
    dump = Path(tempfile.mkdtemp(prefix=f"claude-{time.strftime('%Y%m%d-%H%M%S')}-", dir=folder))
    hide_from_git(dump)
    status = asyncio.run(run_program(command, {"OTEL_LOG_RAW_API_BODIES": f"file:{dump}"}))
    for path in dump.glob("*.json*"):
        path.chmod(0o600)
    say(f"Claude Code's requests are in {dump}.")
    return status


def _upstreams(named: str | None) -> dict[str, _Upstream]:
    if not named:
        return {name: _Upstream(url, url.raw_path_qs) for name, url in base_urls().items()}
    url = parse_url(named, "--upstream")
    path = url.path.rstrip("/")
    # Only OpenAI's SDK does not add the API's version itself.
    paths = dict.fromkeys(BASE_URLS, path.removesuffix("/v1")) | {"OPENAI_BASE_URL": path or "/v1"}
    return {name: _Upstream(url, url.with_path(base, keep_query=True).raw_path_qs) for name, base in paths.items()}


async def _through_proxies(command: list[str], upstreams: dict[str, _Upstream], log: CallLog, port: int) -> int:
    async with AsyncExitStack() as stack:
        origins: dict[URL, URL] = {}
        environment = {}
        for name, upstream in upstreams.items():
            server = upstream.url.with_path("")
            if server not in origins:
                origins[server] = await stack.enter_async_context(proxy(upstream.url, log, 0 if origins else port))
            environment[name] = f"{origins[server]}{upstream.base_path}".rstrip("/")
        if not command:
            say(f"recording until ctrl+c. Point clients at {' '.join(map('='.join, environment.items()))}")
            await asyncio.Event().wait()
        return await run_program(command, environment | loopback_exemption())
