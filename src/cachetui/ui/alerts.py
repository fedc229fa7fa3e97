"""What `tail --alert` rings for."""

from collections.abc import Iterator

from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.verdict.wording import headline
from cachetui.display import countdown, dollars
from cachetui.ui.selection import Place, place_of

COSTLY_USD, COSTLY_TOKENS = 0.10, 20_000  # tokens count where there is no price
WARNING = 60  # seconds before an expiry
_WATCHED = 200


class Alerts:
    def __init__(self, loaded: Findings) -> None:
        self._breaks = {place_of(turn) for turn, _ in loaded.judged}
        self._expiries: set[Place] = set()

    def due(self, findings: Findings, now: float) -> Iterator[str]:
        for turn, verdict in findings.judged[-_WATCHED:]:
            if place_of(turn) not in self._breaks and _is_costly(verdict.lost_usd, verdict.lost):
                self._breaks.add(place_of(turn))
                yield headline(turn)
        for conversation, _ in findings.outline[:_WATCHED]:
            turn = conversation.turns[-1]
            left, price = (turn.expires or now) - now, turn.lapse_cost(turn.cached)
            due = 0 < left <= WARNING and not conversation.is_side and _is_costly(price, turn.cached)
            if due and place_of(turn) not in self._expiries:
                self._expiries.add(place_of(turn))
                cost = f" Letting it lapse costs {dollars(price)}." if price else ""
                yield f"The cache of turn {turn.number} expires in {countdown(left)}.{cost}"


def _is_costly(usd: float | None, tokens: int) -> bool:
    return tokens >= COSTLY_TOKENS if usd is None else usd >= COSTLY_USD
