"""What recording adds to a call."""

import json
import subprocess
import time
from statistics import median

from measure import CACHETUI, row
from traffic import Agent, Traffic
from upstream import Upstream


def recorder(options, work):
    import anthropic

    from cachetui import Recorder

    call = Agent(Traffic(7)).run(100).request() | {"stream": True}
    with Upstream() as upstream:
        canned = upstream.answer("", call)
        upstream.answer = lambda path, request: canned
        record = [*CACHETUI, "record", "-o", work / "proxied", "--upstream", upstream.url]
        with subprocess.Popen(record, stderr=subprocess.PIPE, text=True) as proxy:
            url = proxy.stderr.readline().partition("ANTHROPIC_BASE_URL=")[2].split()[0]
            clients = {
                "direct": anthropic.Anthropic(base_url=upstream.url),
                "`Recorder`": anthropic.Anthropic(base_url=upstream.url, middleware=[Recorder(work / "direct")]),
                "`record`": anthropic.Anthropic(base_url=url),
            }
            times = {name: [] for name in clients}
            for _ in range(100):
                for name, client in clients.items():
                    time.sleep(0.01)
                    started = time.perf_counter()
                    list(
                        client.post(
                            "/v1/messages", body=call, cast_to=object, stream=True, stream_cls=anthropic.Stream[object]
                        )
                    )
                    times[name].append(time.perf_counter() - started)
            proxy.terminate()
    direct = median(times.pop("direct"))
    for name, seconds in times.items():
        row(
            f"{name}, a streamed call of {len(json.dumps(call)) // 1000} KB",
            f"{(median(seconds) - direct) * 1000:+.1f} ms",
            f"on {direct * 1000:.1f} ms",
        )
