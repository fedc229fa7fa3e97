"""The prompt is as it was, but was sent on other terms."""

from collections.abc import Iterator

from cachetui.analysis.diff.blocks import Difference
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes.cause import Cause
from cachetui.analysis.verdict.facts import Facts
from cachetui.analysis.verdict.outcome import Reason
from cachetui.display import shorten
from cachetui.providers.call import SUSPECT
from cachetui.providers.rules import model_family


class ModelChanged(Cause):
    name, rank, visible = "model_changed", 20, True

    @classmethod
    def foresee(cls, facts: Facts) -> Iterator[Reason]:
        route, before = facts.turn.call.route, facts.baseline.call.route
        if route.model != before.model and model_family(route.model) != model_family(before.model):
            yield Reason(cls, by_server=facts.has_requests and route.asked == before.asked)

    @classmethod
    def sentence(cls, turn: Turn, reason: Reason) -> str:
        verb = "answered in place of" if reason.by_server else "took over from"
        before = (turn.baseline or turn).call.route.model
        return f"{turn.call.route.model} {verb} {before}, and each model has its own cache."

    @classmethod
    def fix(cls, turn: Turn, reason: Reason, difference: Difference | None) -> str:
        if reason.by_server:
            return "Turn off model fallback for long conversations, or accept one full write on each model."
        return "Choose the model before the history grows, or hand the other model's task to a subagent."


class SettingsChanged(Cause):
    name, rank = "settings_changed", 100
    visible = has_a_price = True

    @classmethod
    def foresee(cls, facts: Facts) -> Iterator[Reason]:
        prompt = facts.turn.prompt
        for layer, path in _changed_settings(facts):
            if prompt and layer != SUSPECT and facts.kept > prompt.head.weights[layer]:
                yield Reason(cls, path=path)

    @classmethod
    def suspect(cls, facts: Facts) -> Iterator[Reason]:
        yield from (Reason(cls, "likely", path) for layer, path in _changed_settings(facts) if layer == SUSPECT)
        if "effort" in facts.events:
            yield Reason(cls, "likely", "reasoning.effort")
        for kind, _, name in (event.partition(":") for event in facts.events):
            if kind == "setting":
                yield Reason(cls, "likely", name)
        if facts.signs.adds_the_first_image and facts.turn.rules.markers:
            yield Reason(cls, "likely", "images", by_server=True)

    @classmethod
    def label(cls, reason: Reason) -> str:
        return f"setting: {reason.path.rpartition('.')[2]}" if reason.path else super().label(reason)

    @classmethod
    def sentence(cls, turn: Turn, reason: Reason) -> str:
        if reason.path == "images":
            return "The first image entered the conversation, which makes the server cache its messages anew."
        return f"The setting {reason.path} changed, and the cache depends on it."

    @classmethod
    def fix(cls, turn: Turn, reason: Reason, difference: Difference | None) -> str:
        if reason.path == "images":
            return "Send the first image early, while the history is short."
        where = "through a conversation and its forks" if turn.continues else "in all requests that share this prompt"
        if difference is None:
            return f"Keep {reason.path} the same {where}."
        old, new = (shorten(value, 40) or "unset" for value in (difference.spot.old, difference.spot.new))
        return f"Keep {reason.path} the same {where} (it went from {old} to {new})."


def _changed_settings(facts: Facts) -> list[tuple[int, str]]:
    new, old = facts.turn.prompt, facts.baseline.prompt
    return old.head.settings_unlike(new.head) if new and old and new.head is not old.head else []
