"""A self-hosted server in words: its hit rate, how much cache is enough, and where the time went."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from math import ceil
from operator import attrgetter

from cachetui.analysis.summary.capacity import Capacity, Size
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.waiting import NOTICEABLE, extra_wait
from cachetui.analysis.turn import Conversation, Turn
from cachetui.analysis.verdict.crowding import missed_stretch
from cachetui.display import counted, span, tokens
from cachetui.explain.titles import title_of
from cachetui.providers.metrics import Metrics
from cachetui.providers.servers import LLAMA_CPP, OLLAMA, Server

_MOST_OF_IT = 0.9  # of the ceiling
_CHATS = 0.1  # of the turns go on with a conversation, in traffic that is worth calling chats
_CONTEXT_STEP = 1024
_USUAL_SIMILARITY, _SIMILARITY_MARGIN = 0.1, 0.05  # of a prompt: llama-server picks a slot that holds as much
_NUMBER = attrgetter("number")
_NAMED, _TITLE_LENGTH = 3, 32


def size_in_words(count: int) -> str:
    """With a digit more than other counts have, since two sizes are held against each other."""
    return f"{count / 1000:.1f}k" if 1000 <= count < 99_950 else tokens(count)


def present_size(capacity: Capacity, metrics: Metrics | None) -> Size | None:
    return Size(metrics.cache_tokens) if metrics and metrics.cache_tokens else capacity.size


def hit_rates(capacity: Capacity | None, metrics: Metrics | None) -> list[str]:
    rates = []
    if capacity and (logged := capacity.turns.tally.totals.hit_rate) is not None:
        rates.append(f"{logged:.1%} in this log")
    if capacity:
        rates.append(f"{capacity.ceiling:.1%} at best, with no limit on the cache")
    if metrics and metrics.hit_rate is not None:
        rates.append(f"{metrics.hit_rate:.1%} by the server's count since it started")
    return rates


def enough(capacity: Capacity, size: Size | None) -> str:
    holds = f"The cache holds {'about ' if size.is_estimate else ''}{size_in_words(size.tokens)} tokens" if size else ""
    if not (needed := capacity.needed):
        return f"{holds + '. ' if holds else ''}Too little was sent twice for the size of the cache to matter."
    chats = sum(turn.continues for turn in capacity.turns) >= _CHATS * len(capacity.turns)
    kept = "every chat" if chats else "all that was sent again"
    if size and size.tokens >= needed:
        others = " Clients that are not in it must have taken the room." if capacity.evicted else ""
        return f"{holds}, and {size_in_words(needed)} are enough to keep {kept} in this log.{others}"
    if size and not _is_too_small(capacity, size):
        return f"{holds}, and nothing in this log was evicted from it."
    words = f"{holds}; {size_in_words(needed)}" if size else f"A cache of {size_in_words(needed)} tokens"
    words += f" {'would have kept' if _is_too_small(capacity, size) else 'keeps'} {kept}."
    most = next(point for point in capacity.curve if point.hit_rate >= _MOST_OF_IT * capacity.ceiling)
    if 2 * most.tokens <= needed and (size is None or size.tokens < most.tokens):
        words += f" {size_in_words(most.tokens)} would reach {_MOST_OF_IT:.0%} of the best hit rate."
    return words


def how_to_enlarge(capacity: Capacity, size: Size | None, server: Server) -> str | None:
    """None unless the cache has shown itself too small."""
    needed, step, slots = capacity.needed, capacity.rules.step, capacity.slots
    if not needed or not _is_too_small(capacity, size):
        return None
    if server is LLAMA_CPP and slots > 1:
        return f"{slots} chats were under way at once. {_llama_cpp_flags(capacity)}"
    if server is OLLAMA and slots > 1:
        return f"{slots} chats were under way at once. Set OLLAMA_NUM_PARALLEL={slots}."
    blocks = f"That is {ceil(needed / step):,} blocks of {step} tokens. " if server.pooled and step > 1 else ""
    return blocks + server.enlarge


def _llama_cpp_flags(capacity: Capacity) -> str:
    context = capacity.slots * ceil(capacity.longest / _CONTEXT_STEP) * _CONTEXT_STEP
    words = f"Start llama-server with -np {capacity.slots} and -c {context} or more."
    if (share := capacity.common_share) > _USUAL_SIMILARITY:
        similarity = min(share + _SIMILARITY_MARGIN, (share + 1) / 2)
        words += f" They share {share:.0%} of their prompts, so add -sps {similarity:.2f}, or all will pick one slot."
    return words


def _is_too_small(capacity: Capacity, size: Size | None) -> bool:
    """The server's counts decide, where the log has any."""
    if size and size.tokens >= (capacity.needed or 0):
        return False
    return bool(capacity.evicted or (size and capacity.turns.tally.totals.hit_rate is None))


def times(capacity: Capacity) -> Iterator[str]:
    timed = [turn for turn in capacity.turns if turn.call.prefill]
    if prefill := sum(turn.call.prefill or 0 for turn in timed):
        lost = sum(extra_wait(turn) or 0 for turn in timed)
        share = f", {span(lost)} of it on lost tokens" if lost >= NOTICEABLE else ""
        yield f"Prefill took {span(prefill)}{share}."
    if (queued := sum(turn.call.queued or 0 for turn in capacity.turns)) >= NOTICEABLE:
        yield f"Calls also waited {span(queued)} in the queue, which no loss includes."


def own_figures(metrics: Metrics) -> Iterator[str]:
    if metrics.caching_is_off:
        yield f"Prefix caching is switched off. {metrics.server.switch_on}"
    if metrics.first_token is not None:
        queued = f", {span(metrics.queued or 0)} of it in the queue" if (metrics.queued or 0) >= NOTICEABLE else ""
        yield f"The server's mean time to first token is {span(metrics.first_token)}{queued}."
    if metrics.computed is not None:
        work = f"{tokens(metrics.computed)} prompt tokens in {span(metrics.prefill or 0)}"
        yield f"The server has computed {work}. Its metrics give no hit rate or cache size."


def in_between(findings: Findings, turn: Turn) -> str | None:
    """The conversations that used the server's cache since this prompt last did, largest first."""
    stretch = missed_stretch(turn)
    if stretch is None:
        return None
    turns, least = findings.billed, turn.baseline.number if turn.baseline else 0
    since, until = bisect_right(turns, least, key=_NUMBER), bisect_left(turns, turn.number, key=_NUMBER)
    others = [other for other in turns[since:until] if other.reuse and other.cache_name == turn.cache_name]
    sizes: Counter[Conversation] = Counter()
    for other in others[-stretch.calls :]:
        sizes[other.conversation] = max(sizes[other.conversation], other.bill.prompt)
    named = [
        f"“{title_of(each, findings).short(_TITLE_LENGTH)}” ({tokens(size)})"
        for each, size in sizes.most_common(_NAMED)
    ]
    more = f" and {counted(len(sizes) - _NAMED, 'other conversation')}" if len(sizes) > _NAMED else ""
    return f"{', '.join(named)}{more}." if named else None
