"""A model of a cache that writes at markers and reads within a lookback behind them."""

from typing import NamedTuple

from msgspec import Struct

from cachetui.analysis.prompt import Prompt, Tree
from cachetui.providers.call import HOUR, SHORT, Marker, Usage
from cachetui.providers.rules import Rules

_ESTIMATE_ERROR = 0.5  # a read within this share of an estimated size is a hit on that entry


class Rung(NamedTuple):
    tokens: int
    idle: float


class Entry(Struct):
    tokens: int
    exact: bool
    weight: int
    lifetime: int
    touched: float | None
    readable: float | None  # once its writer's response had begun
    heir: "Entry | None" = None  # a longer entry through it, whose reads keep this one alive

    def idle(self, now: float | None) -> float | None:
        if now is None or self.touched is None:
            return None
        entry = self
        while now - self.touched > SHORT and entry.heir:
            entry = entry.heir
            self.touched, self.heir = max(self.touched, entry.touched or 0), entry
        return now - self.touched

    @property
    def expires(self) -> float | None:
        self.idle(float("inf"))
        return self.touched and self.touched + self.lifetime

    def explains(self, read: int) -> bool:
        return read == self.tokens or (not self.exact and abs(read - self.tokens) < _ESTIMATE_ERROR * self.tokens)


class Forecast(Struct, gc=False):
    read: int = 0
    exact: bool = True
    hit: Entry | None = None
    blocked: Entry | None = None  # a longer entry, expired or not yet readable
    ladder: tuple[Rung, ...] = ()


class MarkerCache:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._entries: dict[int, Entry] = {}

    def entry_at(self, prompt: Prompt, layer: int, key: int) -> Entry | None:
        return self._entries.get(prompt.head.salts[layer] ^ key)

    def look_up(self, prompt: Prompt, now: float | None, lookback: int, *, has_reply: bool = False) -> Forecast:
        """`has_reply`: the prompt echoes the last writer's response, which must then have begun."""
        forecast, head, tree, entries = Forecast(), prompt.head, self._tree, self._entries
        for marker in reversed(prompt.markers):
            layer, block = marker.layer, tree[marker.block]
            horizon = head.positions[layer] + block.position - lookback
            while head.positions[layer] + block.position > horizon and (block.depth or layer):
                if not block.depth:
                    layer -= 1
                    block = prompt.end_of(layer)
                    continue
                entry = entries.get(head.salts[layer] ^ block.key)
                if entry and _consider(entry, forecast, now, has_reply):
                    return forecast
                block = tree[block.parent]
        return forecast

    def record(
        self, prompt: Prompt, bill: Usage, hit: Entry | None, now: float | None, readable: float | None, rules: Rules
    ) -> Entry | None:
        """Applies a billed request. Returns the entry at its last marker."""
        cached = bill.read + bill.write
        if not cached or not prompt.markers:
            return None
        end = prompt.marked_weight(self._tree)
        if hit and not bill.looped and hit.explains(bill.read):
            hit.tokens, hit.exact, hit.touched = bill.read, True, now
            read_to = hit.weight
        else:
            read_to, hit = end * bill.read // cached, hit if bill.read else None
        passed = [hit] if hit else []
        for marker in prompt.markers:
            key, weight = prompt.head.salts[marker.layer] ^ marker.block, prompt.weight_at(marker, self._tree)
            entry, lifetime = self._entries.get(key), marker.lifetime or rules.lifetime or SHORT
            if entry and (weight <= read_to or (entry.idle(now) or 0) <= entry.lifetime):
                entry.touched = now
                if lifetime > entry.lifetime and weight > read_to:
                    entry.lifetime = lifetime
            else:
                tokens, exact = _size(prompt, marker, bill, weight, read_to, end)
                if tokens < rules.minimum and not exact and weight < end:
                    continue
                since = readable if weight > read_to else None
                entry = self._entries[key] = Entry(tokens, exact, weight, lifetime, now, since)
            passed.append(entry)
        longest = passed[-1]
        if not bill.looped:
            longest.tokens, longest.exact = cached, True
        for entry in passed:
            if entry.weight < longest.weight:
                entry.heir = longest
        return longest


def predicted_bill(
    prompt: Prompt, tree: Tree, rules: Rules, read: int, tokens: int, cached: int | None = None
) -> Usage:
    """What the rules would bill for a prompt of `tokens`, of which `cached` stand before the last marker."""
    if cached is None:
        cached = tokens * prompt.marked_weight(tree) // max(prompt.weight, 1)
    read = min(read, tokens)
    write = max(0, cached - read) if cached >= rules.minimum else 0
    long = max((prompt.weight_at(marker, tree) for marker in prompt.markers if marker.lifetime >= HOUR), default=0)
    write_long = min(write, max(0, cached * long // max(prompt.marked_weight(tree), 1) - read))
    return Usage(read, write, tokens - read - write, write_long=write_long)


def _consider(entry: Entry, forecast: Forecast, now: float | None, has_reply: bool) -> bool:
    """Notes an entry, longest first. True once no shorter one can matter."""
    idle = entry.idle(now) or 0
    if forecast.hit is None:
        if idle > entry.lifetime or (not has_reply and now and entry.readable and now < entry.readable):
            forecast.blocked = forecast.blocked or entry
        else:
            forecast.hit, forecast.read, forecast.exact = entry, entry.tokens, entry.exact
    if (idle < forecast.ladder[-1].idle) if forecast.ladder else idle > SHORT:
        forecast.ladder += (Rung(entry.tokens, idle),)
    return forecast.hit is not None and idle <= SHORT


def _size(prompt: Prompt, marker: Marker, bill: Usage, weight: int, read_to: int, end: int) -> tuple[int, bool]:
    """The tokens up to a marker: billed if the bill has a figure there, and interpolated otherwise."""
    if weight == end:
        return bill.read + bill.write, not bill.looped
    if bill.write_long and marker is next((last for last in reversed(prompt.markers) if last.lifetime >= HOUR), None):
        return bill.read + bill.write_long, not bill.looped
    if weight <= read_to:
        return bill.read * weight // max(read_to, 1), False
    return bill.read + bill.write * (weight - read_to) // max(end - read_to, 1), False
