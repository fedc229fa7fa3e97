"""Takes calls in the order in which they were sent, and makes judged turns of them."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice

from msgspec.structs import replace

from cachetui.analysis.cache.automatic import AutomaticCache
from cachetui.analysis.cache.entries import NOTHING
from cachetui.analysis.cache.markers import MarkerCache
from cachetui.analysis.cache.model import Cache
from cachetui.analysis.cache.servers import ServerCache
from cachetui.analysis.diff.changes import Changes
from cachetui.analysis.hunches.hunches import Hunches
from cachetui.analysis.journal import Journal
from cachetui.analysis.matching.conversations import Conversations
from cachetui.analysis.matching.matcher import Matcher
from cachetui.analysis.prompt import Tree
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.bills import NO_BILL, Bills
from cachetui.analysis.verdict.doubts import Doubt
from cachetui.analysis.verdict.facts import Facts
from cachetui.analysis.verdict.gathering import Gatherer
from cachetui.analysis.verdict.habits import Habits
from cachetui.analysis.verdict.judge import judge
from cachetui.analysis.verdict.outcome import Verdict
from cachetui.providers.call import Call, Route, Usage
from cachetui.providers.config import Config
from cachetui.providers.prices import Prices
from cachetui.providers.rates import Rates
from cachetui.providers.rules import Rules, rules_for

_MOST_TAKEN_BACK = 4000  # calls
_RECONSIDER_EVERY = 1000  # turns, so that most are judged once, with their habits already known


class _Scope:
    """What calls know of each other. Those of different scopes share no cache and no history."""

    def __init__(self, tree: Tree, changes: Changes, conversations: Conversations, journal: Journal) -> None:
        self.marker_cache, self.automatic_cache = MarkerCache(tree, journal), AutomaticCache()
        self.servers = defaultdict[tuple[str, str], ServerCache](partial(ServerCache, journal))
        self.matcher, self.gatherer = Matcher(tree, changes, conversations, journal), Gatherer(tree, changes, journal)


class Replay:
    def __init__(self, tree: Tree, changes: Changes, config: Config, prices: Prices, rewinds: bool = False) -> None:
        """One that `rewinds` can take its latest calls back, for which it notes all that each changes."""
        journal = self._journal = Journal(_MOST_TAKEN_BACK if rewinds else 0)
        self._scopes = defaultdict[int, _Scope](partial(_Scope, tree, changes, Conversations(journal), journal))
        self.marker_cache = self._scopes[0].marker_cache
        self._config, self._prices = config, prices
        self._bills = Bills(tree, journal)
        self._habits = Habits(journal)
        self._hunches = Hunches(self._habits, journal)
        self._rules: dict[Route, Rules] = {}
        self._turns: dict[int, Turn] = {}  # by id; failures too
        self._count = 0
        self._unchanged = 0  # so many of the first turns are as `news` last left them

    def __len__(self) -> int:
        return len(self._turns)

    def add(self, call: Call) -> None:
        if self._journal.depth:
            self._journal.begin()
            self._journal.keep(self, "_count")
            self._journal.on_undo(self._turns.pop, call.serial)
        rules = self._rules.get(call.route) or self._rules.setdefault(call.route, rules_for(call.route, self._config))
        scope = self._scopes[call.scope]
        request, match = scope.matcher.match(call, rules)
        conversation = scope.matcher.conversation_of(request, match)
        if call.failure:
            self._turns[call.serial] = Turn(call, rules, request.prompt, request.parent, conversation, NO_BILL)
            return

        server = scope.servers[request.cache_name] if rules.self_hosted else None
        if server:
            request = server.with_its_step(request, match)
        cache: Cache = scope.marker_cache if rules.markers else scope.automatic_cache
        change = scope.gatherer.change(request, match) if match and match.overlap else None
        forecast = cache.forecast(request, match, change.lead if change else 0)
        bill, doubt = self._bills.trusted(request, match, forecast)
        entry, lifetime = cache.record(request, match, bill, forecast)
        rates, cost = self._price(call, bill, doubt)
        self._count += 1
        turn = Turn(
            call,
            request.rules,
            request.prompt,
            request.parent,
            conversation,
            bill,
            doubt,
            self._count,
            rates,
            cost,
            baseline=match.turn if match else None,
            continues=match.continues if match else False,
            kind=scope.matcher.kind_of(request, match),
            shared=match.shared if match else 0,
            expected_read=None if forecast is NOTHING else forecast.read,
            expected_exactly=forecast.exact,
            hit=forecast.hit,
            idle=forecast.idle,
            idle_entries=forecast.idle_entries,
            entry=entry,
            lifetime=lifetime,
            reuse=server.use(request, match, bill, forecast) if server else None,
        )
        if match:
            facts = self._habits.observe(turn, scope.gatherer.facts(turn, match, forecast, change))
            turn = replace(turn, verdict=judge(facts)) if facts else turn
        if call.span and not turn.prompt:
            turn, supposed = self._hunches.about(turn)
            turn = _judged(turn, supposed) if supposed else turn
        scope.matcher.remember(turn, match)
        self._turns[call.serial] = turn
        if not self._count % _RECONSIDER_EVERY:
            self._reconsider()

    def can_take_back(self, count: int) -> bool:
        return count <= len(self._journal)

    def take_back(self, count: int) -> None:
        """Undoes the last calls to `add`. The turns that stay keep any new price."""
        for _ in range(count):
            self._journal.undo()
        self._unchanged = min(self._unchanged, len(self._turns))

    def turns(self) -> list[Turn]:
        """In the order added, each judged with all that the log has shown so far."""
        self._reconsider()
        return list(self._turns.values())

    def newest_first(self) -> Iterator[Turn]:
        return reversed(self._turns.values())

    def news(self) -> tuple[int, list[Turn]]:
        """How many of its turns are as they were the last time, and those behind them."""
        self._reconsider()
        kept, self._unchanged = self._unchanged, len(self._turns)
        return kept, list(islice(self.newest_first(), len(self._turns) - kept))[::-1]

    def reprice(self, call: Call) -> None:
        """For a call that was added before the prices had loaded."""
        if (turn := self._turns.get(call.serial)) and turn.number:
            rates, cost = self._price(call, turn.bill, turn.doubt)
            self._renew(replace(turn, rates=rates, cost=cost))

    def _reconsider(self) -> None:
        for facts in self._habits.reconsidered():
            turn = self._turns[facts.turn.id]
            self._journal.on_undo(self._restore, turn.id, turn.verdict, turn.baseline)
            self._renew(_judged(turn, facts))

    def _restore(self, turn: int, verdict: Verdict, baseline: Turn | None) -> None:
        self._renew(replace(self._turns[turn], verdict=verdict, baseline=baseline))

    def _renew(self, turn: Turn) -> None:
        self._turns[turn.id] = turn
        self._unchanged = min(self._unchanged, turn.number - 1)

    def _price(self, call: Call, bill: Usage, doubt: Doubt | None) -> tuple[Rates | None, float | None]:
        rates = self._prices.rates(call.route, call.started, bill)
        return rates, None if doubt is Doubt.STUB else self._prices.cost(call, rates if bill is call.usage else None)


def _judged(turn: Turn, facts: Facts) -> Turn:
    """The baseline of a hunch is the turn's only while that holds."""
    return replace(turn, verdict=judge(facts), baseline=facts.baseline if facts.recurs or not facts.hunch else None)
