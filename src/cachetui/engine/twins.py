"""Knows one call in several spans: a provider's SDK writes one, and so does each library around it."""

from collections.abc import Callable, Collection, Hashable

from msgspec.structs import replace

from cachetui.providers.call import Call

_SLACK = 1  # seconds by which a log record may follow the end of its span


class Twins:
    """`records` gives all those of a call, by the name of any."""

    def __init__(self, records: Callable[[int], dict[int, Call]]) -> None:
        self._records = records
        self._latest: dict[Hashable, int] = {}  # by what a twin would know of it

    def of(self, name: int, call: Call) -> int | None:
        """The name of an earlier record of the same call. Remembers this one."""
        span, latest = call.span, self._latest
        assert span
        bill = hash((span.trace, call.usage and (call.usage.prompt, call.usage.output)))
        found = None
        for clue in (span.id, call.id, ~span.id, span.parent, bill):
            if clue and (other := latest.get(clue, name)) != name and _belongs(call, self._records(other).values()):
                found = other
                break
        latest[span.id] = latest[~span.parent] = latest[call.id] = latest[bill] = name  # ~: as a span's child
        return found


def _belongs(call: Call, records: Collection[Call]) -> bool:
    span, is_kin, is_alike = call.span, False, True
    assert span
    for other in records:
        if not other.span:
            continue
        if span.trace != other.span.trace or (call.id and other.id and call.id != other.id):
            return False
        if span.id and span.id == other.span.id:  # a span and its log record, or a span that was exported twice
            return True
        is_nested = bool(span.id) and (span.id == other.span.parent or span.parent == other.span.id)
        is_same_kind = span.emitter == other.span.emitter
        if (is_same_kind and not is_nested) or (call.failure and other.usage) or (other.failure and call.usage):
            return False
        is_kin |= is_nested and not is_same_kind
        is_alike &= _overlap(call, other) and (bool(call.id and other.id) or _same_bill(call, other))
    return is_kin or is_alike


def _overlap(one: Call, other: Call) -> bool:
    slack = 0 if one.duration and other.duration else _SLACK
    return -(one.duration or 0) - slack <= (one.started or 0) - (other.started or 0) <= (other.duration or 0) + slack


def _same_bill(one: Call, other: Call) -> bool:
    if not (one.usage and other.usage):
        return bool(one.failure and other.failure)
    return (one.usage.prompt, one.usage.output) == (other.usage.prompt, other.usage.output)


def merged(twins: list[Call]) -> Call:
    """The fullest prompt, the usage of the span nearest to the API, and the place in the trace of the outermost."""
    twins.sort(key=lambda twin: -(twin.duration or 0))
    outer, told = twins[0], min(twins, key=_lacking)
    billed = max(reversed(twins), key=_precision)
    assert outer.span
    route = billed.route
    if told.outline:
        route = replace(route, asked=told.route.asked, dialect=told.route.dialect, caching=told.route.caching)
    return replace(
        told,
        route=route,
        usage=billed.usage,
        failure=billed.failure,
        id=billed.id or told.id,
        request_id=billed.request_id,
        first_byte=billed.first_byte,
        started=outer.started,
        duration=outer.duration,
        order=outer.order,
        span=replace(outer.span, awaits_tools=any(twin.span and twin.span.awaits_tools for twin in twins)),
    )


def _lacking(call: Call) -> tuple[bool, int]:
    return not call.outline, call.gap.parts.value.bit_count() if call.gap else 0


def _precision(call: Call) -> tuple[bool, ...]:
    """The provider's own usage object also tells of server tools."""
    usage = call.usage
    if usage is None:
        return (False,)
    return True, usage.counted, usage.looped, bool(usage.first_pass), bool(usage.lifetime), bool(call.duration)
