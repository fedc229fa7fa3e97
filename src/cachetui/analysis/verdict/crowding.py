"""What a short read on a self-hosted server says about its capacity."""

from cachetui.analysis.cache.lru import Stretch
from cachetui.analysis.thresholds import ESTIMATE_ERROR, FRAMING, MOST_BYTES_PER_TOKEN
from cachetui.analysis.turn import Turn
from cachetui.providers.samples import LONG
from cachetui.providers.servers import OLLAMA


def missed_stretch(turn: Turn) -> Stretch | None:
    """That of the middle of what went unread. Its ends may lie a little off, in text that others have used since."""
    return turn.reuse.at(_middle(turn)) if turn.reuse else None


def is_crowded_out(turn: Turn) -> bool:
    """Any other prompt can take a slot. A pool has to fill, so it keeps what lies well within what it has held."""
    stretch = missed_stretch(turn)
    if not (turn.reuse and stretch and stretch.ahead > FRAMING):
        return False
    size = turn.rules.cache_tokens or turn.reuse.held
    return not turn.rules.own_server.pooled or stretch.depth(_middle(turn)) > (1 - ESTIMATE_ERROR) * size


def lost_all_its_own(turn: Turn) -> bool:
    """It read just what the prompts that crowded it out have too, such as their system prompt."""
    stretch = missed_stretch(turn)
    return stretch is not None and is_crowded_out(turn) and turn.bill.read <= stretch.start + FRAMING


def is_cut_to_fit(turn: Turn) -> bool:
    """Ollama drops old messages past its context length with no word of it, but for a count that stops growing."""
    baseline = turn.baseline
    if turn.rules.server != OLLAMA.name or not (baseline and baseline.prompt and turn.prompt):
        return False
    if not (turn.logged and baseline.logged and turn.continues and turn.shared == baseline.prompt.weight):
        return False
    uncounted = turn.prompt.weight - MOST_BYTES_PER_TOKEN * (turn.bill.prompt - baseline.bill.prompt) - turn.shared
    return uncounted >= LONG


def _middle(turn: Turn) -> int:
    return (turn.bill.read + (turn.expected_read or 0)) // 2
