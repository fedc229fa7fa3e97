"""A closer look at one turn, which means rereading it and its baseline."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from cachetui.analysis.diff.blocks import Differ, Difference
from cachetui.analysis.diff.changes import DIFFERENCES_WEIGHED
from cachetui.analysis.diff.echo import echo_difference, echoed_blocks
from cachetui.analysis.diff.hunks import hunks
from cachetui.analysis.diff.obstacles import obstacles
from cachetui.analysis.diff.overlap import Overlap
from cachetui.analysis.diff.texts import Texts
from cachetui.analysis.diff.values import Spot, first_difference
from cachetui.analysis.prompt import Tree
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.outcome import Reason
from cachetui.errors import UnreadableError
from cachetui.ingest.exchange import Json
from cachetui.ingest.library import Library
from cachetui.providers.call import MESSAGES, SUSPECT

MAX_DIFFERENCES = 50


class SettingChange(NamedTuple):
    path: str
    old: Json
    new: Json
    costs_the_cache: bool


class Inspection:
    """Of two turns that both have a prompt. Its methods raise `UnreadableError` if a log has changed."""

    def __init__(self, baseline: Turn, turn: Turn, tree: Tree, library: Library) -> None:
        assert baseline.prompt and turn.prompt
        self._before, self._after, self._tree = baseline.prompt, turn.prompt, tree
        self.turn = turn
        self.old, self.new = Texts(baseline, library), Texts(turn, library)
        self.overlap = Overlap(baseline.prompt, turn.prompt, tree)

    def differences(self) -> Iterator[Difference]:
        blocks = Differ(self.overlap, self.old, self.new)
        yield from islice((replace(each, spot=spot) for each in blocks for spot in hunks(each.spot)), MAX_DIFFERENCES)
        yield from self._echo()

    def blamed(self) -> list[Difference]:
        """All that a verdict can name."""
        blocks = islice(Differ(self.overlap, self.old, self.new), DIFFERENCES_WEIGHED)
        found = obstacles(blocks, self.overlap, self._before)
        return [*map(as_difference, self.setting_changes()), *found, *self._echo()]

    def _echo(self) -> Iterator[Difference]:
        if self.overlap.layer is None and not self.new.turn.rules.markers and not self.new.turn.parent:
            echo = echoed_blocks(self._before, self._after, self._tree)
            if echo and (spot := echo_difference(self.old, self.new, echo)):
                yield Difference(MESSAGES, spot, in_echo=True)

    def setting_changes(self) -> list[SettingChange]:
        layers = {path: layer for layer, path in self._before.head.settings_unlike(self._after.head)}
        changes = [
            SettingChange(path, self.old.setting(path), self.new.setting(path), layer != SUSPECT)
            for path, layer in sorted(layers.items())
        ]
        if self._before.head.model != self._after.head.model:
            models = (texts.turn.call.route.model for texts in (self.old, self.new))
            changes.insert(0, SettingChange("model", next(models), next(models), True))
        return changes


def as_difference(change: SettingChange) -> Difference:
    spot = first_difference(change.old, change.new, change.path, verbatim=True)
    spot.path, spot.pattern, spot.byte = change.path, "setting", None
    return Difference(MESSAGES, spot)


def inspect(turn: Turn, tree: Tree, library: Library, against: Turn | None = None) -> Inspection | None:
    baseline = against or turn.baseline
    return Inspection(baseline, turn, tree, library) if baseline and baseline.prompt and turn.prompt else None


def _is_at(reason: Reason, spot: Spot) -> bool:
    return (reason.path, reason.byte, reason.pattern or "setting") == (spot.path, spot.byte, spot.pattern)


def differences_behind(turn: Turn, tree: Tree, library: Library) -> dict[Reason, Difference]:
    """For each reason of the turn's verdict that blames a difference: that difference."""
    reasons = [reason for reason in turn.verdict.reasons or turn.verdict.dormant if reason.path]
    with suppress(UnreadableError):
        if reasons and (inspection := inspect(turn, tree, library)):
            differences = inspection.blamed()[::-1]
            return {reason: each for reason in reasons for each in differences if _is_at(reason, each.spot)}
    return {}
