"""Builds synthetic request logs."""

import copy
import json
import random
import re
from datetime import UTC, datetime

from billing import AutomaticCache, MarkedCache, compact

START = datetime(2026, 12, 1, 14, 0, tzinfo=UTC).timestamp()
ANTHROPIC = "https://api.anthropic.com/v1/messages"
OPENAI = "https://api.openai.com/v1/chat/completions"
_VOCABULARY = [
    "stock",
    "basket",
    "price",
    "lock",
    "commit",
    "if",
    "else",
    "not",
    "for",
    "in",
    "is",
    '"sku"',
    "재고",
    "가격",
    "naïve",
    "[]",
    "=>",
    "\\d+",
]


def text(words):
    return {"type": "text", "text": words}


def mark(block, ttl=None):
    return block | {"cache_control": {"type": "ephemeral"} | ({"ttl": ttl} if ttl else {})}


def miss(line, tokens=None):
    """The provider reads that many tokens fewer than it could have, or none at all."""
    usage = line["response"]["usage"]
    if "prompt_tokens" in usage:
        details = usage["prompt_tokens_details"]
        details["cached_tokens"] -= details["cached_tokens"] if tokens is None else tokens
        return line
    tokens = usage["cache_read_input_tokens"] if tokens is None else tokens
    usage["cache_creation_input_tokens"] += tokens
    usage["cache_read_input_tokens"] -= tokens
    return line


def unmarked(request):
    return json.loads(re.sub(r',"cache_control":\{[^}]*\}', "", compact(request)))


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def as_stream(message):
    """An Anthropic message as the text of its event stream."""
    events = [
        {
            "type": "message_start",
            "message": message | {"content": [], "usage": message["usage"] | {"output_tokens": 1}},
        }
    ]
    for index, block in enumerate(message["content"]):
        if block["type"] == "tool_use":
            start, kind, key, whole = block | {"input": {}}, "input_json_delta", "partial_json", compact(block["input"])
        else:
            start, kind, key, whole = text(""), "text_delta", "text", block["text"]
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        pieces = (whole[at : at + 20] for at in range(0, len(whole), 20))
        events += [{"type": "content_block_delta", "index": index, "delta": {"type": kind, key: p}} for p in pieces]
        events.append({"type": "content_block_stop", "index": index})
    ending = {
        "delta": {"stop_reason": message.get("stop_reason")},
        "usage": {"output_tokens": message["usage"]["output_tokens"]},
    }
    events += [{"type": "message_delta", **ending}, {"type": "message_stop"}]
    return "".join(f"event: {event['type']}\ndata: {compact(event)}\n\n" for event in events)


class Traffic:
    def __init__(self, seed=1, cache=None, url=None):
        self.dice = random.Random(seed)
        self.cache = cache or MarkedCache()
        self.url = url or (OPENAI if isinstance(self.cache, AutomaticCache) else ANTHROPIC)
        self.now = START
        self.lines = []

    def words(self, length):
        """About `length` characters, in lines."""
        lines = (" ".join(self.dice.choices(_VOCABULARY, k=12)) for _ in range(max(1, length // 60)))
        return "\n".join(lines)

    def ask(self, system, *blocks, model="claude-sonnet-4-6", **send):
        """A request of one message, which no other continues."""
        request = {"model": model, "system": system, "messages": [{"role": "user", "content": list(blocks)}]}
        return self.send(request, **send)

    def id(self, prefix):
        return f"{prefix}_{self.dice.randbytes(12).hex()}"

    def send(self, request, after=10, reply=None, output=100, **fields):
        """Logs a billed call, and returns its line. `fields` go into the response."""
        self.now += after
        request = copy.deepcopy(request)
        usage = self.cache.bill(request | {"model": fields.get("model", request["model"])}, self.now)
        response = {"id": self.id("msg"), "model": request["model"]}
        if "prompt_tokens" in usage:
            message = {"role": "assistant", "content": reply or "Done."}
            response |= {"choices": [{"index": 0, "message": message}], "usage": usage | {"completion_tokens": output}}
        else:
            response |= {"type": "message", "role": "assistant", "content": copy.deepcopy(reply) or [text("Done.")]}
            response["usage"] = usage | {"output_tokens": output}
        line = {"timestamp": stamp(self.now), "duration_ms": 3000, "url": self.url, "request": request}
        self.lines.append(line | {"status": 200, "response": response | fields})
        return self.lines[-1]

    def encode(self, lines=None):
        return "".join(compact(line) + "\n" for line in (self.lines if lines is None else lines)).encode()

    def save(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.encode())
        return path


class Agent:
    """A tool loop with markers at the end of its system prompt and on its newest block."""

    def __init__(self, traffic, task=None, model="claude-sonnet-4-6", system=None, tools=None, ttl=None):
        self.traffic, self.ttl = traffic, ttl
        self.options = {"model": model, "max_tokens": 2048}
        self.tools = [self.tool(name) for name in ("read", "edit", "run")] if tools is None else copy.deepcopy(tools)
        self.system = copy.deepcopy(system) or [text(traffic.words(6000))]
        self.messages = [{"role": "user", "content": [text(task or traffic.words(300))]}]

    def tool(self, name):
        schema = {"type": "object", "properties": {"path": {"type": "string"}, "depth": {"type": "integer"}}}
        return {"name": name, "description": self.traffic.words(600), "input_schema": schema}

    def request(self):
        last = self.messages[-1]
        newest = last | {"content": [*last["content"][:-1], mark(last["content"][-1], self.ttl)]}
        system = [*self.system[:-1], mark(self.system[-1], self.ttl)]
        return self.options | {"tools": self.tools, "system": system, "messages": [*self.messages[:-1], newest]}

    def step(self, request=None, *, say=None, tool="read", arguments=None, result=None, size=3000, **send):
        traffic = self.traffic
        use = {"type": "tool_use", "id": traffic.id("toolu"), "name": tool}
        use["input"] = arguments or {"path": traffic.id("file"), "depth": 1}
        reply = [text(say or traffic.words(120)), use]
        line = traffic.send(request or self.request(), reply=reply, **send)
        answer = {"type": "tool_result", "tool_use_id": use["id"], "content": result or traffic.words(size)}
        self.messages += [{"role": "assistant", "content": reply}, {"role": "user", "content": [answer]}]
        return line

    def run(self, steps, **options):
        for _ in range(steps):
            self.step(**options)
        return self


class Chat:
    """A conversation in OpenAI's Chat Completions."""

    def __init__(self, traffic, model="gpt-4o", system=None):
        self.traffic = traffic
        self.options = {"model": model}
        self.messages = [{"role": "system", "content": system or traffic.words(12000)}]

    def step(self, question=None, answer=None, **send):
        self.messages.append({"role": "user", "content": question or self.traffic.words(1500)})
        answer = answer or self.traffic.words(400)
        line = self.traffic.send(self.options | {"messages": self.messages}, reply=answer, **send)
        self.messages.append({"role": "assistant", "content": answer})
        return line

    def run(self, steps, **options):
        for _ in range(steps):
            self.step(**options)
        return self
