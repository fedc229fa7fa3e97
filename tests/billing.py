"""Two plain models of a provider's cache, which share no code with the product. They bill all synthetic traffic."""

import json
from itertools import accumulate
from os.path import commonprefix

LOOKBACK = 20
RESPONSE_BEGINS = 1.5  # seconds


def count_tokens(text):
    """Denser for text beyond ASCII, as real tokenisers are."""
    return round((len(text.encode()) + 2 * (len(text.encode()) - len(text))) / 3.8)


def compact(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class MarkedCache:
    def __init__(self, minimum=1024):
        self.minimum = minimum
        self.entries = {}  # prefix: [readable from, last use, lifetime]

    def bill(self, request, now):
        pieces, lifetimes = self._flatten(request)
        prefixes = list(accumulate((piece for piece, _ in pieces), lambda a, b: hash((a, b)), initial=request["model"]))
        sizes = list(accumulate((size for _, size in pieces), initial=0))
        lifetimes = {end: lifetime for end, lifetime in lifetimes.items() if sizes[end] >= self.minimum}
        alive = [end for end, prefix in enumerate(prefixes) if self._is_alive(prefix, now)]
        hit = max((end for end in alive if any(0 <= marker - end < LOOKBACK for marker in lifetimes)), default=0)
        for end in alive:
            if end <= hit:
                self.entries[prefixes[end]][1] = now
        written, paid_to = {300: 0, 3600: 0}, hit
        for end, lifetime in sorted(lifetimes.items()):
            if end not in alive:
                self.entries[prefixes[end]] = [now + RESPONSE_BEGINS, now, lifetime]
            if end > hit:
                written[lifetime] += sizes[end] - sizes[paid_to]
                paid_to = end
        return {
            "input_tokens": sizes[-1] - sizes[paid_to] + 2,
            "cache_read_input_tokens": sizes[hit],
            "cache_creation_input_tokens": sizes[paid_to] - sizes[hit],
            "cache_creation": {"ephemeral_5m_input_tokens": written[300], "ephemeral_1h_input_tokens": written[3600]},
        }

    def _is_alive(self, prefix, now):
        readable, used, lifetime = self.entries.get(prefix, (0, 0, -1))
        return readable <= now <= used + lifetime

    @staticmethod
    def _flatten(request):
        def blocks(content):
            return [{"type": "text", "text": content}] if isinstance(content, str) else content

        settings = compact([request.get(key) for key in ("thinking", "tool_choice", "output_config")])
        placed = [("tools", tool) for tool in request.get("tools", []) if not tool.get("defer_loading")]
        placed += [("system", b) for b in blocks(request.get("system", [])) if "billing-header" not in b["text"][:30]]
        placed += [(m["role"] + settings, block) for m in request["messages"] for block in blocks(m["content"])]
        pieces, lifetimes = [], {}
        for end, (place, block) in enumerate(placed, 1):
            content = compact(sorted(item for item in block.items() if item[0] != "cache_control"))
            pieces.append((place + content, 1500 if block.get("type") == "image" else count_tokens(content)))
            if marker := block.get("cache_control") or (end == len(placed) and request.get("cache_control")):
                lifetimes[end] = 3600 if marker.get("ttl") == "1h" else 300
        return pieces, lifetimes


class AutomaticCache:
    def __init__(self, step=128, minimum=1024):
        self.step, self.minimum = step, minimum
        self.prompts = []

    def bill(self, request, now):
        history = "".join(map(compact, request.get("messages") or request.get("input") or request["contents"]))
        fields = ("model", "prompt_cache_key", "tools", "instructions", "systemInstruction")
        prompt = compact([request.get(field) for field in fields]) + history
        shared = max((count_tokens(commonprefix([prompt, earlier])) for earlier in self.prompts), default=0)
        self.prompts.append(prompt)
        cached = shared - shared % self.step if shared >= self.minimum else 0
        return {"prompt_tokens": count_tokens(prompt), "prompt_tokens_details": {"cached_tokens": cached}}
