"""Holds the usage in the log against its request, and settles the bill that a turn is judged on."""

from msgspec.structs import replace

from cachetui.analysis.cache.entries import Forecast
from cachetui.analysis.journal import Journal
from cachetui.analysis.matching.match import Match
from cachetui.analysis.prompt import Prompt, Tree
from cachetui.analysis.thresholds import BYTES_PER_TOKEN, FRAMING, GROWTH_ERROR, MOST_BYTES_PER_TOKEN, NOISE
from cachetui.analysis.turn import Request
from cachetui.analysis.verdict.doubts import Doubt
from cachetui.providers.call import HOUR, Route, Usage
from cachetui.providers.rules import Rules

NO_BILL = Usage()


class Bills:
    def __init__(self, tree: Tree, journal: Journal) -> None:
        self._tree = tree
        # Hosts and models that have reported a cached count, and routes with fewer tokens uncached than cached.
        self._counts_reads: dict[tuple[str, str], bool] = journal.table()
        self._counts_once: dict[Route, bool] = journal.table()

    def trusted(self, request: Request, match: Match | None, forecast: Forecast) -> tuple[Usage, Doubt | None]:
        usage, prompt, route = request.call.usage, request.prompt, request.call.route
        if usage and (usage.counted or usage.write):
            self._counts_reads[route.host, route.model] = True
            uncounted = False
        else:
            # Hosted APIs leave out a count of 0. A self-hosted server leaves out any until a flag is set.
            due = forecast.read or (prompt.markers if prompt and request.shows_markers else request.rules.markers)
            uncounted = request.rules.self_hosted or bool(due and (route.host, route.model) not in self._counts_reads)
        if prompt is None:
            if usage and uncounted:
                read = min(usage.prompt, match.turn.bill.prompt) if match else 0
                return Usage(read, 0, usage.prompt - read), Doubt.NO_CACHED_COUNT
            return (usage.first_pass or usage, None) if usage else (NO_BILL, Doubt.NO_USAGE)
        match = match if match and match.turn.prompt else None
        if usage is None or self._is_a_stub(request, usage, prompt, match):
            tokens, doubt = _expected_size(prompt, match), Doubt.STUB if usage else Doubt.NO_USAGE
            return _predicted_bill(prompt, self._tree, request.rules, forecast.read, tokens), doubt
        if uncounted:
            predicted = _predicted_bill(prompt, self._tree, request.rules, forecast.read, usage.prompt)
            return predicted, Doubt.NO_CACHED_COUNT
        bill = usage.first_pass or usage
        if bill.uncached < bill.read + bill.write:
            self._counts_once[route] = True
        elif route not in self._counts_once and self._counts_twice(request, bill, prompt, match):
            return replace(bill, uncached=bill.uncached - bill.read - bill.write), Doubt.COUNTED_TWICE
        return bill, None

    def _is_a_stub(self, request: Request, usage: Usage, prompt: Prompt, match: Match | None) -> bool:
        """Far too few tokens for its text, or the very figures of a much shorter request."""
        if usage.read or usage.write or prompt.weight < NOISE * BYTES_PER_TOKEN:
            return False
        if usage.prompt < min(NOISE, prompt.weight / MOST_BYTES_PER_TOKEN):
            text = sum(block.size for blocks in prompt.layers(self._tree) for block in blocks if block.kind.is_text)
            if usage.prompt < text / MOST_BYTES_PER_TOKEN:
                return True
        if match is None or match.turn.call.usage != usage or request.rules.self_hosted:
            return False
        return match.continues and prompt.last.round > match.prompt.last.round and prompt.weight > match.prompt.weight

    def _counts_twice(self, request: Request, bill: Usage, prompt: Prompt, match: Match | None) -> bool:
        """Some gateways answer in Anthropic's shape with OpenAI's count: `input_tokens` is the whole prompt."""
        cached = bill.read + bill.write
        if cached < NOISE or bill.looped or not request.call.route.dialect.startswith("anthropic"):
            return False
        if prompt.marked_weight(self._tree) == prompt.weight and bill.uncached - cached <= FRAMING:
            return True
        if match is None or match.shared < match.prompt.weight / 2:
            return False
        before = match.turn.bill.prompt
        if 0 <= match.turn.usage.uncached - bill.read <= request.rules.step + FRAMING:
            before = match.turn.usage.uncached  # it read just that, so that was all of it
        return abs(bill.uncached - before * prompt.weight / match.prompt.weight) < GROWTH_ERROR * cached


def _predicted_bill(prompt: Prompt, tree: Tree, rules: Rules, read: int, tokens: int) -> Usage:
    """What the rules would bill for a prompt of `tokens`."""
    cached = tokens * prompt.marked_weight(tree) // max(prompt.weight, 1)
    read = min(read, tokens)
    write = max(0, cached - read) if cached >= rules.minimum else 0
    long = max((prompt.weight_at(marker, tree) for marker in prompt.markers if marker.lifetime >= HOUR), default=0)
    write_long = min(write, max(0, cached * long // max(prompt.marked_weight(tree), 1) - read))
    return Usage(read, write, tokens - read - write, write_long=write_long)


def _expected_size(prompt: Prompt, match: Match | None) -> int:
    """With no bill of its own, a prompt is sized like its baseline."""
    if match and match.prompt.weight and not match.turn.bill.looped:
        return round(prompt.weight * match.turn.bill.prompt / match.prompt.weight)
    return round(prompt.weight / BYTES_PER_TOKEN)
