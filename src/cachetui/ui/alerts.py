"""What `tail --alert` rings for."""

from collections.abc import Iterator
from itertools import islice

from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.outline import newest_first
from cachetui.display import countdown, dollars
from cachetui.explain.wording import headline

COSTLY_USD, COSTLY_TOKENS = 0.10, 20_000  # tokens count where there is no price
WARNING = 60  # seconds before an expiry
_WATCHED = 200


class Alerts:
    def __init__(self, loaded: Findings) -> None:
        self._breaks = {turn.id for turn in loaded.judged}
        self._expiries: set[int] = set()

    def due(self, findings: Findings, now: float) -> Iterator[str]:
        for turn in findings.judged[-_WATCHED:]:
            if turn.id not in self._breaks and _is_costly(turn.lost_usd, turn.verdict.lost):
                self._breaks.add(turn.id)
                yield headline(turn)
        for conversation, _ in islice(newest_first(findings.billed), _WATCHED):
            turn = findings.conversations[conversation][-1]
            left, price = (turn.expires or now) - now, turn.lapse_cost(turn.cached)
            due = 0 < left <= WARNING and not conversation.is_side and _is_costly(price, turn.cached)
            if due and turn.id not in self._expiries:
                self._expiries.add(turn.id)
                cost = f" Letting it lapse costs {dollars(price)}." if price else ""
                yield f"The cache of turn {turn.number} expires in {countdown(left)}.{cost}"


def _is_costly(usd: float | None, tokens: int) -> bool:
    return tokens >= COSTLY_TOKENS if usd is None else usd >= COSTLY_USD
