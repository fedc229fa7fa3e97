"""A model of one self-hosted server's cache, whose block size and capacity show only in its counts."""

from math import gcd

from msgspec.structs import replace

from cachetui.analysis.cache.entries import Forecast
from cachetui.analysis.cache.lru import Placed, Stack
from cachetui.analysis.cache.reuse import Reuse
from cachetui.analysis.journal import Journal
from cachetui.analysis.matching.match import Match
from cachetui.analysis.thresholds import EXACT_NOISE, LARGEST_USUAL_BLOCK, NOISE, SMALLEST_BLOCK
from cachetui.analysis.turn import Request
from cachetui.providers.call import Usage
from cachetui.providers.rules import Rules


class ServerCache:
    def __init__(self, journal: Journal) -> None:
        self._journal, self._stack = journal, Stack(journal)
        self._placed: dict[int, Placed] = journal.table()  # by turn id
        self._divisor = 0  # of every read
        self._step = LARGEST_USUAL_BLOCK
        self._rules: dict[tuple[Rules, int], Rules] = {}
        self._held = self._edge = 0
        self._has_read = False

    def with_its_step(self, request: Request, match: Match | None) -> Request:
        """The request under rules with the block size that the reads show, its own included."""
        rules, usage = request.rules, request.call.usage
        if not rules.learns_step:
            return request
        if usage and usage.read:
            self._learn(usage.read, match.turn.bill.prompt - usage.read if match and not match.overlap else 0)
        if not self._divisor:
            return request
        if (rules, self._step) not in self._rules:
            self._rules[rules, self._step] = replace(rules, step=self._step)
        return replace(request, rules=self._rules[rules, self._step])

    def use(self, request: Request, match: Match | None, bill: Usage, forecast: Forecast) -> Reuse:
        rules, usage = request.rules, request.call.usage
        earlier = self._placed.get(match.turn.id) if match else None
        promised = forecast.read if earlier else 0
        shared = min(max(promised, bill.read), earlier.tokens) if earlier else 0
        if earlier and shared >= rules.cacheable(earlier.tokens) > 0:
            shared = earlier.tokens
        shared = min(shared, bill.prompt)
        self._placed[request.id], stretches = self._stack.use(bill.prompt, bill.output, earlier, shared)
        self._journal.keep(self, "_has_read", "_held", "_edge")
        is_counted = usage is not None and usage.counted
        self._has_read |= is_counted and bill.read > 0
        self._held = max(self._held, bill.prompt if usage else 0)
        reuse = Reuse(max(rules.cacheable(shared), bill.read), stretches, self._held, self._has_read)
        return self._measured(reuse, min(bill.read, promised), promised, rules.step) if is_counted else reuse

    def _learn(self, read: int, unread: int) -> None:
        """A block divides every read. One larger than usual is believed where it makes a short read a whole one."""
        largest = NOISE if self._divisor in (0, read) else read  # every number divides itself
        self._journal.keep(self, "_divisor", "_step")
        self._divisor = gcd(self._divisor, read)
        self._step = gcd(self._step, self._divisor)
        if unread >= self._step:
            least = unread - unread % SMALLEST_BLOCK + SMALLEST_BLOCK
            sizes = range(least, min(largest, self._divisor) + 1, SMALLEST_BLOCK)
            self._step = next((size for size in sizes if not self._divisor % size), self._step)

    def _measured(self, reuse: Reuse, read: int, promised: int, step: int) -> Reuse:
        """Learns from how deep the read went."""
        stretch = reuse.at(read - 1) if read else None
        if stretch is None:
            return reuse
        depth = stretch.depth(read)
        self._held = max(self._held, depth)
        unread = min(promised, stretch.end) - read
        if not stretch.ahead or read < stretch.start + EXACT_NOISE or unread < max(step, SMALLEST_BLOCK):
            return reuse
        last, self._edge = self._edge, depth
        return replace(reuse, edge=depth, at_the_last_edge=abs(depth - last) < EXACT_NOISE)
