"""Plain models of self-hosted servers, which share no code with the product, and chats that take turns on one."""

from collections import OrderedDict
from os.path import commonprefix

from billing import compact
from traffic import Chat, Traffic

LOCAL = "http://localhost:8000/v1/chat/completions"
PUBLIC = "https://llm.example.com/v1/chat/completions"
VLLM, OLLAMA, LLAMA_CPP = "vllm-0.32.0-42183675", "fp_ollama", "b9222-3c585b3"
TOKEN = 4  # bytes


def rendered(request):
    """As most templates do it, with the tools behind the system prompt."""
    first, *rest = map(compact, request["messages"])
    return (first + compact(request.get("tools", "")) + "".join(rest)).encode()


def usage(prompt, cached):
    return {"prompt_tokens": len(prompt) // TOKEN, "prompt_tokens_details": {"cached_tokens": cached}}


class Pool:
    """Whole blocks. The one used longest ago goes first, and of one prompt the last."""

    def __init__(self, tokens=10**9, block=16, template=rendered):
        self.most, self.block, self.template = tokens // block, block, template
        self.blocks = OrderedDict()

    def bill(self, request, now):
        prompt, size, keys = self.template(request), self.block * TOKEN, [0]
        for end in range(size, len(prompt) + 1, size):
            keys.append(hash((keys[-1], prompt[end - size : end])))
        hits = next((index for index, key in enumerate(keys[1:]) if key not in self.blocks), len(keys) - 1)
        for key in reversed(keys[1:]):
            self.blocks[key] = None
            self.blocks.move_to_end(key)
        while len(self.blocks) > self.most:
            self.blocks.popitem(last=False)
        return usage(prompt, hits * self.block)


class Slots:
    """One prompt each. A prompt takes the slot that has most of it, or else the one used longest ago."""

    def __init__(self, count):
        self.slots = [b""] * count

    def bill(self, request, now):
        prompt = rendered(request)
        slot = max(self.slots, key=lambda held: len(commonprefix([held, prompt])))
        slot = slot if 10 * len(commonprefix([slot, prompt])) > len(prompt) else self.slots[0]
        self.slots.remove(slot)
        self.slots.append(prompt)
        return usage(prompt, len(commonprefix([slot, prompt])) // TOKEN)


class Replicas:
    def __init__(self, *caches):
        self.caches = list(caches)

    def bill(self, request, now):
        self.caches.append(self.caches.pop(0))
        return self.caches[0].bill(request, now)


class Served(Traffic):
    def __init__(self, cache, fingerprint=VLLM, url=LOCAL, seed=1):
        super().__init__(seed, cache, url)
        self.fingerprint = fingerprint

    def send(self, request, **options):
        own = {"id": self.id("chatcmpl"), "output": 0, "system_fingerprint": self.fingerprint}
        return super().send(request, **own | options)

    def chats(self, count, rounds=2, system=None):
        chats = [Chat(self, "qwen3", system or self.words(8000)) for _ in range(count)]
        for chat in chats * rounds:
            chat.step()
        return self

    def without_counts(self):
        for line in self.lines:
            del line["response"]["usage"]["prompt_tokens_details"]
        return self
