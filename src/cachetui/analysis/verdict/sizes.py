"""How many of the tokens that a turn paid for had been sent before. Bills give the figure wherever they can."""

from cachetui.analysis.cache.entries import Forecast
from cachetui.analysis.matching.match import Match
from cachetui.analysis.thresholds import ESTIMATE_ERROR, FRAMING
from cachetui.analysis.turn import Turn


def resent_of(turn: Turn, match: Match, forecast: Forecast, kept: float, lead: float | None) -> tuple[int, bool]:
    """With whether the figure is billed and not estimated.

    `kept` is the weight that the baseline had too. `lead` is the part of it between the last common block and the
    change, if the prompts were reread.
    """
    bill, baseline, prompt = turn.bill, match.turn, turn.prompt
    before = _content(baseline) - _newly_cleared(turn, baseline)
    if baseline.bill.looped and bill.read and not match.overlap:
        return 0, False  # its counts include passes that this request does not repeat
    if prompt is None or baseline.prompt is None:
        return max(0, min(before, bill.prompt) - bill.read), before <= bill.prompt
    if not match.overlap and not baseline.bill.looped:
        return max(0, min(before, bill.prompt) - bill.read), True
    read_to, old = _end_of_read(turn, match, forecast, lead), baseline.prompt.weight
    if kept <= read_to:
        return 0, False
    if (blocked := forecast.blocked) and blocked.exact and blocked.weight >= kept:
        return max(0, min(blocked.tokens, bill.prompt) - bill.read), True
    if not baseline.bill.looped and (old - kept) * bill.prompt < FRAMING * prompt.weight:
        return max(0, min(before, bill.prompt) - bill.read), True
    # The prompt with less else in it is the better measure.
    shorter, unread = (old, before - bill.read) if old < prompt.weight else (prompt.weight, bill.paid)
    if baseline.bill.looped:
        shorter, unread = prompt.weight, bill.paid
    return max(0, min(bill.paid, round(unread * (kept - read_to) / max(1, shorter - read_to)))), False


def shortfall_of(turn: Turn, match: Match, forecast: Forecast) -> int:
    """What the cache's rules promised to read, and the bill does not show as read."""
    expected, read, baseline = forecast.read, turn.bill.read, match.turn
    if read >= expected or not baseline.read_is_known:
        return 0
    if baseline.bill.looped and (read or not turn.rules.markers):
        return 0
    if not forecast.exact and read > (1 - ESTIMATE_ERROR) * expected:
        return 0
    return max(0, min(expected - _newly_cleared(turn, baseline), turn.bill.prompt) - read)


def never_cached(turn: Turn, match: Match, forecast: Forecast, resent: int) -> int:
    """Of the resent tokens, those behind the baseline's last marker, or past the last whole step of a prefix."""
    sent_before = turn.bill.read + resent
    if not turn.rules.markers:
        return sent_before - max(turn.bill.read, turn.rules.cacheable(sent_before))
    cached = max(turn.bill.read, match.turn.cached, forecast.read, forecast.blocked.tokens if forecast.blocked else 0)
    return max(0, sent_before - cached) if turn.continues else 0


def _end_of_read(turn: Turn, match: Match, forecast: Forecast, lead: float | None) -> float:
    """As a weight."""
    assert turn.prompt
    bill, hit = turn.bill, forecast.hit
    if hit and hit.explains(bill.read):
        return hit.weight
    estimate = bill.read * turn.prompt.weight / max(bill.prompt, 1)
    reads_to_the_byte = not turn.rules.markers and bill.read > (1 - ESTIMATE_ERROR) * forecast.read
    if lead is not None:
        return match.shared + lead if reads_to_the_byte and bill.read else min(estimate, match.shared + lead)
    return max(estimate, match.shared) if reads_to_the_byte and bill.read else estimate


def _content(turn: Turn) -> int:
    """Its prompt without the few tokens that the server puts behind a marker on the last block."""
    bill = turn.bill
    return bill.prompt - bill.uncached if turn.rules.markers and bill.uncached <= FRAMING else bill.prompt


def _newly_cleared(turn: Turn, baseline: Turn) -> int:
    return max(0, (turn.call.cleared or 0) - (baseline.call.cleared or 0))
