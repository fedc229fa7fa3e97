"""The causes of a miss. Each is one class: its rule, its rank, whether it is avoidable, its sentence and its fix."""

from collections.abc import Iterator

from cachetui.analysis.diff.blocks import Difference
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes.cause import Cause
from cachetui.analysis.verdict.causes.changes import MessagesChanged, SystemChanged, ToolsChanged
from cachetui.analysis.verdict.causes.markers import (
    BelowMinimum,
    LookbackExceeded,
    MarkerIgnored,
    MarkerMisplaced,
    NoMarker,
)
from cachetui.analysis.verdict.causes.servers import Unexplained
from cachetui.analysis.verdict.causes.sessions import Compacted, Concurrent, Expired
from cachetui.analysis.verdict.causes.terms import ModelChanged, SettingsChanged
from cachetui.analysis.verdict.outcome import Reason
from cachetui.display import shorten
from cachetui.providers.clients import CLIENTS

__all__ = [
    "BelowMinimum",
    "Compacted",
    "Concurrent",
    "Expired",
    "LookbackExceeded",
    "MarkerIgnored",
    "MarkerMisplaced",
    "NoMarker",
    "SettingsChanged",
    "ToolsChanged",
    "Unexplained",
]


def _named(base: type[Cause]) -> Iterator[type[Cause]]:
    for cause in base.__subclasses__():
        yield from [cause] if "name" in vars(cause) else _named(cause)


CAUSES = sorted(_named(Cause), key=lambda cause: cause.rank)
LAYER_CHANGED = (ToolsChanged, SystemChanged, MessagesChanged)
MARKER_FAULTS = (NoMarker, BelowMinimum, MarkerMisplaced, LookbackExceeded)
_DIAGNOSES: dict[str, type[Cause]] = {
    **{cause.name: cause for cause in (ModelChanged, *LAYER_CHANGED)},
    "input_changed": MessagesChanged,
    "context_compacted": Compacted,
}


def diagnosed(diagnosis: str | None) -> Reason | None:
    """The provider's own word, where it names a cause."""
    if diagnosis in _DIAGNOSES:
        return Reason(_DIAGNOSES[diagnosis], foreseen=False)
    if diagnosis and diagnosis.endswith("_changed"):
        return Reason(SettingsChanged, path=diagnosis.removesuffix("_changed"), foreseen=False)
    return None


def fix(turn: Turn, reason: Reason, difference: Difference | None) -> str:
    """A coding agent has fixes of its own. A clock or an id in its prompt, though, comes from its user's additions."""
    client = CLIENTS.get(turn.call.client)
    own = client.fixes.get(reason.cause.name) if client and not turn.rules.self_hosted else None
    if own and not reason.by_server and reason.pattern not in ("clock", "id"):
        name = difference and difference.name
        return own.format(because=f" ({shorten(name, 60)} changed here)" if name else "")
    return reason.cause.fix(turn, reason, difference)
