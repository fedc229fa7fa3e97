"""How often each part of a prompt changes, and how many versions of one preamble split the traffic."""

from collections import Counter, defaultdict
from contextlib import suppress
from typing import NamedTuple

from cachetui.analysis.diff.blocks import Differ
from cachetui.analysis.diff.overlap import Overlap
from cachetui.analysis.diff.texts import Texts
from cachetui.analysis.prompt import Prompt
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.thresholds import MOSTLY
from cachetui.analysis.turn import Turn
from cachetui.errors import UnreadableError
from cachetui.providers.blocks import ROOT

_PEERS = 60
_SEARCHED = 2000
_PAIRS_REREAD = 5


class Variants(NamedTuple):
    versions: int
    turns: int
    path: str | None  # what most often tells them apart
    pattern: str | None


def change_rates(turn: Turn, findings: Findings) -> list[list[float | None]]:
    """For each block of the turn, the share of like turns in which the block at that place was not the one before."""
    assert turn.prompt
    depths = [turn.prompt.end_of(layer).depth for layer in range(3)]
    seen, changed = ([[0] * (depth + 1) for depth in depths] for _ in range(2))
    for peer in _peers(turn, findings):
        assert peer.prompt and peer.baseline and peer.baseline.prompt
        before = peer.baseline.prompt
        for layer, depth in enumerate(depths):
            seen[layer][min(depth, before.end_of(layer).depth)] += 1
        if peer.shared < before.weight:
            overlap = Overlap(before, peer.prompt, findings.tree)
            for layer, (old, new) in enumerate(zip(overlap.old, overlap.new, strict=True)):
                for index, (was, now) in enumerate(zip(old[: depths[layer]], new, strict=False)):
                    changed[layer][index] += was.digest != now.digest
    rates: list[list[float | None]] = []
    for reached, changes in zip(seen, changed, strict=True):
        total, layer_rates = 0, []
        for index in reversed(range(len(reached) - 1)):
            total += reached[index + 1]
            layer_rates.append(changes[index] / total if total else None)
        rates.append(layer_rates[::-1])
    return rates


def _peers(turn: Turn, findings: Findings) -> list[Turn]:
    """The turns of its conversation. For a one-shot request, those that are linked to it by baselines."""
    peers = findings.turns_beside(turn)
    if len(peers) == 1:
        kin = {turn.id: turn}
        earlier: Turn | None = turn
        while (earlier := earlier and earlier.baseline) and len(kin) < _PEERS:
            kin[earlier.id] = earlier
        for later in findings.billed[-_SEARCHED:]:
            if later.baseline and later.baseline.id in kin and len(kin) < 2 * _PEERS:
                kin[later.id] = later
        peers = list(kin.values())
    comparable = [peer for peer in peers if peer.prompt and peer.baseline and peer.baseline.prompt]
    own_history = [peer for peer in comparable if peer.continues] or comparable
    return sorted(own_history, key=lambda peer: abs(peer.number - turn.number))[:_PEERS]


def preamble_variants(findings: Findings) -> Variants | None:
    """Of the preamble (tools and system) that comes in the most versions."""
    original: dict[int, int] = {}
    pairs: dict[int, list[tuple[Turn, Turn, Overlap]]] = defaultdict(list)
    turns: Counter[int] = Counter()
    for turn in findings.billed:
        if not turn.prompt:
            continue
        head, baseline = turn.prompt.head, turn.baseline
        if head.content not in original:
            original[head.content] = head.content
            if baseline and baseline.prompt and baseline.prompt.head.content in original:
                before, after = Prompt(baseline.prompt.head, ROOT, ()), Prompt(head, ROOT, ())
                overlap = Overlap(before, after, findings.tree)
                alike = turn.continues or turn.is_break or overlap.score >= MOSTLY * max(before.weight, after.weight)
                if overlap.layer is not None and alike:
                    first = original[head.content] = original[before.head.content]
                    pairs[first].append((baseline, turn, overlap))
        turns[original[head.content]] += 1
    if not pairs:
        return None
    first = max(pairs, key=lambda key: len(pairs[key]))
    dividers: Counter[tuple[str | None, str | None]] = Counter()
    for baseline, turn, overlap in pairs[first][:_PAIRS_REREAD]:
        with suppress(UnreadableError):
            spot = next(iter(Differ(overlap, Texts(baseline, findings.library), Texts(turn, findings.library)))).spot
            dividers[spot.path, spot.pattern] += 1
    return Variants(len(pairs[first]) + 1, turns[first], *max(dividers, key=dividers.__getitem__, default=(None, None)))
