"""All that the rules may know about a turn that paid for tokens which had been sent before."""

from collections.abc import Hashable
from typing import Literal, NamedTuple

from msgspec import Struct

from cachetui.analysis.cache.entries import Forecast
from cachetui.analysis.diff.changes import Place
from cachetui.analysis.thresholds import HABIT_LEAD
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.outcome import Confidence
from cachetui.ingest.gaps import Part
from cachetui.providers.call import SYSTEM

Hunch = Literal["grows", "stopped"]


class Symptom(NamedTuple):
    """Something that means little in one turn, and much in most turns of a kind."""

    name: Hashable
    least: int  # the turns that must show it
    share: float  # and their share of the like turns
    lead: int = HABIT_LEAD  # or else their lead in one stretch


class Signs(Struct, frozen=True, gc=False):
    """What may account for a shortfall."""

    lands_on_an_earlier_turn: bool = False  # the read ended where a turn before the baseline did
    lands_on_the_last_question: bool = False  # or at the baseline's last message from the user
    adds_a_question: bool = False
    adds_instructions: bool = False
    adds_the_first_image: bool = False
    open_thinking: str | None = None  # the path of a thinking block since the last question, if the model drops those
    crowded_out: bool = False  # enough else ran on a self-hosted server for it to have been dropped
    stuck_at: int | None = None  # the end of a read on such a server that crowding does not account for


class Marking(Struct, frozen=True, gc=False):
    """Where the markers stand, in weights."""

    last: int = 0
    last_before: int = 0  # in the baseline
    advanced: bool = True
    ignored: bool = False  # the baseline's bill shows no write for its last one


class Facts(Struct, frozen=True):
    turn: Turn
    baseline: Turn
    forecast: Forecast
    resent: int  # the tokens to be placed: paid for, and sent before
    exact: bool
    # Parts of `resent`, which may overlap:
    shortfall: int = 0  # the cache's rules promised to read them
    never_cached: int = 0  # the baseline left them out of the cache
    by_chance: int = 0  # shared with another conversation, and not known to be part of every such request
    repeated: int = 0  # in new blocks, which only repeat earlier ones

    kept: float = 0  # the weight of all that the baseline had too
    changes: tuple[Place, ...] = ()
    compaction: Confidence | None = None
    marking: Marking = Marking()
    signs: Signs = Signs()
    symptoms: tuple[Symptom, ...] = ()  # this loss, as it would look if it recurred
    habits: frozenset[Symptom] = frozenset()  # of like turns, over the whole log
    hunch: Hunch | None = None  # all of this is only supposed, and holds if it recurs

    @property
    def at_stake(self) -> int:
        """Of the resent tokens, those that any cause could have lost."""
        return self.resent - self.repeated - (0 if self.turn.rules.markers else self.never_cached)

    @property
    def recurs(self) -> bool:
        return not self.habits.isdisjoint(self.symptoms)

    @property
    def system_comes_first(self) -> bool:
        """As a self-hosted server's template may have it."""
        return self.turn.rules.self_hosted and any(place.layer == SYSTEM for place in self.changes[:1])

    @property
    def events(self) -> tuple[str, ...]:
        """What a transcript shows between the two calls. It counts only where whole requests cannot be compared."""
        lineage = self.turn.call.lineage
        return lineage.events if lineage and (not self.has_requests or self.turn.lacks(Part.SETTINGS)) else ()

    @property
    def is_best_effort(self) -> bool:
        """A hosted cache with no markers promises nothing, and Codex's log does not show whether there were any."""
        rules = self.turn.rules
        return not rules.self_hosted and (not rules.markers or (rules.marks_the_end and not self.has_requests))

    @property
    def has_requests(self) -> bool:
        return bool(self.turn.prompt and self.baseline.prompt)
