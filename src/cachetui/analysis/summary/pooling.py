"""Adds bills up by their rates. Prices are linear, so a sum can be priced in place of each of its parts."""

from collections import defaultdict
from collections.abc import Iterable

from cachetui.providers.call import Usage
from cachetui.providers.rates import Rates


def pooled(bills: Iterable[tuple[Rates | None, Usage | None]]) -> dict[Rates | None, Usage]:
    groups: dict[Rates | None, list[Usage]] = defaultdict(list)
    for rates, bill in bills:
        if bill:
            groups[rates].append(bill)
    return {rates: summed(group) for rates, group in groups.items()}


def summed(usages: Iterable[Usage]) -> Usage:
    read = write = uncached = output = write_long = 0
    for usage in usages:
        read += usage.read
        write += usage.write
        uncached += usage.uncached
        output += usage.output
        write_long += usage.write_long
    return Usage(read, write, uncached, output, write_long)
