"""What turns can be grouped and filtered by: a few built-in keys, and any tag."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from cachetui.analysis.turn import Turn
from cachetui.display import local_time
from cachetui.ingest.library import Library

_SAMPLE = 200  # turns whose tags are looked at, to learn which keys there are


@lru_cache(maxsize=64)
def _local(minute: float, form: str) -> str:
    return local_time(60 * minute, form)


_BUILT_IN: dict[str, Callable[[Turn, Library], str]] = {
    "project": lambda turn, library: library.project(turn.call.file, turn.session),
    "model": lambda turn, _: turn.call.route.model,
    "client": lambda turn, _: turn.call.client,
    "day": lambda turn, _: _local(turn.call.order // 60, "%Y-%m-%d"),
    "hour": lambda turn, _: _local(turn.call.order // 60, "%Y-%m-%dT%H:00"),
    "conversation": lambda turn, _: turn.conversation.id,
}
BUILT_IN = tuple(_BUILT_IN)
OF_TIME = ("day", "hour")


@dataclass(frozen=True)
class Key:
    """Called with a turn, it gives that turn's value, or "" if it has none."""

    name: str
    library: Library

    def __call__(self, turn: Turn) -> str:
        built_in = _BUILT_IN.get(self.name)
        return (built_in and built_in(turn, self.library)) or self.library.tags(turn.call.tags).get(self.name, "")


def tag_names(turns: list[Turn], library: Library) -> list[str]:
    """From a sample, since a reopened log is reread for its tags."""
    return list(dict.fromkeys(name for turn in sample_of(turns) for name in library.tags(turn.call.tags)))


def sample_of(turns: list[Turn]) -> list[Turn]:
    return turns[:: -max(1, len(turns) // _SAMPLE)][::-1]
