"""The best places for cache markers, found by replaying the traffic with them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from cachetui.analysis.advice.scenario import Advice, Bills, Scenario, by_preamble, prompt_cost
from cachetui.analysis.cache.markers import MarkerCache
from cachetui.analysis.prompt import Prompt, Tree
from cachetui.analysis.summary.pooling import summed
from cachetui.analysis.turn import Request, Turn
from cachetui.analysis.verdict.bills import predicted_bill
from cachetui.analysis.verdict.causes import MARKER_FAULTS, LookbackExceeded
from cachetui.analysis.verdict.refusals import MOST_MARKERS
from cachetui.display import counted
from cachetui.providers.call import MESSAGES, SYSTEM, TOOLS, Marker, Usage

_SAMPLE = 1000  # turns on which places are tried; the winner is then replayed on all


class Place(NamedTuple):
    layer: int
    depth: int  # a block's number in its layer, or one of the two below

    def __str__(self) -> str:
        if self.depth < 0:
            return "the newest block" if self == NEWEST else "the block that ended the previous request"
        return f"{('tool', 'system block', 'message block')[self.layer]} {self.depth}"


NEWEST, PREVIOUS_END = Place(MESSAGES, -1), Place(MESSAGES, -2)


def rebill(turns: Sequence[Turn], tree: Tree, places: Sequence[Place] | None = None) -> Bills:
    """What the rules would bill with markers at these places, or with the turns' own."""
    cache, bills = MarkerCache(tree, readable_at_once=True), {}
    for turn in turns:
        prompt, real = turn.prompt, turn.bill
        assert prompt
        if places is not None:
            prompt = replace(prompt, markers=_markers(turn, prompt, places, tree))
        request = Request(turn.call, turn.rules, prompt, None)
        forecast = cache.forecast(request, None)
        # A read that the replay cannot account for came from calls outside the log.
        unaccounted = not turn.expected_exactly or real.read > (turn.expected_read or 0)
        read = real.read if unaccounted and (places is None or not turn.expected_read) else forecast.read
        same_end = turn.prompt and prompt.markers[-1:] == turn.prompt.markers[-1:]
        cached = real.read + real.write if same_end else None
        bills[turn] = predicted_bill(prompt, tree, turn.rules, read, real.prompt, cached)
        cache.record(request, None, bills[turn], forecast)
    return bills


def move_markers(scenario: Scenario) -> None:
    tree = scenario.findings.tree
    for turns in by_preamble(scenario.turns, scenario.findings):
        at_stake = sum(tokens * turn.rates.input for turn in turns if turn.rates and (tokens := _unread(turn)))
        if at_stake <= scenario.floor:
            continue
        counts = [turn for turn in turns if turn not in scenario.bills]
        places = _best_places(turns[:_SAMPLE], set(counts), tree)
        if not places:
            continue
        before, after = rebill(turns, tree), rebill(turns, tree, places)
        saving = sum(prompt_cost(turn, before[turn]) - prompt_cost(turn, after[turn]) for turn in counts)
        if saving > scenario.floor:
            where = " and ".join(
                map(str, sorted(places, key=lambda place: (place.layer, place.depth < 0, place.depth)))
            )
            text = f"Put cache markers on {where}, and nowhere else, in {_kind_of_requests(turns)}."
            assumes = "the prompts and their timing stay as they were; blocks count from 1"
            scenario.adopt(Advice("move_markers", saving, text, assumes), {turn: after[turn] for turn in counts})
            scenario.settled.update(turns)


def without_markers(scenario: Scenario) -> list[tuple[Advice, Bills]]:
    """Where writing costs more than reading saves."""
    options = []
    for turns in by_preamble((turn for turn in scenario.turns if turn not in scenario.settled), scenario.findings):
        total = summed(map(scenario.bill, turns))
        if len(turns) < 3 or total.read > 2 * total.write:
            continue
        bills = {turn: Usage(uncached=turn.bill.prompt) for turn in turns}
        if (saving := scenario.saving(bills)) > scenario.floor:
            how = 'Set prompt_cache_options.mode to "explicit"' if turns[0].rules.marks_the_end else "Drop the markers"
            text = f"{how} in {_kind_of_requests(turns)}: too little of what they write is ever read."
            options.append((Advice("drop_markers", saving, text, "the prompts repeat no more than they did"), bills))
    return options


def _kind_of_requests(turns: list[Turn]) -> str:
    return f"the {counted(len(turns), 'request')} like turn {turns[0].number} ({turns[0].call.route.model})"


def _unread(turn: Turn) -> float:
    """Tokens that only the markers kept from being read."""
    reason = turn.verdict.reason
    return turn.verdict.lost if reason and reason.cause in MARKER_FAULTS else 0


def _best_places(turns: list[Turn], counts: set[Turn], tree: Tree) -> list[Place]:
    """Adds the place that saves most, for as long as one does."""

    def cost(places: list[Place]) -> float:
        return sum(prompt_cost(turn, bill) for turn, bill in rebill(turns, tree, places).items() if turn in counts)

    forks: Counter[Place] = Counter()
    for turn in turns:
        before = turn.baseline and turn.baseline.prompt
        if turn.prompt and before and turn.shared and (turn.shared < before.weight or not turn.continues):
            forks[_end_of_shared(turn.prompt, turn.shared, tree)] += turn.shared
    additions = [{NEWEST}, *({place} for place, _ in forks.most_common(MOST_MARKERS))]
    if any(reason.cause is LookbackExceeded for turn in turns for reason in turn.verdict.reasons):
        additions.append({NEWEST, PREVIOUS_END})  # neither is any use without the other
    chosen: set[Place] = set()
    lowest = cost([])
    while options := [sorted(chosen | more) for more in additions if len(chosen) < len(chosen | more) <= MOST_MARKERS]:
        price, places = min((cost(option), option) for option in options)
        if price > 0.995 * lowest:
            break
        chosen, lowest = set(places), price
    return sorted(chosen)


def _end_of_shared(prompt: Prompt, shared: int, tree: Tree) -> Place:
    layer = next(layer for layer in (MESSAGES, SYSTEM, TOOLS) if shared > prompt.head.weights[layer])
    block = prompt.end_of(layer)
    while prompt.head.weights[layer] + block.weight > shared:
        block = tree[block.parent]
    return Place(layer, block.depth)


def _markers(turn: Turn, prompt: Prompt, places: Sequence[Place], tree: Tree) -> tuple[Marker, ...]:
    previous = turn.baseline.prompt.last.depth if turn.continues and turn.baseline and turn.baseline.prompt else 0
    rolling = {NEWEST: prompt.last.depth, PREVIOUS_END: previous}
    lifetime = prompt.markers[-1].lifetime if prompt.markers else 0
    markers = []
    for layer, depth in sorted({(place.layer, rolling.get(place, place.depth)) for place in places}):
        block = prompt.end_of(layer)
        while block.depth > depth:
            block = tree[block.parent]
        if depth and block.depth == depth:
            markers.append(Marker(layer, block.key, lifetime))
    return tuple(markers)
