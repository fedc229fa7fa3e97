"""The request gave no cause for a miss, so it lies with a server, or with what stands in front of one."""

from collections.abc import Iterator

from cachetui.analysis.diff.blocks import Difference
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes.cause import Cause
from cachetui.analysis.verdict.crowding import is_cut_to_fit, missed_stretch
from cachetui.analysis.verdict.facts import Facts
from cachetui.analysis.verdict.habits import RERENDERING, ROTATION, is_stuck
from cachetui.analysis.verdict.outcome import Reason
from cachetui.display import counted, tokens
from cachetui.ingest.gaps import Part
from cachetui.providers.servers import CONTEXT_LENGTH

_FIXES_FOR_TEMPLATES = {
    "": "Have the template render earlier turns as it first did, their reasoning included.",
    "instructions": "Send late instructions in a user message, or have the template leave them in place.",
    "stuck": "Take what varies out of the template, such as a strftime_now.",
}


class ContextEdited(Cause):
    name, rank, avoidable = "context_edited", 65, False

    @classmethod
    def suspect(cls, facts: Facts) -> Iterator[Reason]:
        if facts.turn.call.cleared is not None:
            yield Reason(cls, by_server=True)

    @classmethod
    def sentence(cls, turn: Turn, reason: Reason) -> str:
        return "The server cleared old content from the prompt, as context_management asks, and cached the rest anew."

    @classmethod
    def fix(cls, turn: Turn, reason: Reason, difference: Difference | None) -> str:
        return "Raise the edit's trigger and set clear_at_least, so that it clears rarely and in large steps."


class Rerouted(Cause):
    name, rank, avoidable, has_a_price = "rerouted", 110, False, True

    @classmethod
    def suspect(cls, facts: Facts) -> Iterator[Reason]:
        route, before = facts.turn.call.route, facts.baseline.call.route
        if route.upstream and before.upstream and route.upstream != before.upstream:
            yield Reason(cls, sign="upstream")
        elif route.account and before.account and route.account != before.account:
            yield Reason(cls, sign="account")
        elif route.host and before.host and route.host != before.host:
            yield Reason(cls, "likely", sign="host")
        elif ROTATION in facts.habits and not (_is_rendered_anew_at_a_question(facts) or _is_at_the_edge(facts)):
            yield Reason(cls, "likely", sign="rotation")

    @classmethod
    def sentence(cls, turn: Turn, reason: Reason) -> str:
        route, before = turn.call.route, (turn.baseline or turn).call.route
        match reason.sign:
            case "upstream":
                return f"{route.upstream} served it in place of {before.upstream}."
            case "host":
                return f"{route.host} served it in place of {before.host}."
            case "account":
                return "The response names another organisation, workspace or deployment, and each has its own cache."
        over = "replicas" if turn.rules.self_hosted else "keys, regions or replicas"
        return f"Reads keep ending where an older turn did, so calls rotate over {over}."

    @classmethod
    def fix(cls, turn: Turn, reason: Reason, difference: Difference | None) -> str:
        if reason.sign == "upstream":
            return "Pin the conversation to one upstream, such as with provider.order or sticky sessions."
        if turn.rules.self_hosted:
            return turn.rules.own_server.affinity
        return "Send all calls of a conversation to one key, region and replica: choose it by a hash of the session."


class Rerendered(Cause):
    name, rank, avoidable = "rerendered", 120, False

    @classmethod
    def suspect(cls, facts: Facts) -> Iterator[Reason]:
        if is_cut_to_fit(facts.turn):
            yield Reason(cls, "likely", sign="cut")
        elif facts.turn.bill.read and is_stuck(facts) and not facts.signs.adds_instructions:
            yield Reason(cls, "likely", sign="stuck")
        elif facts.signs.adds_instructions and not facts.changes:
            yield Reason(cls, "likely", sign="instructions")
        elif _is_rendered_anew_at_a_question(facts) or (
            facts.signs.lands_on_the_last_question and RERENDERING in facts.habits
        ):
            yield Reason(cls, "likely")

    @classmethod
    def sentence(cls, turn: Turn, reason: Reason) -> str:
        culprit = "The chat template" if turn.rules.self_hosted else "A gateway or the server's template"
        if reason.sign == "cut":
            return "The request grew and its token count did not, so the server dropped old messages to make it fit."
        if reason.sign == "stuck":
            end = f"token {turn.bill.read:,}"
            return f"The requests only grow, but reads keep ending at {end}. {culprit} may put a clock or an id there."
        if reason.sign == "instructions":
            return f"The read fell when a system message was appended. {culprit} may move it in front of the history."
        return f"The read stopped at the last user message. {culprit} may render what follows it anew."

    @classmethod
    def fix(cls, turn: Turn, reason: Reason, difference: Difference | None) -> str:
        if reason.sign == "cut":
            return CONTEXT_LENGTH
        if not turn.rules.self_hosted:
            if reason.sign == "instructions":
                return "Send late instructions in a user message, or have the gateway or template leave them in place."
            return "Have the template or gateway render earlier turns as it first did, their reasoning included."
        what = _FIXES_FOR_TEMPLATES[reason.sign]
        return f"{what} {turn.rules.own_server.template}"


class Evicted(Cause):
    name, rank, avoidable = "evicted", 170, False

    @classmethod
    def rank_for(cls, facts: Facts) -> int:
        """Ahead of a change in the prompt, if most of the loss lies in front of that."""
        return ContextEdited.rank if facts.changes and 2 * facts.shortfall > facts.resent else cls.rank

    @classmethod
    def suspect(cls, facts: Facts) -> Iterator[Reason]:
        if facts.signs.crowded_out:
            yield Reason(cls, "likely")

    @classmethod
    def sentence(cls, turn: Turn, reason: Reason) -> str:
        stretch = missed_stretch(turn)
        assert stretch
        others = f"{counted(stretch.calls, 'call')} with {tokens(stretch.ahead)} tokens of other prompts"
        return f"{others} ran in between, and the server dropped this one to make room."

    @classmethod
    def fix(cls, turn: Turn, reason: Reason, difference: Difference | None) -> str:
        return turn.rules.own_server.enlarge


class Unexplained(Cause):
    """It has no rule: it is the cause where no other is."""

    name, rank, avoidable = "unexplained", 1000, False

    @classmethod
    def sentence(cls, turn: Turn, reason: Reason) -> str:
        if reason.sign == "grows":
            return "Call after call, the prompt grows and the read does not: most likely its start keeps changing."
        if reason.sign == "stopped":
            return "Calls like this one used to read a shared preamble. Now they read nothing, with no pause to blame."
        if reason.sign == "recurs":
            evidence = "their requests give" if turn.prompt and not turn.lacks(Part.PROMPT) else "the log gives"
            return f"Most turns like this one miss, though {evidence} no cause for it."
        return "Nothing in the log accounts for it."

    @classmethod
    def fix(cls, turn: Turn, reason: Reason, difference: Difference | None) -> str:
        if turn.call.gap and turn.call.gap.remedy and turn.lacks(Part.PROMPT):
            if reason.by_client:
                suspect = "a clock or an id early in the prompt" if turn.cached else "cache markers that have gone"
                return f"Look for {suspect}. To see it, {turn.call.gap.remedy}."
            return f"The cause may be in what the log leaves out. To see it, {turn.call.gap.remedy}."
        if turn.rules.self_hosted:
            return (
                "Look for a restart or an unloaded model, clients that are not in this log, a second replica, "
                "and a chat template that changes earlier turns."
            )
        if reason.sign == "recurs":
            return (
                "Look for a gateway that adds to the prompt, or for rotation over many keys or regions. If calls "
                "straight to the API with one key still miss, send the provider `cachetui report --share`."
            )
        return "Nothing to change yet. If it recurs, send the provider `cachetui report --share`."


def _is_at_the_edge(facts: Facts) -> bool:
    return facts.turn.reuse is not None and facts.turn.reuse.at_the_last_edge


def _is_rendered_anew_at_a_question(facts: Facts) -> bool:
    """In a tool loop the last question is where an earlier turn ended, too. A new question tells this from rotation."""
    signs, old = facts.signs, facts.baseline.prompt
    in_a_tool_loop = old is not None and not old.last.kind.is_text
    return signs.lands_on_the_last_question and signs.adds_a_question and in_a_tool_loop
