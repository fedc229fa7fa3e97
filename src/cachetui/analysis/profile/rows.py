"""The profile as a tree: layer, kind, and then names. A branch is grouped and named only when it is asked for."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from cachetui.analysis.profile.contents import Contents, text_in
from cachetui.analysis.profile.shares import Heading, Share
from cachetui.analysis.turn import Turn
from cachetui.display import shorten
from cachetui.errors import UnreadableError
from cachetui.providers.blocks import Block

MOST_CHILDREN = 50
_QUOTED = 100  # characters
_COST, _BILLED, _TOKENS, _TURNS = map(attrgetter, ("cost", "billed", "tokens", "turns"))


class Level(NamedTuple):
    """One way to divide shares. Those with no key skip it."""

    key: Callable[[Share], Hashable]
    name: Callable[[Share, Contents], str]


def _tool(share: Share, contents: Contents) -> str:
    return part.tool if (part := contents.named(share)) else ""


def _target(share: Share, contents: Contents) -> str:
    return shorten(part.target, 2 * _QUOTED) if (part := contents.named(share)) else ""


def _opening(share: Share, contents: Contents) -> str:
    part = contents.part(share)
    return shorten(text_in(part), _QUOTED) if part else ""


def _place(share: Share) -> Hashable:
    return share.turn.id, share.source.digest if isinstance(share.source, Block) else share.source


LAYER = Level(attrgetter("heading.layer"), lambda share, _: share.heading.layer)
KIND = Level(attrgetter("heading.kind"), lambda share, _: share.heading.kind)
MODEL = Level(attrgetter("turn.call.route.model"), lambda share, _: share.turn.call.route.model)
SERVER = Level(attrgetter("target"), lambda share, contents: f"MCP server {_target(share, contents)}")
TOOL = Level(attrgetter("tool"), _tool)
TARGET = Level(attrgetter("target"), _target)
PIECE = Level(_place, _opening)
TURN = Level(attrgetter("turn.call.serial"), lambda share, _: f"from turn {share.turn.number:,}")

_BELOW_A_KIND: dict[Heading, tuple[Level, ...]] = {
    Heading.TOOLS: (SERVER, TOOL),
    Heading.RESULTS: (TOOL, TARGET),
    Heading.CALLS: (TOOL, TARGET),
    Heading.REMINDERS: (TOOL, PIECE),
    **dict.fromkeys((Heading.THINKING, Heading.IMAGES, Heading.UNLOGGED, Heading.UNLOGGED_PREAMBLE), (TURN,)),
    Heading.UNLOGGED_PROMPT: (MODEL,),
    **{heading: (MODEL,) for heading in Heading if heading.layer in ("output", "fees")},
}


class Whole(NamedTuple):
    """What all the rows of one profile have in common."""

    contents: Contents
    is_priced: bool
    idle_tools: frozenset[int]


class Row:
    def __init__(self, shares: list[Share], whole: Whole, level: Level | None = None, key: Hashable = "") -> None:
        self.shares, self.whole, self.level, self.key = shares, whole, level, key
        self.weight: float = sum(map(_COST if whole.is_priced else _BILLED, shares))

    @cached_property
    def name(self) -> str:
        if self.level is None:
            return "all"
        with suppress(UnreadableError):
            # Any share of a tool names it, and the first ones lie together in the log.
            if name := self.level.name(self.shares[0], self.whole.contents):
                return name
        return "unnamed"

    @cached_property
    def cost(self) -> float | None:
        """None if nothing in it has a price."""
        has_a_price = self.weight or any(share.turn.cost is not None for share in self.shares)
        return max(0.0, self.weight) if self.whole.is_priced and has_a_price else None

    @cached_property
    def billed(self) -> float:
        """Tokens, over all the turns that carried it."""
        return float(sum(map(_BILLED, self.shares)))

    @cached_property
    def tokens(self) -> float:
        return float(sum(map(_TOKENS, self.shares)))

    @property
    def pieces(self) -> int:
        return len(self.shares)

    @cached_property
    def carried(self) -> float:
        """Turns, on average for a piece of a prompt."""
        turns = list(filter(None, map(_TURNS, self.shares)))
        return sum(turns) / len(turns) if turns else 0

    @cached_property
    def estimated(self) -> bool:
        """Part of it is shared out with no request to go by."""
        if self.level is None or self.shares[0].heading is Heading.UNLOGGED_PROMPT:
            return False
        return any(share.turns and not (share.source and share.turn.prompt) for share in self.shares)

    @cached_property
    def largest(self) -> Share:
        return max(self.shares, key=_COST if self.cost else _BILLED)

    @property
    def turn(self) -> Turn | None:
        """That brought in its costliest piece."""
        return self.largest.turn if self.shares else None

    @property
    def never_called(self) -> list[Share]:
        """Its definitions of such tools."""
        if self.level is None or self.shares[0].heading.layer != "preamble":
            return []
        return [
            share for share in self.shares if share.heading is Heading.TOOLS and share.tool in self.whole.idle_tools
        ]

    def text(self) -> str:
        """Of its costliest piece."""
        part = self.whole.contents.part(self.largest) if self.shares else None
        return text_in(part) if part else ""

    @cached_property
    def children(self) -> list["Row"]:
        """The costliest first. A long tail is folded into one last row."""
        rows = self.branches
        return rows if len(rows) <= MOST_CHILDREN else [*rows[: MOST_CHILDREN - 1], Others(rows[MOST_CHILDREN - 1 :])]

    @cached_property
    def branches(self) -> list["Row"]:
        rows, rest = [], self.shares
        for level in self.levels_below:
            groups = defaultdict(list)
            for key, share in zip(map(level.key, rest), rest, strict=True):
                groups[key].append(share)
            rest = groups.pop(0, []) + groups.pop("", [])
            rows += [Row(group, self.whole, level, key) for key, group in groups.items()]
        if rows and rest:
            rows.append(Row(rest, self.whole, level, None))
        return sorted(rows, key=lambda row: -row.weight)

    @property
    def is_leaf(self) -> bool:
        return not any(any(map(level.key, self.shares)) for level in self.levels_below)

    @property
    def levels_below(self) -> tuple[Level, ...]:
        if self.level is None:
            return (LAYER,)
        levels = (LAYER, KIND, *_BELOW_A_KIND.get(self.shares[0].heading, (PIECE,)))
        return levels[levels.index(self.level) + 1 :]


class Others(Row):
    def __init__(self, rows: list[Row]) -> None:
        super().__init__([share for row in rows for share in row.shares], rows[0].whole, rows[0].level, "others")
        self.name, self.branches = f"{len(rows):,} others", rows

    @property
    def is_leaf(self) -> bool:
        return False
