"""What a server's Prometheus metrics say about its cache."""

import re
from collections import defaultdict
from math import isfinite
from typing import NamedTuple

from cachetui.providers.servers import LLAMA_CPP, SGLANG, VLLM, Server

# A server writes thousands of lines, and the parser is slow enough to hold up a screen.
_WANTED = re.compile(
    r"^[ \t]*(?:vllm|sglang|llamacpp)[:_](?:gpu_)?(?:prefix_cache_(?:queries|hits)(?:_total)?|cache_config_info"
    r"|(?:cached|prompt)_tokens_total|prompt_seconds_total|max_total_num_tokens"
    r"|(?:time_to_first_token|(?:request_)?queue_time)_seconds_(?:sum|count))[{ \t][^\r\n]{1,20000}",
    re.MULTILINE,
)
_MOST_LINES = 2000
_NAME = re.compile(r"([a-z]+)[:_](?:gpu_|request_)?(\w+?)(?:_total)?")
_SERVERS = {"vllm": VLLM, "sglang": SGLANG, "llamacpp": LLAMA_CPP}


class Metrics(NamedTuple):
    """Counts and means are since the server started, over all its models and engines."""

    server: Server
    sent: float | None = None  # tokens, where the server also counts those that it read
    read: float = 0
    cache_tokens: int | None = None  # of its largest cache
    caching_is_off: bool = False
    first_token: float | None = None  # seconds
    queued: float | None = None
    computed: float | None = None  # tokens, and the seconds that took
    prefill: float | None = None

    @property
    def hit_rate(self) -> float | None:
        return min(1, self.read / self.sent) if self.sent else None


def parse_metrics(text: str) -> Metrics:
    """Raises `ValueError` if it holds none of a known server's."""
    from prometheus_client.parser import text_string_to_metric_families

    sums, sizes = defaultdict[str, float](float), list[float]()
    server, is_off, lines = None, False, _WANTED.findall(text.replace("\r", "\n"))
    if len(lines) > _MOST_LINES:
        raise ValueError(f"it has over {_MOST_LINES:,} series about caches")
    try:
        samples = [sample for family in text_string_to_metric_families("\n".join(lines)) for sample in family.samples]
    except (ValueError, IndexError) as error:
        raise ValueError("it is not valid Prometheus text") from error
    for sample in samples:
        if (name := _NAME.fullmatch(sample.name)) and isfinite(sample.value) and sample.value >= 0:
            server = _SERVERS[name[1]]
            sums[name[2]] += sample.value
            if name[2] == "cache_config_info":
                sizes.append(_configured_size(sample.labels))
                is_off |= sample.labels.get("enable_prefix_caching") == "False"
            elif name[2] == "max_total_num_tokens":
                sizes.append(sample.value)
    if server is None:
        raise ValueError("it holds no metrics of vLLM, SGLang or llama.cpp")
    if server is LLAMA_CPP:
        return Metrics(server, computed=sums["prompt_tokens"], prefill=sums["prompt_seconds"])
    sent, read = ("prefix_cache_queries", "prefix_cache_hits") if server is VLLM else ("prompt_tokens", "cached_tokens")
    first_token, queued = _mean(sums, "time_to_first_token_seconds"), _mean(sums, "queue_time_seconds")
    return Metrics(server, sums[sent], sums[read], int(max(sizes, default=0)) or None, is_off, first_token, queued)


def _configured_size(labels: dict[str, str]) -> int:
    def number(name: str) -> int:
        return int(labels[name]) if re.fullmatch("[0-9]{1,15}", labels.get(name, "")) else 0

    return number("kv_cache_size_tokens") or number("num_gpu_blocks") * number("block_size")


def _mean(sums: dict[str, float], histogram: str) -> float | None:
    count = sums[f"{histogram}_count"]
    return sums[f"{histogram}_sum"] / count if count >= 1 else None
