"""The servers that people host themselves: how each keeps its cache, and what to tell someone who runs it."""

from typing import NamedTuple


class Server(NamedTuple):
    name: str
    title: str
    pooled: bool  # all prompts share one pool, which drops what was used longest ago. Otherwise each takes a slot
    step: int | None  # of its reads, where no setting changes it
    count_flag: str  # how to get a cached count in its responses
    enlarge: str
    switch_on: str
    template: str  # how to see a prompt as its template renders it, and to change that
    affinity: str = "Have the load balancer send each conversation to one replica, by a hash of its session."


VLLM = Server(
    "vllm",
    "vLLM",
    pooled=True,
    step=None,
    count_flag="start vLLM with --enable-prompt-tokens-details",
    enlarge="Enlarge vLLM's cache: raise --gpu-memory-utilization or --kv-cache-memory-bytes, halve its entries with "
    "--kv-cache-dtype fp8, or add main memory with --kv-offloading-size.",
    switch_on="Start vLLM with --enable-prefix-caching.",
    template="Send return_prompt_text to see the rendered prompt, and give vLLM a mended --chat-template.",
)
SGLANG = Server(
    "sglang",
    "SGLang",
    pooled=True,
    step=None,
    count_flag="start SGLang with --enable-cache-report",
    enlarge="Enlarge SGLang's cache: raise --mem-fraction-static, or add main memory with --enable-hierarchical-cache.",
    switch_on="Start SGLang without --disable-radix-cache.",
    template="Give SGLang a mended --chat-template.",
    affinity="Put the replicas behind SGLang's router with --policy cache_aware, or route by a hash of the session.",
)
LLAMA_CPP = Server(
    "llama.cpp",
    "llama.cpp",
    pooled=False,
    step=1,
    count_flag="upgrade llama-server to a build that reports timings.cache_n",
    enlarge="Let llama-server keep displaced prompts with a larger --cache-ram, or give each chat a slot with -np. "
    "If chats share much of their prompt, also raise -sps above that share, or they take each other's slots.",
    switch_on="Start llama-server without --no-cache-prompt. A sliding-window model also needs --swa-full.",
    template="POST the request to /apply-template to see it rendered, and give llama-server a --chat-template-file.",
)
OLLAMA = Server(
    "ollama",
    "Ollama",
    pooled=False,
    step=1,
    count_flag="upgrade to Ollama 0.33.3 or later",
    enlarge="Give each chat a slot: raise OLLAMA_NUM_PARALLEL.",
    switch_on="Keep the model loaded between calls: raise OLLAMA_KEEP_ALIVE, and do not send keep_alive: 0.",
    template="See it with `ollama show --template`, and set a mended TEMPLATE in a Modelfile.",
)
CONTEXT_LENGTH = "Raise OLLAMA_CONTEXT_LENGTH or the request's num_ctx, or trim the history yourself in large steps."
SERVERS = {server.name: server for server in (VLLM, SGLANG, LLAMA_CPP, OLLAMA)}
UNKNOWN = Server(
    "",
    "The server",
    pooled=False,  # it may be either, and a slot is lost more easily
    step=None,
    count_flag=f"{VLLM.count_flag}, {SGLANG.count_flag}, or {OLLAMA.count_flag}",
    enlarge="Give the server more memory or slots for its cache. Name it with --server to get its own flags.",
    switch_on="Switch the server's prefix caching on. Name it with --server to get its own flags.",
    template="Look at the prompt as the server renders it, and give the server a mended chat template.",
)
