"""Takes calls in the order in which they were sent, and makes judged turns of them."""

from cachetui.analysis.cache.markers import Forecast, MarkerCache, predicted_bill
from cachetui.analysis.diff.changes import Changes
from cachetui.analysis.diff.overlap import Overlap
from cachetui.analysis.matching.baseline import Baselines, Match
from cachetui.analysis.matching.compaction import Compactions
from cachetui.analysis.matching.prompts import Prompts
from cachetui.analysis.prompt import BYTES_PER_TOKEN, Prompt, Tree
from cachetui.analysis.turn import Conversation, Turn
from cachetui.analysis.verdict.causes import NOISE, Cause, Confidence, Reason, Verdict
from cachetui.analysis.verdict.evidence import judge_by_usage
from cachetui.analysis.verdict.judge import Trial
from cachetui.analysis.verdict.surprises import judge_echo
from cachetui.providers.call import Call, Route, Usage
from cachetui.providers.config import Config
from cachetui.providers.prices import Prices
from cachetui.providers.rules import Rules, rules_for

_NO_BILL = Usage()
_UNPLACED = Conversation("")
_FIRST_BYTE = 1.0  # seconds; about the least that a response takes to begin


class Replay:
    def __init__(self, tree: Tree, changes: Changes, config: Config, prices: Prices) -> None:
        self.turns: list[Turn] = []  # failures too
        self.cache = MarkerCache(tree)
        self._tree, self._changes, self._config, self._prices = tree, changes, config, prices
        self._prompts = Prompts(tree)
        self._baselines = Baselines(tree)
        self._compactions = Compactions(changes)
        self._rules: dict[Route, Rules] = {}
        self._by_key: dict[str, Turn] = {}
        self._by_agent: dict[tuple[str, str], Conversation] = {}
        self._count = self._conversations = 0

    def add(self, call: Call) -> None:
        rules = self._rules.get(call.route) or self._rules.setdefault(call.route, rules_for(call.route, self._config))
        usage, lineage = call.usage, call.lineage
        turn = Turn(call, rules, (usage.first_pass or usage) if usage else _NO_BILL, _UNPLACED)
        previous = self._by_key.get(lineage.previous) if lineage and lineage.previous else None
        prompt = turn.prompt = self._prompts.build(turn, call.outline) if call.outline else None
        previous = previous or (None if prompt else turn.parent)  # a thread that began before the log did
        match = self._baselines.find(prompt, lineage.session if lineage else "", previous) if prompt else None
        if call.failure:
            turn.conversation = self._known_conversation(turn, match) or _UNPLACED
            self.turns.append(turn)
            return
        turn.number = self._count = self._count + 1
        if prompt:
            match = self._replay_request(turn, prompt, match, previous)
        elif usage:
            turn.lifetime = usage.lifetime or (previous.lifetime if previous else None)
            if rules.marks_the_end or not rules.markers:
                turn.lifetime = turn.lifetime or rules.lifetime
        if previous and usage and not (prompt and previous.prompt):
            turn.baseline, turn.continues = previous, True
            turn.verdict = judge_by_usage(turn, previous)
        self._join_conversation(turn, match)
        self.price(turn)
        if prompt:
            self._baselines.remember(turn, prompt, match)
            self._compactions.remember(turn)
        if call.outline:
            self._prompts.remember(turn, call.outline)
        if lineage and lineage.key:
            self._by_key[lineage.key] = turn
        self.turns.append(turn)

    def turn_of(self, key: str) -> Turn | None:
        return self._by_key.get(key)

    def price(self, turn: Turn) -> None:
        call, usage = turn.call, turn.call.usage
        rates = turn.rates = self._prices.rates(call.route, call.started, turn.bill)
        if rates is None:
            return
        if turn.verdict:
            turn.verdict.lost_usd = max(0, rates.surcharge(turn.bill, turn.verdict.lost))
        if usage:
            turn.cost = rates.cost(usage)
            for model, advice in call.advisors:
                its_rates = self._prices.rates(Route(model, host=call.route.host), call.started, advice)
                turn.cost += its_rates.cost(advice) if its_rates else 0

    def _replay_request(self, turn: Turn, prompt: Prompt, match: Match | None, previous: Turn | None) -> Match | None:
        call, rules = turn.call, turn.rules
        if match and match.overlap and (compacted := self._compaction(turn, prompt, match, previous)):
            match, turn.verdict = compacted
        if match:
            turn.baseline, turn.continues, turn.idle = match.turn, match.continues, turn.since(match.turn)
            turn.shared = match.overlap.common if match.overlap else match.prompt.weight
        if rules.markers:
            has_reply = bool(match and match.is_echoed_by(prompt))
            forecast = self.cache.look_up(prompt, call.started, rules.lookback, has_reply=has_reply)
        else:
            forecast = _automatic_forecast(turn, prompt, match)
        turn.expected_read, turn.expected_exactly = forecast.read, forecast.exact
        turn.hit, turn.ladder = forecast.hit, forecast.ladder
        if not turn.read_is_known:
            tokens = call.usage.prompt if call.usage else _assumed_tokens(prompt, match)
            turn.bill = predicted_bill(prompt, self._tree, rules, forecast.read, tokens)
        if match and not turn.verdict:
            turn.verdict = self._judge(turn, prompt, match, forecast)
        if rules.markers:
            readable = call.started and call.started + (call.first_byte or min(call.duration or 0, _FIRST_BYTE))
            turn.entry = self.cache.record(prompt, turn.bill, forecast.hit, call.started, readable, rules)
            turn.lifetime = turn.entry.lifetime if turn.entry else None
        else:
            turn.lifetime = rules.lifetime
        return match

    def _compaction(
        self, turn: Turn, prompt: Prompt, match: Match, previous: Turn | None
    ) -> tuple[Match, Verdict] | None:
        lineage = turn.call.lineage
        found: tuple[Turn, Confidence] | None
        if lineage and lineage.client:
            found = (previous, "proven") if previous and "compaction" in lineage.events else None
        else:
            found = self._compactions.find(turn, prompt, match, lineage.session if lineage else "")
        before, confidence = found or (None, "unknown")
        if not before or not before.prompt:
            return None
        overlap = Overlap(before.prompt, prompt, self._tree)
        return Match(before, before.prompt, True, overlap), Verdict(Reason(Cause.COMPACTED, confidence))

    def _judge(self, turn: Turn, prompt: Prompt, match: Match, forecast: Forecast) -> Verdict | None:
        baseline, read = match.turn, turn.bill.read
        if turn.idle is not None and turn.idle < 0:
            return None  # it arrived late, and is judged once the log is replayed in order
        if match.overlap is None and turn.rules.self_hosted and turn.read_is_known and read >= baseline.cached:
            return judge_echo(turn, prompt, match, self._tree, self._changes)
        only_appends = match.overlap is None and prompt.head is match.prompt.head
        if baseline.bill.prompt - read < (NOISE if only_appends else 1):
            return None  # the usual case, kept cheap: too little went unread for any cause
        verdict = Trial(turn, prompt, match, forecast, self._tree, self._changes).verdict()
        if verdict is None or match.continues or verdict.reason.cause is Cause.CONCURRENT:
            return verdict
        # A first turn has no cause. Among one-shot requests, though, every turn is a first turn.
        one_shot = not turn.call.lineage and not _has_second_round(baseline.conversation)
        return verdict if one_shot else None

    def _known_conversation(self, turn: Turn, match: Match | None) -> Conversation | None:
        lineage = turn.call.lineage
        if lineage and lineage.client:
            return self._by_agent.get((lineage.session, lineage.agent))
        if turn.parent:
            return turn.parent.conversation
        same_session = match and match.turn.conversation.session == (lineage.session if lineage else "")
        return match.turn.conversation if match and match.continues and same_session else None

    def _join_conversation(self, turn: Turn, match: Match | None) -> None:
        conversation = self._known_conversation(turn, match) or self._open_conversation(turn)
        turn.conversation = conversation
        conversation.turns.append(turn)
        first = turn.baseline
        if first and first.verdict and turn.continues and not first.continues:
            # It was judged as a one-shot request, and has turned out to open a conversation.
            stands = first.verdict.reason.cause is Cause.CONCURRENT or not _has_second_round(conversation)
            first.verdict = first.verdict if stands else None

    def _open_conversation(self, turn: Turn) -> Conversation:
        lineage = turn.call.lineage
        self._conversations += 1
        conversation = Conversation(f"c{self._conversations}")
        if lineage:
            toolless = not lineage.client and turn.prompt is not None and not turn.prompt.head.tools.depth
            conversation.session, conversation.is_side = lineage.session, bool(lineage.agent) or toolless
            if lineage.client:
                conversation.id = "/".join(filter(None, (lineage.session, lineage.agent))) or conversation.id
                self._by_agent[lineage.session, lineage.agent] = conversation
        return conversation


def _has_second_round(conversation: Conversation) -> bool:
    first, last = conversation.turns[0].prompt, conversation.turns[-1].prompt
    return not (first and last) or last.last.round > first.last.round


def _automatic_forecast(turn: Turn, prompt: Prompt, match: Match | None) -> Forecast:
    """A cache with no markers reads the whole common prefix, in steps."""
    if match is None or match.prompt.head.salts[0] != prompt.head.salts[0]:
        return Forecast()
    if turn.rules.lifetime and (turn.idle or 0) > turn.rules.lifetime:
        return Forecast()
    if turn.shared >= match.prompt.weight:
        return Forecast(match.turn.cached)
    tokens = match.turn.bill.prompt * turn.shared // match.prompt.weight
    return Forecast(turn.rules.cacheable(tokens), exact=not tokens)


def _assumed_tokens(prompt: Prompt, match: Match | None) -> int:
    """With no bill of its own, a prompt is sized like its baseline."""
    if match and match.prompt.weight and not match.turn.bill.looped:
        return round(prompt.weight * match.turn.bill.prompt / match.prompt.weight)
    return round(prompt.weight / BYTES_PER_TOKEN)
