"""A model of a cache that writes at markers and reads within a lookback behind them."""

from collections.abc import Iterator

from msgspec.structs import replace

from cachetui.analysis.cache.entries import NOTHING, Entry, Forecast, IdleEntry
from cachetui.analysis.cache.model import forecast_from_usage
from cachetui.analysis.journal import NO_JOURNAL, Journal
from cachetui.analysis.matching.match import Match
from cachetui.analysis.prompt import Prompt, Tree
from cachetui.analysis.thresholds import FIRST_BYTE, GRACE
from cachetui.analysis.turn import Request
from cachetui.providers.call import HOUR, SHORT, Marker, Usage


class MarkerCache:
    def __init__(self, tree: Tree, journal: Journal = NO_JOURNAL) -> None:
        self._tree = tree
        self._entries: dict[int, Entry] = journal.table()

    def copy(self) -> "MarkerCache":
        copy = MarkerCache(self._tree)
        copy._entries = self._entries.copy()
        return copy

    def entry_at(self, prompt: Prompt, layer: int, key: int) -> Entry | None:
        entry = self._entries.get(prompt.head.salts[layer] ^ key)
        return entry and self._refreshed(entry, float("inf"))

    def forecast(self, request: Request, match: Match | None, lead: float = 0) -> Forecast:
        prompt, now = request.prompt, request.call.started
        if prompt is None or (match and match.turn.prompt is None):
            return _forecast_from_usage(request, match) if match and not match.compaction else NOTHING
        writer_has_answered = match is not None and match.is_echoed_by(prompt)
        hit = blocked = None
        idle_entries: tuple[IdleEntry, ...] = ()
        for entry in self._within_reach(request, prompt):
            idle = _idle(entry, now) or 0
            if hit is None:
                too_soon = not writer_has_answered and now and entry.readable and now < entry.readable
                if idle > entry.lifetime or too_soon:
                    blocked = blocked or entry
                else:
                    hit = entry
            if (idle < idle_entries[-1].idle) if idle_entries else idle > SHORT:
                idle_entries += (IdleEntry(entry.tokens, idle),)
            if hit and idle <= SHORT:
                break
        if blocked and match and match.continues and blocked.weight > match.shared:
            blocked = None  # it is of a history that the conversation had left
        read, exact = (hit.tokens, hit.exact) if hit else (0, True)
        wanted = blocked or (match.turn.entry if match and match.continues else None)
        if wanted is None:
            return Forecast(read, exact, request.since(match.turn) if match else None, None, hit, None, idle_entries)
        wanted = self._refreshed(self._entries[wanted.key], now)
        return Forecast(read, exact, _idle(wanted, now), wanted.lifetime, hit, blocked, idle_entries)

    def record(
        self, request: Request, match: Match | None, bill: Usage, forecast: Forecast
    ) -> tuple[Entry | None, int | None]:
        prompt, rules = request.prompt, request.rules
        if prompt is None:
            inherited = match.turn.lifetime if match else None
            return None, bill.lifetime or inherited or (rules.lifetime if rules.marks_the_end else None)
        cached, hit, now = bill.read + bill.write, forecast.hit, request.call.started
        if not cached or not prompt.markers:
            return None, None
        end = prompt.marked_weight(self._tree)
        if forecast.blocked and forecast.blocked.tokens == bill.read:
            hit = forecast.blocked  # it lived longer, or was ready sooner, than the rules promise
        passed: dict[int, Entry] = {}
        read_to = end * bill.read // cached
        if hit and not bill.looped and hit.explains(bill.read):
            passed[hit.key], read_to = replace(hit, tokens=bill.read, exact=True, touched=now), hit.weight
        elif hit and bill.read:
            passed[hit.key] = hit
        for marker in prompt.markers:
            key = prompt.head.salts[marker.layer] ^ marker.block
            known = passed.get(key) or self._entries.get(key)
            if entry := self._marked(request, prompt, marker, known, bill, read_to, end):
                passed[key] = longest = entry
        if not bill.looped and (longest.tokens != cached or not longest.exact):
            passed[longest.key] = longest = replace(longest, tokens=cached, exact=True)
        for key, entry in passed.items():
            self._entries[key] = replace(entry, kept_alive_by=longest.key) if entry.weight < end else entry
        return longest, longest.lifetime

    def _within_reach(self, request: Request, prompt: Prompt) -> Iterator[Entry]:
        """Longest first."""
        head, tree, entries = prompt.head, self._tree, self._entries
        at_message_ends, outline = request.rules.reads_at_message_ends, request.call.outline
        lookback = 1 if at_message_ends and outline and outline.own_markers_only else request.rules.lookback
        for marker in reversed(prompt.markers):
            layer, block, passed_over = marker.layer, tree[marker.block], False
            horizon = head.positions[layer] + block.position - lookback
            while head.positions[layer] + block.position > horizon and (block.depth or layer):
                if not block.depth:
                    layer -= 1
                    block = prompt.end_of(layer)
                    continue
                if not passed_over and (entry := entries.get(head.salts[layer] ^ block.key)):
                    yield self._refreshed(entry, request.call.started)
                block, passed_over = tree[block.parent], at_message_ends and block.joined

    def _refreshed(self, entry: Entry, now: float | None) -> Entry:
        """The entry as the reads of longer ones have left it."""
        while now and entry.touched and now - entry.touched > SHORT and entry.kept_alive_by is not None:
            longer = self._entries.get(entry.kept_alive_by)  # a copy may have been made halfway through a call
            if not longer or (longer.written or 0) > entry.touched:  # it lapsed, and was written again without this one
                break
            touched = max(entry.touched, longer.touched or 0)
            if longer.kept_alive_by is None:
                return replace(entry, touched=touched)
            entry = self._entries[entry.key] = replace(entry, touched=touched, kept_alive_by=longer.kept_alive_by)
        return entry

    def _marked(
        self, request: Request, prompt: Prompt, marker: Marker, known: Entry | None, bill: Usage, read_to: int, end: int
    ) -> Entry | None:
        """The entry at a marker once the request is through. None if the prefix is too short for one."""
        call, weight = request.call, prompt.weight_at(marker, self._tree)
        now, was_written = call.started, weight > read_to
        lifetime = marker.lifetime or request.rules.lifetime or SHORT
        shortened = lifetime == HOUR and was_written and bill.lifetime == SHORT and not bill.write_long
        lifetime = SHORT if shortened else lifetime
        if known and not was_written:
            return replace(known, touched=now)
        if known and (_idle(self._refreshed(known, now), now) or 0) <= known.lifetime:
            return replace(known, touched=now, lifetime=max(lifetime, known.lifetime))
        tokens, exact = _size(prompt, marker, bill, weight, read_to, end)
        if tokens < request.rules.minimum and not exact and weight < end:
            return None
        readable = None
        if now and was_written:
            readable = now + (call.first_byte or min(call.duration or 0, FIRST_BYTE))
        key = prompt.head.salts[marker.layer] ^ marker.block
        return Entry(key, tokens, exact, weight, lifetime, now, now, readable, shortened)


def _idle(entry: Entry, now: float | None) -> float | None:
    return None if now is None or entry.touched is None else now - entry.touched


def _forecast_from_usage(request: Request, match: Match) -> Forecast:
    earlier = match.turn
    # Codex may leave out what was written, but a server that marks the end has written it all.
    tokens = earlier.bill.prompt if request.rules.marks_the_end else earlier.cached
    # Where the bill does not say which lifetime was bought, only the longest proves anything.
    longest = HOUR if (request.since(earlier) or 0) > HOUR + GRACE else None
    return forecast_from_usage(request, match, tokens, earlier.lifetime or longest)


def _size(prompt: Prompt, marker: Marker, bill: Usage, weight: int, read_to: int, end: int) -> tuple[int, bool]:
    """The tokens up to a marker: billed if the bill has a figure there, and interpolated otherwise."""
    if weight == end:
        return bill.read + bill.write, not bill.looped
    if bill.write_long and marker is next((last for last in reversed(prompt.markers) if last.lifetime >= HOUR), None):
        return bill.read + bill.write_long, not bill.looped and bill.lifetime is not None
    if weight <= read_to:
        return bill.read * weight // max(read_to, 1), False
    return bill.read + bill.write * (weight - read_to) // max(end - read_to, 1), False
