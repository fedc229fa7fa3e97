"""A stand-in provider that keeps its own log, by a clock that a test can move on."""

import json

from apis import CHAT, MESSAGES, RESPONSES
from billing import AutomaticCache, MarkedCache, compact
from traffic import START, mark, stamp, text
from upstream import Upstream


class OpenAICache:
    """From GPT-5.6, entries end at breakpoints and at the last message, as they do at Anthropic's markers."""

    def __init__(self):
        self.automatic, self.marked = AutomaticCache(step=512), MarkedCache()

    def bill(self, request, now):
        if request["model"] != "gpt-5.6":
            return self.automatic.bill(request, now)
        messages = [{"role": item["role"], "content": _marked_blocks(item["content"])} for item in request["input"]]
        scope = compact([request["model"], request.get("prompt_cache_key")])
        usage = self.marked.bill(mark({"model": scope, "messages": messages}), now)
        read, write = usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"]
        details = {"cached_tokens": read, "cache_write_tokens": write}
        return {"prompt_tokens": read + write + usage["input_tokens"], "prompt_tokens_details": details}


def _marked_blocks(content):
    parts = [text(content)] if isinstance(content, str) else content
    return [mark(text(part["text"])) if "prompt_cache_breakpoint" in part else text(part["text"]) for part in parts]


class Metered(Upstream):
    def __init__(self, pause=10):
        super().__init__()
        self.openai.cache = OpenAICache()
        self.now, self.pause, self.lines = START, pause, []

    def answer(self, path, request):
        self.now += self.pause
        self.anthropic.now = self.openai.now = self.now
        answer = super().answer(path, request)
        url = CHAT if "completions" in path else RESPONSES if "responses" in path else MESSAGES
        response = answer if request.get("stream") else json.loads(answer)
        self.lines.append({"timestamp": stamp(self.now), "url": url, "request": request, "response": response})
        return answer

    def log(self):
        return self.anthropic.encode(self.lines)
