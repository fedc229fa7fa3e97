"""`capacity` and `metrics`, as the JSON report and Python have them."""

from cachetui.analysis.summary import capacity as summary
from cachetui.engine.metrics import Reading
from cachetui.explain.capacity import present_size
from cachetui.report import results


def capacity_result(capacity: summary.Capacity | None, reading: Reading | None) -> results.Capacity | None:
    if capacity is None:
        return None
    size = present_size(capacity, reading.metrics if reading else None)
    return results.Capacity(
        ceiling=round(capacity.ceiling, 6),
        curve=tuple(results.CurvePoint(tokens, round(rate, 6)) for tokens, rate in capacity.curve),
        server=capacity.rules.server or None,
        block_tokens=capacity.rules.step,
        needed_tokens=capacity.needed,
        needed_slots=capacity.slots,
        present_tokens=size.tokens if size else None,
        present_is_estimate=bool(size and size.is_estimate),
    )


def metrics_result(reading: Reading | None) -> results.Metrics | None:
    if reading is None:
        return None
    if (metrics := reading.metrics) is None:
        return results.Metrics(note=reading.note)
    return results.Metrics(
        metrics.server.name, metrics.hit_rate, metrics.cache_tokens, metrics.first_token, metrics.queued, reading.note
    )
