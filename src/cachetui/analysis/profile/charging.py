"""Shares out one turn's bill: its input among the pieces of its prompt, and the rest item by item."""

from collections.abc import Iterator

from cachetui.analysis.profile.chains import add_to_price, carry
from cachetui.analysis.profile.contexts import Context
from cachetui.analysis.profile.shares import Heading, Share
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.doubts import Doubt
from cachetui.providers.call import Usage
from cachetui.providers.rates import Rates

_FREE = Rates(0, 0, 0, 0, 0)
_USUAL = Rates(1, 5, 0.1, 1.25, 2)  # in proportion, for a charge that the response states and no table has rates for
_OUTPUT = Heading.OUTPUT
_NO_COST = 1e-9  # US dollars


def charge(context: Context) -> list[Share]:
    """Returns the items that are not input."""
    turn, usage, links, whole = context.turn, context.usage, context.links, context.turn.usage
    rates = _FREE if turn.cost is None else turn.rates or _USUAL
    listed = rates.cost(whole) if turn.call.charged is not None else 0
    markup = (turn.cost or 0) / listed if listed else 1

    # A prompt is read, then written for the hour, then for the usual time, then uncached. Go from its end.
    unit, end, price = markup * context.scale, context.size, None
    for tokens, rate in (
        (usage.uncached, rates.input),
        (usage.write - usage.write_long, rates.write),
        (usage.write_long, rates.write_long),
        (usage.read, rates.read),
    ):
        if tokens and price is None:
            carry(links, rate * unit, context.scale)
        elif tokens and price is not None:
            add_to_price(links, end / context.scale, (rate - price) * unit)
        end, price = end - tokens, rate if tokens else price

    output = whole.output
    items = [Share(_OUTPUT, turn, output, cost=output * rates.output * markup, billed=output)]
    rest = (turn.cost or 0) - items[0].cost - _input_cost(usage, rates) * markup
    if abs(rest) > _NO_COST or usage is not whole:
        items += _fees(turn, usage, rates, markup, rest)
    return items


def _input_cost(usage: Usage, rates: Rates) -> float:
    return rates.prompt_cost(usage.read, usage.write, usage.write_long, usage.uncached)


def _fees(turn: Turn, shared: Usage, rates: Rates, markup: float, rest: float) -> Iterator[Share]:
    usage, call = turn.usage, turn.call
    for heading, extra in (
        (Heading.SEARCHES, Usage(searches=usage.searches, file_searches=usage.file_searches)),
        (Heading.MEDIA, Usage(media=usage.media)),
    ):
        if cost := (rates.cost(extra) - rates.request) * markup:
            rest -= cost
            yield Share(heading, turn, 0, cost=cost)
    if tokens := usage.prompt - shared.prompt:
        cost = (_input_cost(usage, rates) - _input_cost(shared, rates)) * markup
        rest -= cost
        yield Share(
            Heading.MISCOUNTED if turn.doubt is Doubt.COUNTED_TWICE else Heading.PASSES,
            turn,
            tokens,
            cost=cost,
            billed=tokens,
        )
    if abs(rest) > _NO_COST:
        yield Share(Heading.OTHER_MODELS if call.advisors or call.declined else Heading.OTHER_FEES, turn, 0, cost=rest)
